#include "importers/langgraph/langgraph.h"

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
    if (!version_known(sqlite))
        return mc_layout_read_unknown(reader, file, sqlite, "LangGraph", error);
    bool store = mc_sqlite_has_column(sqlite, "store", "prefix");
    bool threads = mc_sqlite_has_column(sqlite, "checkpoints", "checkpoint_ns");
    g_autofree char *done =
        g_strconcat("store_migrations vector_migrations", store ? " store store_vectors" : "",
                    threads ? " checkpoints writes" : "", NULL);
    return (!store || mc_langgraph_read_store(reader, file, sqlite, error)) &&
           (!threads || mc_langgraph_read_threads(reader, file, sqlite, error)) &&
           mc_layout_read_rest(reader, file, sqlite, done, error);
}

static bool read_store(mc_reader *reader, GError **error)
{
    return mc_sqlite_read_file(reader, mc_store_first_file(reader->store), read_database, error);
}

static bool apply(mc_store *store, const mc_edit *edits, size_t count, GError **error)
{
    g_autoptr(mc_sqlite) sqlite = mc_sqlite_edit(mc_store_first_file(store)->location, error);
    if (!sqlite)
        return false;
    g_auto(mc_queries) queries = mc_queries_of(sqlite);
    /* Removals go first, so that what comes back finds its old place. */
    for (size_t turn = 0; turn < 2 * count; turn++) {
        size_t i = turn % count;
        const mc_record *record = mc_edit_subject(&edits[i]);
        if (!edits[i].after != (turn < count))
            continue;
        if (mc_langgraph_is_item(record) ? !mc_langgraph_edit_item(&queries, &edits[i], error)
                                         : !mc_sqlite_apply_edit(sqlite, &edits[i], error))
            return mc_fail_in(error, "record %s", MC_RECORD_REF(record));
    }
    mc_queries_clear(&queries);
    return mc_sqlite_commit(sqlite, error);
}

static bool reword(const mc_record *record, mc_str text, mc_str vector, GString *native,
                   GError **error)
{
    return mc_langgraph_is_item(record) ? mc_langgraph_reword_item(record, text, native, error)
                                        : mc_layout_reword(record, text, vector, native, error);
}

static bool guard(const mc_store *store, mc_guards *guards, GError **error)
{
    const mc_file *file = mc_store_first_file(store);
    /* A put is an INSERT. The only UPDATE renews a TTL during a read, which must not fail. */
    mc_guard_table(guards, file, "store", MC_WRITE_INSERT | MC_WRITE_DELETE, MC_RAISE_ABORT);
    mc_guard_table(guards, file, "store", MC_WRITE_UPDATE, MC_RAISE_IGNORE);
    mc_guard_caveat(guards, "a graph's nodes still run before its write is refused");
    return mc_guard_tables(guards, file, "store store_migrations vector_migrations", MC_RAISE_ABORT,
                           error);
}

const mc_importer mc_importer_langgraph = {
    .name = "langgraph",
    .probe = probe,
    .read = read_store,
    .apply = apply,
    .reword = reword,
    .reindex = mc_sqlite_reindex,
    .guard = guard,
};
