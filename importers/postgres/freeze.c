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

static bool unguard_table(mc_pg *pg, const mc_pg_table *table, GError **error)
{
    return mc_pg_exec(pg, error,
                      "DROP TRIGGER IF EXISTS " MC_PG_FREEZE " ON %s; "
                      "DROP TRIGGER IF EXISTS " MC_PG_FREEZE "_rows ON %s",
                      table->quoted, table->quoted);
}

static bool add_trigger(mc_pg *pg, const mc_pg_table *table, const char *name, const char *events,
                        bool skips_rows, GError **error)
{
    return mc_pg_exec(
        pg, error,
        "CREATE TRIGGER %s BEFORE %s ON %s FOR EACH %s EXECUTE FUNCTION %s." MC_PG_FREEZE "(%s); "
        "ALTER TABLE %s ENABLE ALWAYS TRIGGER %s",
        name, events, table->quoted, skips_rows ? "ROW" : "STATEMENT", table->schema,
        skips_rows ? "skip" : "", table->quoted, name);
}

static bool guard_table(mc_pg *pg, const mc_pg_table *table, GError **error)
{
    if (!unguard_table(pg, table, error) ||
        !mc_pg_exec(pg, error, DEFINITIONS, table->schema, table->schema))
        return false;
    /* LangGraph renews TTLs by an UPDATE within each read, which must not fail. */
    if (mc_pg_has_column(table, "ttl_minutes") && mc_pg_has_column(table, "prefix") &&
        !table->partitioned)
        return add_trigger(pg, table, MC_PG_FREEZE, "INSERT OR DELETE OR TRUNCATE", false, error) &&
               add_trigger(pg, table, MC_PG_FREEZE "_rows", "UPDATE", true, error);
    return add_trigger(pg, table, MC_PG_FREEZE, "INSERT OR UPDATE OR DELETE OR TRUNCATE", false,
                       error);
}

static bool prove_table(mc_pg *pg, const mc_pg_table *table, GError **error)
{
    g_autoptr(GError) refusal = NULL;
    mc_pg_exec(pg, &refusal, "DELETE FROM ONLY %s WHERE false", table->quoted);
    return (refusal && strcmp(refusal->message, REFUSAL) == 0) ||
           mc_fail(error, MC_ERROR_FAILED, "a test write was not refused by the freeze%s%s",
                   refusal ? ": " : "", refusal ? refusal->message : "");
}

static bool each_table(mc_pg *pg, bool (*act)(mc_pg *, const mc_pg_table *, GError **),
                       GError **error)
{
    for (guint i = 0; i < pg->tables->len; i++) {
        const mc_pg_table *table = pg->tables->pdata[i];
        if (!table->is_view && !act(pg, table, error))
            return mc_fail_in(error, "%s", table->name);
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
    if (pg && !pg->tables->len)
        return mc_fail(error, MC_ERROR_FAILED, "it has no tables to freeze");
    return pg && each_table(pg, guard_table, error) && commit(pg, error) &&
           each_table(pg, prove_table, error);
}

static bool thaw(const mc_store *store, GError **error)
{
    g_autoptr(mc_pg) pg = mc_pg_open(store, "BEGIN READ WRITE", error);
    if (!pg || !each_table(pg, unguard_table, error))
        return false;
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
    g_autoptr(PGresult) guarded =
        pg ? mc_pg_query(
                 pg, "SELECT tgrelid::regclass FROM pg_trigger WHERE tgname = '" MC_PG_FREEZE "'",
                 NULL, NULL)
           : NULL;
    bool frozen = false;
    for (int i = 0; guarded && i < PQntuples(guarded); i++) {
        for (guint t = 0; t < pg->tables->len; t++)
            frozen |= strcmp(((mc_pg_table *)pg->tables->pdata[t])->quoted,
                             PQgetvalue(guarded, i, 0)) == 0;
    }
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
