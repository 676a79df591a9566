/* SQL dumps, as an engine of store/table. A dump can lose rows and have cells changed. */
#include "base/error.h"
#include "base/hash.h"
#include "format/column_type.h"
#include "format/pgdump/archive.h"
#include "format/rows.h"
#include "format/sqldump/constraint.h"
#include "format/sqlite/sqlite.h"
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
    mc_row row = {found->table, found->values, ++s->count, found->start};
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
    if (!change->before)
        return mc_fail(error, MC_ERROR_UNSUPPORTED,
                       "%s is a dump, which can lose rows but not gain them",
                       ((dump_database *)database)->file->path);
    mc_value_each (cell, change->after) {
        const mc_column *column = mc_table_column(change->table, cell->name);
        if (column && !mc_value_same(cell, mc_value_find(change->before, cell->name)) &&
            !mc_column_accepts(column, database->schema->dialect, cell))
            return mc_fail(error, MC_ERROR_UNSUPPORTED,
                           "the new value of %s.%s does not fit its type, %s; load the dump, and "
                           "repair that database",
                           change->table->name.ptr, column->name.ptr, column->type);
    }
    return mc_sql_checks_allow(change->table, change->before, change->after, error);
}

typedef struct {
    GHashTable *changes; /* a GPtrArray of those still to be made, by the row as it is saved */
    GString *saved;
    mc_sql_keys *keys;
} filtering;

static const mc_value *filter(const mc_sql_row *row, void *data)
{
    const filtering *f = data;
    if (row->kind != MC_SQL_DATA)
        return row->values;
    mc_rows_append(g_string_truncate(f->saved, 0), row->table->name, row->values);
    GPtrArray *due = g_hash_table_lookup(f->changes, &(mc_str){f->saved->str, f->saved->len});
    const mc_value *after =
        due && due->len
            ? ((const mc_row_change *)g_ptr_array_remove_index(due, due->len - 1))->after
            : row->values;
    mc_sql_keys_see(f->keys, row->table, after);
    return after;
}

static bool change_rows(mc_database *database, const mc_row_change *changes, size_t count,
                        size_t circle G_GNUC_UNUSED, GError **error)
{
    dump_database *own = (dump_database *)database;
    g_autoptr(GHashTable) by_row = mc_str_lists_new();
    g_autoptr(GString) saved = g_string_new(NULL);
    g_autoptr(mc_sql_keys) keys = mc_sql_keys_new();
    for (const mc_row_change *change = changes; change < changes + count; change++) {
        if (!can_change(database, change, error))
            return false;
        mc_rows_append(g_string_truncate(saved, 0), change->table->name, change->before);
        mc_str_lists_add(by_row, mc_str_of_string(saved), change);
        mc_sql_keys_expect(keys, change->table, change->before, change->after);
    }
    g_autoptr(mc_draft) out = mc_draft_new(own->file->location, error);
    return out &&
           mc_sql_dump_rewrite(own->dump, out, filter, &(filtering){by_row, saved, keys},
                               MC_STR_NONE, error) &&
           mc_sql_keys_are_unique(keys, error) && mc_draft_commit(out, &own->info, error);
}

static void close_database(mc_database *database)
{
    dump_database *own = (dump_database *)database;
    mc_sql_dump_free(own->dump);
    mc_fd_close(own->fd);
    g_free(own);
}

static bool is_selected(const mc_table *table, char **names)
{
    for (char **name = names; *name; name++) {
        const char *usual = g_str_has_prefix(*name, "public.") ? *name + strlen("public.") : *name;
        for (const mc_table *whole = table; whole; whole = whole->parent) {
            if (mc_str_is(whole->name, usual))
                return true;
        }
    }
    return false;
}

/* Leaves out what a read of the server does not give. */
static void narrow(const mc_schema *schema, const mc_dump_scope *scope)
{
    g_auto(GStrv) names = scope->selection ? g_strsplit(scope->selection, ",", -1) : NULL;
    for (guint i = 0; i < schema->tables->len; i++) {
        mc_table *table = schema->tables->pdata[i];
        const char *database = mc_sql_dump_database(table);
        table->left_out = (database && g_strcmp0(database, scope->database) != 0) ||
                          mc_str_is(table->base, MC_SQL_LARGE_OBJECTS) ||
                          (names && !is_selected(table, names));
    }
}

