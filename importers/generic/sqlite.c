/* Any SQLite database. */
#include "store/sqlite_store.h"

static mc_bid sqlite_probe(const mc_source *source)
{
    return mc_str_has_prefix(mc_source_head(source), MC_SQLITE_MAGIC) ? MC_BID_FORMAT : MC_BID_NONE;
}

static bool sqlite_read(mc_reader *reader, GError **error)
{
    return mc_sqlite_read_file(reader, mc_store_first_file(reader->store), mc_sqlite_read_any,
                               error);
}

const mc_importer mc_importer_sqlite = {
    .name = "sqlite",
    .probe = sqlite_probe,
    .read = sqlite_read,
    .apply = mc_sqlite_apply,
    .reword = mc_sqlite_reword,
    .reindex = mc_sqlite_reindex,
    .guard = mc_sqlite_guard,
};
