/* A statement trigger stops open connections and superusers too, and lets reads go on. */
#include "modules.h"
#ifdef MC_HAVE_libpq
#include "base/fault.h"
#include "importers/postgres/postgres.h"

#define REFUSAL "frozen by memcase"

/* A sequence keeps its count although the write is rolled back. Given an argument, the function
 * skips the row instead of failing. */
#define DEFINITIONS                                                                                \
    "CREATE SEQUENCE IF NOT EXISTS %s." MC_PG_FREEZE "; CREATE OR REPLACE FUNCTION "               \
    "%s." MC_PG_FREEZE "() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER "                     \
    "SET search_path = pg_catalog AS $$ BEGIN IF TG_NARGS > 0 THEN RETURN NULL; END IF; "          \
    "IF current_setting('application_name') <> 'memcase' THEN "                                    \
    "PERFORM nextval(format('%%I." MC_PG_FREEZE "', TG_TABLE_SCHEMA)); END IF; "                   \
    "RAISE EXCEPTION '" REFUSAL "'; END $$"

static bool unguard_table(mc_pg *pg, const mc_table *table, GError **error)
{
    return mc_pg_exec(pg, error,
                      "DROP TRIGGER IF EXISTS " MC_PG_FREEZE " ON %s; "
                      "DROP TRIGGER IF EXISTS " MC_PG_FREEZE "_rows ON %s",
                      mc_pg_names(table)->name, mc_pg_names(table)->name);
}

static bool add_trigger(mc_pg *pg, const mc_table *table, const char *name, const char *events,
                        bool skips_rows, GError **error)
{
    return mc_pg_exec(
        pg, error,
        "CREATE TRIGGER %s BEFORE %s ON %s FOR EACH %s EXECUTE FUNCTION %s." MC_PG_FREEZE "(%s); "
        "ALTER TABLE %s ENABLE ALWAYS TRIGGER %s",
        name, events, mc_pg_names(table)->name, skips_rows ? "ROW" : "STATEMENT",
        mc_pg_names(table)->schema, skips_rows ? "skip" : "", mc_pg_names(table)->name, name);
}

static bool guard_table(mc_pg *pg, const mc_table *table, GError **error)
{
    if (!unguard_table(pg, table, error) ||
        !mc_pg_exec(pg, error, DEFINITIONS, mc_pg_names(table)->schema, mc_pg_names(table)->schema))
        return false;
    const mc_layout *layout = mc_layout_of_table(pg->base.products, table);
    if (layout && layout->updates_on_read && !table->is_partitioned)
        return add_trigger(pg, table, MC_PG_FREEZE, "INSERT OR DELETE OR TRUNCATE", false, error) &&
               add_trigger(pg, table, MC_PG_FREEZE "_rows", "UPDATE", true, error);
    return add_trigger(pg, table, MC_PG_FREEZE, "INSERT OR UPDATE OR DELETE OR TRUNCATE", false,
                       error);
}

static bool prove_table(mc_pg *pg, const mc_table *table, GError **error)
{
    g_autoptr(GError) refusal = NULL;
    mc_pg_exec(pg, &refusal, "DELETE FROM ONLY %s WHERE false", mc_pg_names(table)->name);
    return (refusal && strcmp(refusal->message, REFUSAL) == 0) ||
           mc_fail(error, MC_ERROR_FAILED, "a test write was not refused by the freeze%s%s",
                   refusal ? ": " : "", refusal ? refusal->message : "");
}

static bool each_table(mc_pg *pg, bool (*act)(mc_pg *, const mc_table *, GError **), GError **error)
{
    g_autoptr(GPtrArray) tables = mc_pg_memory_tables(pg);
    for (guint i = 0; i < tables->len; i++) {
        const mc_table *table = tables->pdata[i];
        if (table->kind != MC_TABLE_VIEW && !act(pg, table, error))
            return mc_fail_in(error, "%s", table->name.ptr);
    }
    return true;
}

static bool commit(mc_pg *pg, GError **error)
{
    return mc_fault_point("commit to the server", error) && mc_pg_exec(pg, error, "COMMIT");
}

static bool freeze(const mc_store *store, GError **error)
{
    g_autoptr(mc_pg) pg = mc_pg_open(store, "BEGIN READ WRITE", error);
    if (!pg)
        return false;
    g_autoptr(GPtrArray) tables = mc_pg_memory_tables(pg);
    if (!tables->len)
        return mc_fail(error, MC_ERROR_FAILED, "it has no tables to freeze");
    return each_table(pg, guard_table, error) && commit(pg, error) &&
           each_table(pg, prove_table, error);
}

/* The mc_table of each that the user means and that has our trigger. */
static GPtrArray *guarded_tables(mc_pg *pg, GError **error)
{
    g_autoptr(PGresult) found = mc_pg_query(
        pg, "SELECT tgrelid::regclass FROM pg_trigger WHERE tgname = '" MC_PG_FREEZE "'", NULL,
        error);
    if (!found)
        return NULL;
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    for (int i = 0; i < PQntuples(found); i++)
        g_hash_table_add(names, PQgetvalue(found, i, 0));
    GPtrArray *guarded = g_ptr_array_new();
    for (guint i = 0; i < pg->base.schema->tables->len; i++) {
        mc_table *table = pg->base.schema->tables->pdata[i];
        if (!table->left_out && g_hash_table_contains(names, mc_pg_names(table)->name))
            g_ptr_array_add(guarded, table);
    }
    return guarded;
}

static bool thaw(const mc_store *store, GError **error)
{
    g_autoptr(mc_pg) pg = mc_pg_open(store, "BEGIN READ WRITE", error);
    g_autoptr(GPtrArray) guarded = pg ? guarded_tables(pg, error) : NULL;
    if (!guarded)
        return false;
    for (guint i = 0; i < guarded->len; i++) {
        if (!unguard_table(pg, guarded->pdata[i], error))
            return false;
    }
    g_autoptr(PGresult) unused = mc_pg_query(
        pg,
        "SELECT pronamespace::regnamespace FROM pg_proc p WHERE proname = '" MC_PG_FREEZE
        "' AND NOT EXISTS (SELECT FROM pg_trigger WHERE tgfoid = p.oid)",
        NULL, error);
    for (int i = 0; unused && i < PQntuples(unused); i++) {
        const char *schema = PQgetvalue(unused, i, 0);
        if (!mc_pg_exec(pg, error,
                        "DROP FUNCTION %s." MC_PG_FREEZE
                        "(); DROP SEQUENCE IF EXISTS %s." MC_PG_FREEZE,
                        schema, schema))
            return false;
    }
    return unused && commit(pg, error);
}

static bool is_frozen(const mc_store *store, int64_t *blocked)
{
    g_autoptr(mc_pg) pg = mc_pg_open(store, NULL, NULL);
    g_autoptr(GPtrArray) guarded = pg ? guarded_tables(pg, NULL) : NULL;
    bool frozen = guarded && guarded->len;
    if (frozen && blocked)
        *blocked = mc_pg_number(
            pg, "SELECT sum(last_value) FROM pg_sequences WHERE sequencename = '" MC_PG_FREEZE "'",
            NULL);
    return frozen;
}

const mc_server_freezer mc_pg_freezer = {
    .method = "triggers",
    .caveat = "a table's owner can still drop it or its trigger, and make new tables",
    .freeze = freeze,
    .thaw = thaw,
    .is_frozen = is_frozen,
};
#endif