static mc_database *open_database(const mc_store *store, const mc_file *file,
                                  bool to_change G_GNUC_UNUSED, GError **error)
{
    static const mc_engine engine = {.rows = give_rows,
                                     .can_change = can_change,
                                     .change = change_rows,
                                     .close = close_database};
    dump_database own = {.file = file};
    if ((own.fd = mc_file_open(file->location, &own.info, error)) < 0)
        return NULL;
    g_auto(mc_dump_scope) scope = mc_dump_scope_of(store->server);
    own.dump = mc_sql_dump_open_in(own.fd, scope.database);
    if (store->is_narrowed)
        narrow(mc_sql_dump_schema(own.dump), &scope);
    own.base = (mc_database){
        .engine = &engine, .schema = mc_sql_dump_schema(own.dump), .products = &mc_all_products};
    return g_memdup2(&own, sizeof own);
}

static mc_bid probe_script(const mc_source *source)
{
    mc_str head = mc_source_head(source);
    return mc_sql_dump_sniff(head) && !mc_pg_archive_sniff(head) ? MC_BID_LIKELY : MC_BID_NONE;
}

static mc_bid probe_archive(const mc_source *source)
{
    return mc_pg_archive_sniff(mc_source_head(source)) ? MC_BID_CERTAIN : MC_BID_NONE;
}

static void claim_archive(mc_store *store, const mc_source *source)
{
    mc_dump_claim(store, source);
    if (!mc_pg_archive_has_parts(mc_source_head(source)))
        return;
    g_autofree char *folder = g_path_get_dirname(mc_source_file(source)->location);
    g_autoptr(GPtrArray) names = mc_file_list(folder, NULL);
    for (guint i = 0; names && i < names->len; i++) {
        if (mc_pg_archive_names_part(names->pdata[i]))
            mc_dump_claim_part(store, source, names->pdata[i]);
    }
    mc_source_claim(mc_source_near(source, MC_PG_SCRIPT_NAME), store);
}

static bool has_database(const mc_store *dump, const char *database)
{
    g_autoptr(mc_database) opened = open_database(dump, mc_store_first_file(dump), false, NULL);
    for (guint i = 0; opened && database && i < opened->schema->tables->len; i++) {
        if (g_strcmp0(mc_sql_dump_database(opened->schema->tables->pdata[i]), database) == 0)
            return true;
    }
    return false;
}

/* A script names its database only if it connects to it, which it does before its first table. */
static mc_fit fit_script(const mc_store *dump, mc_str head, const char *database)
{
    if (!mc_str_find(head, MC_STR("-- PostgreSQL database ")) &&
        !mc_str_find(head, MC_STR("SET statement_timeout")))
        return MC_FIT_NONE;
    if (!mc_str_find(head, MC_STR("\n\\connect ")) && !mc_str_find(head, MC_STR(" cluster dump\n")))
        return MC_FIT_ENGINE;
    return has_database(dump, database) ? MC_FIT_NAME : MC_FIT_NONE;
}

/* Its banner names the first database, or none if it has all. */
static mc_fit fit_mysql(const mc_store *dump, mc_str head, const char *database)
{
    if (!mc_str_find(head, MC_STR("-- MySQL dump")) &&
        !mc_str_find(head, MC_STR("-- MariaDB dump")))
        return MC_FIT_NONE;
    g_autofree char *named = g_strdup_printf("    Database: %s\n", database ?: "");
    return database && (mc_str_find(head, mc_str_of(named)) || has_database(dump, database))
               ? MC_FIT_NAME
               : MC_FIT_NONE;
}

static mc_fit fits(const mc_store *dump, const mc_store *server)
{
    bool is_mysql = strcmp(server->format, "mariadb") == 0;
    if (!is_mysql && strcmp(server->format, "postgres") != 0)
        return MC_FIT_NONE;
    char buffer[8192];
    g_auto(mc_fd) fd = mc_file_open(mc_store_first_file(dump)->location, NULL, NULL);
    ssize_t got = fd < 0 ? 0 : mc_read_at(fd, buffer, sizeof buffer, 0);
    mc_str head = {buffer, (size_t)MAX(got, 0)}, dumped = mc_pg_archive_database(head);
    g_auto(mc_dump_scope) scope = mc_dump_scope_of(server->location);
    if (is_mysql)
        return fit_mysql(dump, head, scope.database);
    if (!mc_pg_archive_sniff(head))
        return fit_script(dump, head, scope.database);
    if (!dumped.len || !scope.database)
        return MC_FIT_ENGINE;
    return mc_str_is(dumped, scope.database) ? MC_FIT_NAME : MC_FIT_NONE;
}

static bool read_store(mc_reader *reader, GError **error)
{
    mc_file file = mc_dump_file(reader->store);
    mc_database *database = open_database(reader->store, &file, false, error);
    if (!database)
        return false;
    g_autoptr(mc_tables) tables = mc_tables_new(reader, &file, database);
    const mc_sql_dump *dump = ((dump_database *)database)->dump;
    /* In a dump that is cut short, a row that is missing is not known to be gone. */
    tables->is_partial = !mc_sql_dump_is_whole(dump, NULL);
    return mc_tables_read_rest(tables, error) &&
           (mc_sql_dump_is_whole(dump, error) ||
            (reader->store->records && mc_reader_survive(reader, error)));
}

