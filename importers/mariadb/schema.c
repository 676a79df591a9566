/* The tables of a database. Their definitions are parsed as those of a dump are, so that both give
 * the same records. */
#include "modules.h"
#ifdef MC_HAVE_libmariadb
#include "format/sqldump/dump.h"
#include "importers/kit/dump.h"
#include "importers/mariadb/mariadb.h"
#include "store/table/links.h"

#include <sys/mman.h>
#include <unistd.h>

static const char tables_sql[] =
    "SELECT table_name, table_type, (SELECT transactions FROM information_schema.engines e WHERE "
    "e.engine = t.engine) FROM information_schema.tables t WHERE table_schema = DATABASE() AND "
    "table_type IN ('BASE TABLE', 'SYSTEM VERSIONED')";
static const char triggers_sql[] =
    "SELECT event_object_table, trigger_name, event_manipulation FROM information_schema.triggers "
    "WHERE event_object_schema = DATABASE()";
static const char referrers_sql[] =
    "SELECT referenced_table_name, CONCAT(constraint_schema, '.', table_name) FROM "
    "information_schema.referential_constraints WHERE unique_constraint_schema = DATABASE() AND "
    "constraint_schema <> DATABASE()";

static void free_facts(void *data)
{
    mc_maria_table *facts = data;
    for (size_t i = 0; i < G_N_ELEMENTS(facts->triggers); i++)
        g_free(facts->triggers[i]);
    g_free(facts->outside_referrer);
    g_free(facts);
}

/* A row of `columns` values, of which the first two are not null; or NULL at the end. */
static MYSQL_ROW next_row(MYSQL_RES *result, unsigned columns)
{
    MYSQL_ROW row = result && mysql_num_fields(result) >= columns ? mysql_fetch_row(result) : NULL;
    return row && row[0] && row[1] ? row : NULL;
}

static bool add_definition(mc_maria *db, const char *name, GString *script, GError **error)
{
    g_autoptr(GString) sql = g_string_new("SHOW CREATE TABLE ");
    g_autoptr(MYSQL_RES) result =
        mc_maria_query(db, mc_maria_append_name(sql, mc_str_of(name))->str, error);
    MYSQL_ROW row = next_row(result, 2);
    if (row)
        g_string_append_printf(script, "%s;\n", row[1]);
    return result || mc_fail_in(error, "%s", name);
}

static bool read_tables(mc_maria *db, GError **error)
{
    g_autoptr(MYSQL_RES) result = mc_maria_query(db, tables_sql, error);
    g_autoptr(GString) script = g_string_new("/*!*/\n");
    for (MYSQL_ROW row; (row = next_row(result, 3));) {
        mc_maria_table facts = {.has_transactions = g_strcmp0(row[2], "YES") == 0,
                                .keeps_history = strcmp(row[1], "BASE TABLE") != 0};
        g_hash_table_insert(db->tables, g_strdup(row[0]), g_memdup2(&facts, sizeof facts));
        if (!add_definition(db, row[0], script, error))
            return false;
    }
    if (!result)
        return false;
    g_auto(mc_fd) fd = memfd_create("schema", MFD_CLOEXEC);
    if (fd < 0 || write(fd, script->str, script->len) != (ssize_t)script->len)
        return mc_fail_errno(error, "cannot keep the schema");
    db->declared = mc_sql_dump_open(fd);
    db->base.schema = mc_sql_dump_schema(db->declared);
    if (!mc_sql_dump_is_whole(db->declared, NULL) ||
        db->base.schema->tables->len != g_hash_table_size(db->tables))
        return mc_fail(error, MC_ERROR_CORRUPT, "the definition of a table cannot be understood");
    return true;
}

/* Only a repair needs these. */
static bool read_obstacles(mc_maria *db, GError **error)
{
    g_autoptr(MYSQL_RES) triggers = mc_maria_query(db, triggers_sql, error);
    g_autoptr(MYSQL_RES) referrers = triggers ? mc_maria_query(db, referrers_sql, error) : NULL;
    for (MYSQL_ROW row; (row = next_row(triggers, 3));) {
        mc_maria_table *facts = g_hash_table_lookup(db->tables, row[0]);
        mc_row_event event = g_strcmp0(row[2], "INSERT") == 0   ? MC_ROW_INSERT
                             : g_strcmp0(row[2], "UPDATE") == 0 ? MC_ROW_UPDATE
                                                                : MC_ROW_DELETE;
        if (facts && !facts->triggers[event] && !g_str_has_prefix(row[1], MC_MARIA_FREEZE))
            facts->triggers[event] = g_strdup(row[1]);
    }
    for (MYSQL_ROW row; (row = next_row(referrers, 2));) {
        mc_maria_table *facts = g_hash_table_lookup(db->tables, row[0]);
        if (facts && !facts->outside_referrer)
            facts->outside_referrer = g_strdup(row[1]);
    }
    return referrers;
}

static bool narrow(const mc_schema *schema, const char *names, GError **error)
{
    for (guint i = 0; i < schema->tables->len; i++)
        ((mc_table *)schema->tables->pdata[i])->left_out = true;
    g_auto(GStrv) wanted = g_strsplit(names, ",", -1);
    for (char **name = wanted; *name; name++) {
        mc_table *table = mc_schema_table(schema, mc_str_of(*name));
        if (!table)
            return mc_fail(error, MC_ERROR_NOT_FOUND, "it has no table %s", *name);
        table->left_out = false;
    }
    return true;
}

static void close_database(mc_database *database)
{
    mc_maria_close((mc_maria *)database);
}

mc_maria *mc_maria_open(const mc_store *store, const char *begin, bool patient, GError **error)
{
    static const mc_engine engine = {.rows = mc_maria_rows,
                                     .can_change = mc_maria_can_change,
                                     .change = mc_maria_change,
                                     .close = close_database,
                                     .remote = true};
    g_autoptr(mc_maria) db = mc_maria_connect(store, patient, error);
    if (!db)
        return NULL;
    db->base = (mc_database){.engine = &engine, .products = &mc_all_products};
    db->tables = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_facts);
    g_auto(mc_dump_scope) scope = mc_dump_scope_of(store->location);
    if ((begin && !mc_maria_exec(db, begin, error)) || !read_tables(db, error) ||
        !read_obstacles(db, error) ||
        (scope.selection && !narrow(db->base.schema, scope.selection, error)))
        return NULL;
    return g_steal_pointer(&db);
}

GPtrArray *mc_maria_memory_tables(const mc_maria *db)
{
    const GPtrArray *all = db->base.schema->tables;
    g_autofree bool *housekeeping = mc_layout_housekeeping(&db->base);
    GPtrArray *tables = g_ptr_array_new();
    for (guint i = 0; i < all->len; i++) {
        mc_table *table = all->pdata[i];
        if (!table->left_out && !housekeeping[i] && mc_table_may_hold_text(table))
            g_ptr_array_add(tables, table);
    }
    return tables;
}
#endif
