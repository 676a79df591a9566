/* Writes a dump with some rows left out or changed, by splicing its bytes. */
#include "base/error.h"
#include "base/hash.h"
#include "format/sqldump/encoding.h"
#include "format/sqldump/parser.h"

typedef struct {
    mc_dialect dialect;
    mc_sql_filter filter;
    void *data;
    GArray *splices; /* of mc_spliced_part */
    mc_arena *texts;
    GString *literal;
    /* Of the statement in hand: */
    uint64_t first_row, previous_end;
    bool any_kept;
} writer;

static void splice(const writer *w, uint64_t start, uint64_t end, mc_str text)
{
    g_array_append_vals(w->splices, &(mc_spliced_part){start, end, mc_arena_copy(w->texts, text)},
                        1);
}

static void place_row(writer *w, const mc_sql_row *row, bool keep)
{
    if (w->previous_end <= row->statement) {
        w->first_row = row->start;
        w->any_kept = false;
    }
    /* After a row that stays, one goes with the comma before it. */
    if (w->any_kept && !keep)
        splice(w, w->previous_end, row->end, MC_STR_NONE);
    /* The rows before the first that stays go with the commas after them. */
    else if (!w->any_kept && keep && row->start != w->first_row)
        splice(w, w->first_row, row->start, MC_STR_NONE);
    else if (!w->any_kept && !keep && row->statement_end)
        splice(w, row->statement, row->statement_end, MC_STR_NONE);
    w->any_kept |= keep;
    w->previous_end = row->end;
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

/* The old value of a generated column may repeat the old text, and the server computes it anew.
 * Splices go in the order of the file, so this does those from `*next` that start before `end`. */
static void reset_computed(const writer *w, const mc_sql_row *row, guint *next, uint64_t end)
{
    for (; *next < row->computed->len; ++*next) {
        mc_sql_span span = g_array_index(row->computed, mc_sql_span, *next);
        if (span.start >= end)
            break;
        splice(w, span.start, span.end, MC_STR("DEFAULT"));
    }
}

/* The cells lie in the order of the values, but for the rowid of a full-text table, which stays. */
static bool change_cells(const writer *w, const mc_sql_row *row, const mc_value *values,
                         GError **error)
{
    const mc_value *was = row->values->first, *is = values->first;
    guint computed = 0;
    for (guint i = 0; was && is; i++, was = was->next, is = is->next) {
        if (mc_value_same(was, is))
            continue;
        mc_sql_span span = g_array_index(row->cells, mc_sql_span, i);
        append_literal(g_string_truncate(w->literal, 0), is, w->dialect, row->in_copy);
        if (row->spelling.has_escapes && !row->in_copy)
            g_string_replace(w->literal, "\\", "\\\\", 0);
        if (!mc_sql_from_utf8(w->literal, row->spelling.encoding))
            return mc_fail(error, MC_ERROR_UNSUPPORTED, "a text cannot be written in %s",
                           row->spelling.encoding);
        reset_computed(w, row, &computed, span.start);
        splice(w, span.start, span.end, mc_str_of_string(w->literal));
    }
    reset_computed(w, row, &computed, row->end);
    return true;
}

/* An index's terms would give the text away, and no longer fit its rows. So they are left out, with
 * any earlier command to the index, and the dump ends by having SQLite make them again. */
static bool write_row(const mc_sql_row *row, void *data, GError **error)
{
    writer *w = data;
    bool is_terms = row->kind == MC_SQL_DATA &&
                    (!row->table || ((const mc_sql_table *)row->table->own)->terms_of);
    const mc_value *values = is_terms ? NULL : w->filter(row, w->data);
    place_row(w, row, values);
    return !values || values == row->values || change_cells(w, row, values, error);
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

static bool write_script(int fd, const GArray *splices, mc_str ending, mc_draft *out,
                         GError **error)
{
    struct stat info;
    if (fstat(fd, &info) < 0)
        return mc_fail_errno(error, "cannot read the dump");
    mc_spliced text = {.fd = fd,
                       .end = (uint64_t)info.st_size,
                       .parts = (const mc_spliced_part *)(void *)splices->data,
                       .count = splices->len};
    for (mc_str bytes; mc_spliced_next(&text, &bytes, error);) {
        if (!bytes.len)
            return mc_draft_write(out, ending, error);
        if (!mc_draft_write(out, bytes, error))
            return false;
    }
    return false;
}

bool mc_sql_dump_rewrite(const mc_sql_dump *dump, mc_draft *out, mc_sql_filter filter, void *data,
                         mc_str ending, GError **error)
{
    g_autoptr(mc_arena) arena = mc_arena_new(), texts = mc_arena_new();
    g_autoptr(GString) literal = g_string_new(NULL), last = g_string_new(NULL);
    g_autoptr(GArray) splices = g_array_new(FALSE, FALSE, sizeof(mc_spliced_part));
    writer w = {.dialect = dump->schema->dialect,
                .filter = filter,
                .data = data,
                .splices = splices,
                .texts = texts,
                .literal = literal};
    if (!mc_sql_dump_is_whole(dump, error) ||
        !mc_sql_dump_rows(dump, NULL, arena, write_row, &w, error))
        return false;
    for (guint i = 0; i < dump->schema->tables->len; i++)
        append_rebuild(last, dump->schema->tables->pdata[i]);
    ending = mc_str_of_string(mc_str_append(last, ending));
    return dump->archive ? mc_pg_archive_rewrite(dump->archive, splices, ending, out, error)
                         : write_script(dump->fd, splices, ending, out, error);
}