/* A trigger's name may have that of its database before it. */
static GString *mysql_thaw_of(const GPtrArray *routines)
{
    g_autoptr(GRegex) pattern =
        g_regex_new("^TRIGGER (?:([^`\\n]+)\\.)?(" MC_FREEZE_TRIGGER "\\w+)$",
                    G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0, NULL);
    GString *ending = g_string_new(NULL);
    for (guint i = 0; i < routines->len; i++) {
        g_autoptr(GMatchInfo) match = NULL;
        if (!g_regex_match(pattern, routines->pdata[i], 0, &match))
            continue;
        g_autofree char *database = g_match_info_fetch(match, 1),
                        *trigger = g_match_info_fetch(match, 2);
        g_string_append_printf(ending, "DROP TRIGGER IF EXISTS `%s%s%s`;\n", database,
                               *database ? "`.`" : "", trigger);
    }
    return ending;
}

/* What drops the triggers and functions of a freeze, which would load as a frozen store. */
static GString *thaw_of(const mc_sql_dump *dump)
{
    if (mc_sql_dump_schema(dump)->dialect == MC_DIALECT_MYSQL)
        return mysql_thaw_of(mc_sql_dump_routines(dump));
    g_autoptr(GRegex) pattern = g_regex_new("^(?:TRIGGER (" MC_FREEZE_TRIGGER "[\\w -]+)|"
                                            "FUNCTION (\\w+)\\.memcase_freeze)$",
                                            G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0, NULL);
    const GPtrArray *routines = mc_sql_dump_routines(dump);
    bool is_postgres = mc_sql_dump_schema(dump)->dialect == MC_DIALECT_POSTGRES;
    GString *ending = g_string_new(NULL);
    for (guint i = 0; i < routines->len; i++) {
        g_autoptr(GMatchInfo) match = NULL;
        if (!g_regex_match(pattern, routines->pdata[i], 0, &match))
            continue;
        g_autofree char *trigger = g_match_info_fetch(match, 1),
                        *schema = g_match_info_fetch(match, 2);
        if (!*trigger)
            g_string_append_printf(ending,
                                   "DROP FUNCTION IF EXISTS \"%s\".memcase_freeze() CASCADE;\n"
                                   "DROP SEQUENCE IF EXISTS \"%s\".memcase_freeze;\n",
                                   schema, schema);
        else if (!is_postgres)
            g_string_append_printf(ending, "DROP TRIGGER IF EXISTS \"%s\";\n", trigger);
    }
    return ending;
}

/* Statistics hold values of rows, even of deleted ones, and ANALYZE makes them again. */
static const mc_value *drop_statistics(const mc_sql_row *row, void *data G_GNUC_UNUSED)
{
    return row->kind == MC_SQL_STATISTICS ? NULL : row->values;
}

static bool scrub_file(const mc_store *store, const mc_file *file, GError **error)
{
    g_autoptr(mc_database) database = open_database(store, file, true, error);
    if (!database)
        return false;
    const mc_sql_dump *dump = ((dump_database *)database)->dump;
    g_autoptr(GString) ending = thaw_of(dump);
    if (!ending->len && !mc_sql_dump_has_statistics(dump))
        return true;
    g_autoptr(mc_draft) out = mc_draft_new(file->location, error);
    return out &&
           mc_sql_dump_rewrite(dump, out, drop_statistics, NULL, mc_str_of_string(ending), error) &&
           mc_draft_commit(out, NULL, error);
}

static bool scrub(mc_store *store, GError **error)
{
    for (guint i = 0; i < store->files->len; i++) {
        const mc_file *file = store->files->pdata[i];
        if (!file->is_part && !scrub_file(store, file, error))
            return false;
    }
    return true;
}

#define AS_TABLES                                                                                  \
    .fits = fits, .read = read_store, .open_database = open_database, .apply = mc_tables_apply,    \
    .reword = mc_tables_reword, .reindex = scrub, .derived_places = MC_SQL_STATISTICS_TABLE

const mc_importer mc_importer_sql_dump = {
    .name = "sql-dump",
    .probe = probe_script,
    .claim = mc_dump_claim,
    .is_script = true,
    AS_TABLES,
};

const mc_importer mc_importer_pg_archive = {
    .name = "pg-archive",
    .probe = probe_archive,
    .claim = claim_archive,
    AS_TABLES,
};
