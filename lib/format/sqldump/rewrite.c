/* Writes a dump with some rows left out or changed, by splicing its bytes. */
#include "base/error.h"
#include "base/hash.h"
#include "format/sqldump/parser.h"

typedef struct {
    int source;
    mc_dialect dialect;
    mc_sql_filter filter;
    void *data;
    uint64_t copied; /* the source is dealt with up to here */
    mc_draft *out;
    GString *literal;
    /* Of the statement in hand: */
    uint64_t first_row, previous_end;
    bool any_kept;
} writer;

/* Copies what comes before `start`, and resumes at `end`. */
static bool leave_out(writer *w, uint64_t start, uint64_t end, GError **error)
{
    char buffer[65536];
    while (w->copied < start) {
        ssize_t len =
            mc_read_at(w->source, buffer, MIN(sizeof buffer, start - w->copied), w->copied);
        if (len < 0)
            return mc_fail_errno(error, "cannot read the dump");
        if (!len)
            break;
        if (!mc_draft_write(w->out, (mc_str){buffer, (size_t)len}, error))
            return false;
        w->copied += (size_t)len;
    }
    w->copied = end;
    return true;
}

static bool place_row(writer *w, const mc_sql_row *row, bool keep, GError **error)
{
    if (w->previous_end <= row->statement) {
        w->first_row = row->start;
        w->any_kept = false;
    }
    uint64_t previous_end = w->previous_end;
    w->previous_end = row->end;
    /* After a row that stays, one goes with the comma before it. */
    if (w->any_kept)
        return keep || leave_out(w, previous_end, row->end, error);
    /* The rows before the first that stays go with the commas after them. */
    if ((w->any_kept = keep))
        return row->start == w->first_row || leave_out(w, w->first_row, row->start, error);
    return !row->statement_end || leave_out(w, row->statement, row->statement_end, error);
}

static void append_hex(GString *out, const char *before, mc_str bytes, const char *after)
{
    g_autofree char *hex = mc_hex(bytes.ptr, bytes.len, g_malloc(2 * bytes.len + 1));
    g_string_append(g_string_append(g_string_append(out, before), hex), after);
}

/* Each byte among `special` becomes a backslash and the letter in its place in `letters`. */
static void append_escaped(GString *out, mc_str text, mc_str special, const char *letters)
{
    for (size_t i = 0; i < text.len; i++) {
        const char *found = memchr(special.ptr, text.ptr[i], special.len);
        if (found)
            g_string_append_c(g_string_append_c(out, '\\'), letters[found - special.ptr]);
        else
            g_string_append_c(out, text.ptr[i]);
    }
}

static void append_string(GString *out, mc_str text, mc_dialect dialect)
{
    /* The shell of SQLite would take a line's carriage return away, and stop at a NUL. */
    if (dialect == MC_DIALECT_SQLITE &&
        (memchr(text.ptr, '\r', text.len) || memchr(text.ptr, '\0', text.len))) {
        append_hex(out, "CAST(X'", text, "' AS TEXT)");
        return;
    }
    g_string_append_c(out, '\'');
    if (dialect == MC_DIALECT_MYSQL)
        append_escaped(out, text, MC_STR("\\'\n\r\0\x1a"), "\\'nr0Z");
    for (size_t i = 0; dialect != MC_DIALECT_MYSQL && i < text.len; i++)
        g_string_append_c(text.ptr[i] == '\'' ? g_string_append_c(out, '\'') : out, text.ptr[i]);
    g_string_append_c(out, '\'');
}

static void append_literal(GString *out, const mc_value *value, mc_dialect dialect, bool in_copy)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    if (value->type == MC_VALUE_NULL)
        g_string_append(out, in_copy ? "\\N" : "NULL");
    else if (value->type == MC_VALUE_BYTES && in_copy)
        append_hex(out, "\\\\x", value->text, "");
    else if (value->type == MC_VALUE_BYTES)
        append_hex(out, dialect == MC_DIALECT_POSTGRES ? "'\\x" : "X'", value->text, "'");
    else if (value->type != MC_VALUE_STRING)
        mc_str_append(out, mc_value_text(value, arena));
    else if (in_copy)
        append_escaped(out, value->text, MC_STR("\\\t\n\r"), "\\tnr");
    else
        append_string(out, value->text, dialect);
}

/* The cells lie in the order of the values, but for the rowid of a full-text table, which stays. */
static bool change_cells(writer *w, const mc_sql_row *row, const mc_value *values, GError **error)
{
    const mc_value *was = row->values->first, *is = values->first;
    for (guint i = 0; was && is; i++, was = was->next, is = is->next) {
        if (mc_value_same(was, is))
            continue;
        mc_sql_span span = g_array_index(row->cells, mc_sql_span, i);
        append_literal(g_string_truncate(w->literal, 0), is, w->dialect, row->in_copy);
        if (!leave_out(w, span.start, span.end, error) ||
            !mc_draft_write(w->out, mc_str_of_string(w->literal), error))
            return false;
    }
    return true;
}

/* An index's terms would give the text away, and no longer fit its rows. So they are left out, with
 * any earlier command to the index, and the dump ends by having SQLite make them again. */
static bool write_row(const mc_sql_row *row, void *data, GError **error)
{
    writer *w = data;
    bool is_terms = !row->table || ((const mc_sql_table *)row->table->own)->terms_of;
    const mc_value *values = is_terms ? NULL : w->filter(row, w->data);
    return place_row(w, row, values, error) &&
           (!values || values == row->values || change_cells(w, row, values, error));
}

static void append_rebuild(GString *ending, const mc_table *table)
{
    const mc_table *index = ((const mc_sql_table *)table->own)->terms_of;
    mc_str part = index ? mc_str_skip(table->name, index->name.len) : MC_STR_NONE;
    if (!index || !(mc_str_is(part, "_data") || mc_str_is(part, "_segdir")))
        return;
    g_autoptr(GString) name = mc_str_append(g_string_new(NULL), index->name);
    g_string_replace(name, "\"", "\"\"", 0);
    /* Row 10 is the structure of an empty index, without which SQLite will not open it. */
    if (mc_str_is(part, "_data"))
        g_string_append_printf(ending,
                               "INSERT OR REPLACE INTO \"%s_data\" VALUES(10,X'00000000000000');\n",
                               name->str);
    g_string_append_printf(ending,
                           "PRAGMA writable_schema=RESET;\n"
                           "INSERT INTO \"%s\"(\"%s\") VALUES('rebuild');\n",
                           name->str, name->str);
}

bool mc_sql_dump_rewrite(const mc_sql_dump *dump, mc_draft *out, mc_sql_filter filter, void *data,
                         GError **error)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    g_autoptr(GString) literal = g_string_new(NULL), ending = g_string_new(NULL);
    writer w = {.source = dump->fd,
                .dialect = dump->schema->dialect,
                .filter = filter,
                .data = data,
                .out = out,
                .literal = literal};
    for (guint i = 0; i < dump->schema->tables->len; i++)
        append_rebuild(ending, dump->schema->tables->pdata[i]);
    return mc_sql_dump_is_whole(dump, error) &&
           mc_sql_dump_rows(dump, NULL, arena, write_row, &w, error) &&
           leave_out(&w, UINT64_MAX, UINT64_MAX, error) &&
           mc_draft_write(out, mc_str_of_string(ending), error);
}
