#include "importers/kit/sqlite_store.h"

static mc_bid probe(const mc_source *source)
{
    bool store = mc_source_has_column(source, "store", "prefix") &&
                 mc_source_has_table(source, "store_migrations");
    bool threads = mc_source_has_column(source, "checkpoints", "checkpoint_ns") &&
                   mc_source_has_column(source, "checkpoints", "checkpoint");
    return store || threads ? MC_BID_CERTAIN : MC_BID_NONE;
}

static bool version_known(mc_sqlite *sqlite)
{
    return mc_sqlite_integer(sqlite, 0, "SELECT max(v) FROM store_migrations") <= 4 &&
           mc_sqlite_integer(sqlite, 0, "SELECT max(v) FROM vector_migrations") <= 0;
}

static bool read_database(mc_reader *reader, const mc_file *file, mc_sqlite *sqlite, GError **error)
{
    return version_known(sqlite) ? mc_sqlite_read_all(reader, file, sqlite, error)
                                 : mc_sqlite_read_unknown(reader, file, sqlite, "LangGraph", error);
}

static bool read_store(mc_reader *reader, GError **error)
{
    return mc_sqlite_read_file(reader, mc_store_first_file(reader->store), read_database, error);
}

static bool guard(const mc_store *store, mc_guards *guards, GError **error)
{
    const mc_file *file = mc_store_first_file(store);
    /* A put is an INSERT. The only UPDATE renews a TTL during a read, which must not fail. */
    mc_guard_table(guards, file, "store", MC_WRITE_INSERT | MC_WRITE_DELETE, MC_RAISE_ABORT);
    mc_guard_table(guards, file, "store", MC_WRITE_UPDATE, MC_RAISE_IGNORE);
    mc_guard_caveat(guards, "a graph's nodes still run before its write is refused");
    return mc_sqlite_guard_tables(guards, file, "store store_migrations vector_migrations",
                                  MC_RAISE_ABORT, error);
}

const mc_importer mc_importer_langgraph = {
    .name = "langgraph",
    .probe = probe,
    .read = read_store,
    MC_SQLITE_HOOKS,
    .guard = guard,
};
