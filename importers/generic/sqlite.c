/* Any SQLite database. */
#include "importers/kit/assign.h"
#include "importers/kit/sqlite_store.h"

static mc_bid sqlite_probe(const mc_source *source)
{
    return mc_str_has_prefix(mc_source_head(source), MC_SQLITE_MAGIC) ? MC_BID_FORMAT : MC_BID_NONE;
}

const mc_importer mc_importer_sqlite = {
    .name = "sqlite",
    .probe = sqlite_probe,
    .read = mc_sqlite_read_store,
    MC_SQLITE_HOOKS,
    .assign = mc_tables_assign,
    .guard = mc_sqlite_guard,
};
