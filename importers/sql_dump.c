/* SQL text dumps. A product's table is known by its columns, and any other is read by their names.
 */
#include "format/sqldump/dump.h"
#include "format/textfile.h"
#include "importers/kit/dump.h"
#include "importers/kit/layout.h"
#include "importers/kit/payload.h"
#include "store/fields.h"

static mc_bid probe(const mc_source *source)
{
    return mc_sql_dump_sniff(mc_source_head(source)) ? MC_BID_LIKELY : MC_BID_NONE;
}

static mc_str primary_key(const mc_sql_row *row, mc_arena *arena)
{
    mc_str key = MC_STR_NONE;
    for (guint i = 0; i < row->table->columns->len; i++) {
        const mc_sql_column *column = &g_array_index(row->table->columns, mc_sql_column, i);
        if (column->is_key)
            key = mc_arena_join(arena, key, '/',
                                mc_value_text(mc_value_find(row->values, column->name), arena));
    }
    return key;
}

static bool emit_row(mc_reader *reader, const mc_sql_row *row, GString *native, GError **error)
{
    mc_str table = row->table->name;
    mc_record record = mc_reader_record(reader, mc_store_first_file(reader->store), table);
    const mc_layout *layout = mc_layout_of(mc_map_part(table, -1), row->values);
    const mc_value *payload = row->values;
    if (layout)
        payload = layout->take(reader, row->values, &record, error);
    else if (mc_fields_take_any(reader, row->values, &record))
        record.key = primary_key(row, reader->arena);
    if (*error) {
        mc_fail_in(error, "%.*s, at byte %" G_GUINT64_FORMAT, MC_STR_ARG(table), row->start);
        return mc_reader_survive(reader, error);
    }
    if (!payload || (!layout && !record.text.len))
        return true;
    if (row->table->is_index) {
        record.state = MC_STATE_COPY;
        record.where = MC_STR("full-text index");
    }
    if (reader->want & MC_WANT_NATIVE) {
        mc_rows_append(g_string_truncate(native, 0), table, row->values);
        record.native = mc_str_of_string(native);
    }
    return mc_reader_emit(reader, &record, payload, error);
}

static bool is_catalogue(const mc_sql_row *row)
{
    return mc_str_has_prefix(row->table->name, MC_STR("sqlite_"));
}

static bool read_store(mc_reader *reader, GError **error)
{
    g_autoptr(FILE) file = mc_dump_open(reader->store, NULL, error);
    g_autoptr(mc_sql_dump) dump = file ? mc_sql_dump_open(file) : NULL;
    g_autoptr(GString) native = g_string_new(NULL);
    for (const mc_sql_row *row; dump && (row = mc_sql_dump_next(dump, error));) {
        mc_arena_reset(reader->arena);
        if (row->damage)
            mc_reader_problem(reader, "%.*s, at byte %" G_GUINT64_FORMAT ": %s",
                              MC_STR_ARG(row->table->name), row->start, row->damage);
        if (!is_catalogue(row) && !emit_row(reader, row, native, error))
            return false;
    }
    return !*error || (reader->store->records && mc_reader_survive(reader, error));
}

typedef struct {
    mc_unwanted *unwanted;
    GString *native;
    GHashTable *rebuilt; /* the tables whose rows are the terms of an FTS5 index */
    GString *ending;
} filtering;

/* An index's terms would give the text away, and no longer fit its rows. So they are left out,
 * and the dump ends by having SQLite make them again. */
static void plan_rebuild(filtering *f, const mc_value *declaration)
{
    static const char *const parts[] = {"_data", "_idx", "_docsize"};
    mc_str definition = mc_value_get_str(declaration, "sql");
    g_autofree char *name = mc_str_dup(mc_value_get_str(declaration, "name"));
    g_autofree char *sql =
        definition.ptr ? g_ascii_strdown(definition.ptr, (gssize)definition.len) : NULL;
    if (!name || !sql || !strstr(sql, "fts5") ||
        g_regex_match_simple("content\\s*=\\s*(''|\"\")", sql, G_REGEX_RAW, 0))
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        g_autofree char *table = g_strconcat(name, parts[i], NULL);
        g_hash_table_add(f->rebuilt, mc_str_key(mc_str_of(table)));
    }
    /* Row 10 is the structure of an empty index, without which SQLite will not open it. */
    char *statement = sqlite3_mprintf("INSERT INTO \"%w_data\" VALUES(10,X'00000000000000');\n"
                                      "PRAGMA writable_schema=RESET;\n"
                                      "INSERT INTO \"%w\"(\"%w\") VALUES('rebuild');\n",
                                      name, name, name);
    g_string_append(f->ending, statement);
    sqlite3_free(statement);
}

