/* SQL text dumps, as an engine of store/table. A dump can lose rows and have cells changed. */
#include "base/error.h"
#include "base/hash.h"
#include "format/rows.h"
#include "format/sqldump/dump.h"
#include "format/sqlite/sqlite.h"
#include "format/textfile.h"
#include "importers/kit/dump.h"
#include "importers/kit/tables.h"

typedef struct {
    mc_database base;
    const mc_file *file;
    int fd;
    struct stat info;
    mc_sql_dump *dump;
} dump_database;

typedef struct {
    mc_database *database;
    const mc_row_query *query;
    int64_t count;
} scanning;

static bool take_row(const mc_sql_row *found, void *data, GError **error)
{
    scanning *s = data;
    if (found->damage && s->query->reports)
        mc_reader_problem(s->database->reader, "%s, at byte %" G_GUINT64_FORMAT ": %s",
                          found->table->name.ptr, found->start, found->damage);
    /* Loaded into SQLite, the rows are numbered so, unless their key is the rowid. */
    mc_row row = {found->table, found->values, ++s->count};
    if (s->database->schema->dialect != MC_DIALECT_SQLITE)
        row.position = -1;
    return s->query->take(&row, s->query->data, error);
}

static bool give_rows(mc_database *database, const mc_table *table, const mc_row_query *query,
                      GError **error)
{
    return mc_sql_dump_rows(((dump_database *)database)->dump, table, query->arena, take_row,
                            &(scanning){.database = database, .query = query}, error);
}

static bool can_change(mc_database *database, const mc_row_change *change, GError **error)
{
    return change->before || mc_fail(error, MC_ERROR_UNSUPPORTED,
                                     "%s is a dump, which can lose rows but not gain them",
                                     ((dump_database *)database)->file->path);
}

typedef struct {
    GHashTable *changes; /* a GPtrArray of those still to be made, by the row as it is saved */
    GString *saved;
} filtering;

static const mc_value *filter(const mc_sql_row *row, void *data)
{
    const filtering *f = data;
    mc_rows_append(g_string_truncate(f->saved, 0), row->table->name, row->values);
    GPtrArray *due = g_hash_table_lookup(f->changes, &(mc_str){f->saved->str, f->saved->len});
    return due && due->len
               ? ((const mc_row_change *)g_ptr_array_remove_index(due, due->len - 1))->after
               : row->values;
}

static bool change_rows(mc_database *database, const mc_row_change *changes, size_t count,
                        size_t circle G_GNUC_UNUSED, GError **error)
{
    dump_database *own = (dump_database *)database;
    g_autoptr(GHashTable) by_row = mc_str_lists_new();
    g_autoptr(GString) saved = g_string_new(NULL);
    for (const mc_row_change *change = changes; change < changes + count; change++) {
        if (!can_change(database, change, error))
            return false;
        mc_rows_append(g_string_truncate(saved, 0), change->table->name, change->before);
        mc_str_lists_add(by_row, mc_str_of_string(saved), change);
    }
    g_autoptr(mc_draft) out = mc_draft_new(own->file->location, error);
    return out && mc_sql_dump_rewrite(own->dump, out, filter, &(filtering){by_row, saved}, error) &&
           mc_draft_commit(out, &own->info, error);
}

static void close_database(mc_database *database)
{
    dump_database *own = (dump_database *)database;
    mc_sql_dump_free(own->dump);
    mc_fd_close(own->fd);
    g_free(own);
}

static mc_database *open_database(const mc_store *store G_GNUC_UNUSED, const mc_file *file,
                                  bool to_change G_GNUC_UNUSED, GError **error)
{
    static const mc_engine engine = {.rows = give_rows,
                                     .can_change = can_change,
                                     .change = change_rows,
                                     .close = close_database};
    dump_database own = {.file = file};
    if ((own.fd = mc_file_open(file->location, &own.info, error)) < 0)
        return NULL;
    own.dump = mc_sql_dump_open(own.fd);
    own.base = (mc_database){
        .engine = &engine, .schema = mc_sql_dump_schema(own.dump), .products = &mc_all_products};
    return g_memdup2(&own, sizeof own);
}

static mc_bid probe(const mc_source *source)
{
    return mc_sql_dump_sniff(mc_source_head(source)) ? MC_BID_LIKELY : MC_BID_NONE;
}

static bool read_store(mc_reader *reader, GError **error)
{
    const mc_file *file = mc_store_first_file(reader->store);
    mc_database *database = open_database(reader->store, file, false, error);
    if (!database)
        return false;
    g_autoptr(mc_tables) tables = mc_tables_new(reader, file, database);
    const mc_sql_dump *dump = ((dump_database *)database)->dump;
    /* In a dump that is cut short, a row that is missing is not known to be gone. */
    tables->is_partial = !mc_sql_dump_is_whole(dump, NULL);
    return mc_tables_read_rest(tables, error) &&
           (mc_sql_dump_is_whole(dump, error) ||
            (reader->store->records && mc_reader_survive(reader, error)));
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

static const mc_value *keep_all(const mc_sql_row *row, void *data G_GNUC_UNUSED)
{
    return row->values;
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
    g_autoptr(mc_database) database = open_database(store, mc_store_first_file(store), true, error);
    g_autoptr(mc_draft) out = database ? mc_draft_new(location, error) : NULL;
    return out &&
           mc_sql_dump_rewrite(((dump_database *)database)->dump, out, keep_all, NULL, error) &&
           mc_draft_write(out, mc_str_of_string(ending), error) &&
           mc_draft_commit(out, NULL, error);
}

const mc_importer mc_importer_sql_dump = {
    .name = "sql-dump",
    .probe = probe,
    .claim = mc_dump_claim,
    .read = read_store,
    .open_database = open_database,
    .apply = mc_tables_apply,
    .reword = mc_tables_reword,
    .reindex = thaw,
};
