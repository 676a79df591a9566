#include "modules.h"
#ifdef MC_HAVE_libpq
#include "base/fault.h"
#include "importers/postgres/postgres.h"

/* A plain VACUUM leaves the bytes of dead rows. The planner's statistics quote values too. */
bool mc_pg_reindex(mc_store *store, GError **error)
{
    g_autoptr(mc_pg) pg = mc_pg_open(store, NULL, error);
    if (!pg || !mc_pg_exec(pg, error, MC_PG_OWN_SEARCH_PATH))
        return false;
    pg->patient = true;
    g_autoptr(GPtrArray) tables = mc_pg_memory_tables(pg);
    for (guint i = 0; i < tables->len; i++) {
        const mc_table *table = tables->pdata[i];
        if (!mc_fault_point("rewrite a table", error) ||
            !mc_pg_exec(pg, error,
                        table->is_partitioned ? "ANALYZE %s" : "VACUUM (FULL, ANALYZE) %s",
                        mc_pg_names(table)->name))
            return mc_fail_in(error, "%s", table->name.ptr);
        /* For a table that is not ours to rewrite, the server only warns. */
        if (pg->warning)
            return mc_fail(error, MC_ERROR_FAILED, "%s", pg->warning);
    }
    return mc_pg_exec(pg, error,
                      "VACUUM FULL pg_catalog.pg_statistic, pg_catalog.pg_statistic_ext_data");
}
#endif