static bool filter(const mc_sql_row *row, bool *keep, void *data, GError **error G_GNUC_UNUSED)
{
    filtering *f = data;
    if (is_catalogue(row))
        plan_rebuild(f, row->values);
    mc_rows_append(g_string_truncate(f->native, 0), row->table->name, row->values);
    bool earlier_rebuild = row->table->is_index && mc_value_find(row->values, row->table->name);
    *keep = !mc_unwanted_take(f->unwanted, mc_str_of_string(f->native)) && !earlier_rebuild &&
            !g_hash_table_contains(f->rebuilt, &row->table->name);
    return true;
}

static bool copy(FILE *in, mc_draft *out, mc_unwanted *unwanted, GError **error)
{
    g_autoptr(GString) native = g_string_new(NULL), ending = g_string_new(NULL);
    g_autoptr(GHashTable) rebuilt = mc_str_table_new(NULL);
    filtering f = {unwanted, native, rebuilt, ending};
    return mc_sql_dump_rewrite(in, out, filter, &f, error) &&
           mc_draft_write(out, mc_str_of_string(ending), error);
}

static bool apply(mc_store *store, const mc_edit *edits, size_t count, GError **error)
{
    return mc_dump_apply(store, edits, count, copy, error);
}

/* Appends what drops the trigger or function that `line` creates, if that is a freeze's. Any line
 * of a record's text could look like one, so only names that begin as ours do can be dropped. */
static void append_thaw(GString *ending, const GRegex *pattern, mc_str line)
{
    g_autoptr(GMatchInfo) match = NULL;
    if (!mc_str_has_prefix(line, MC_STR("CREATE ")) ||
        !g_regex_match_full(pattern, line.ptr, (gssize)line.len, 0, 0, &match, NULL))
        return;
    g_autofree char *trigger = g_match_info_fetch(match, 1),
                    *function = g_match_info_fetch(match, 2);
    if (*trigger)
        g_string_append_printf(ending, "DROP TRIGGER IF EXISTS %s;\n", trigger);
    else
        g_string_append_printf(
            ending, "DROP FUNCTION IF EXISTS %s() CASCADE;\nDROP SEQUENCE IF EXISTS %s;\n",
            function, function);
}

static bool keep_all(const mc_sql_row *row G_GNUC_UNUSED, bool *keep, void *data G_GNUC_UNUSED,
                     GError **error G_GNUC_UNUSED)
{
    return *keep = true;
}

/* A dump that was taken during a freeze would load as a frozen store. */
static bool thaw(mc_store *store, GError **error)
{
    const char *location = mc_store_first_file(store)->location;
    g_autoptr(GRegex) pattern =
        g_regex_new("^CREATE (?:TRIGGER (?:IF NOT EXISTS )?(\"" MC_FREEZE_TRIGGER "[\\w -]+\") |"
                    "FUNCTION (\\w+\\.memcase_freeze)\\(\\))",
                    G_REGEX_RAW, 0, NULL);
    g_autoptr(GString) ending = g_string_new(NULL);
    g_autoptr(GError) failure = NULL;
    g_autoptr(mc_lines) lines = mc_lines_open(location, &failure);
    for (mc_str line; lines && mc_lines_next(lines, &line, NULL, &failure);)
        append_thaw(ending, pattern, line);
    if (failure) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return false;
    }
    if (!ending->len)
        return true;
    g_autoptr(FILE) in = mc_dump_open(store, NULL, error);
    g_autoptr(mc_draft) out = in ? mc_draft_new(location, error) : NULL;
    return out && mc_sql_dump_rewrite(in, out, keep_all, NULL, error) &&
           mc_draft_write(out, mc_str_of_string(ending), error) &&
           mc_draft_commit(out, NULL, error);
}

const mc_importer mc_importer_sql_dump = {
    .name = "sql-dump",
    .probe = probe,
    .claim = mc_dump_claim,
    .read = read_store,
    .apply = apply,
    .reindex = thaw,
};
