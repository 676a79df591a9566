/* Redis and Valkey snapshots. A key that has expired is read too: only a server drops it. */
#include "importers/common/dump.h"
#include "importers/redis/records.h"

static mc_bid probe(const mc_source *source)
{
    return mc_rdb_sniff(mc_source_head(source)) ? MC_BID_CERTAIN : MC_BID_NONE;
}

static bool read_store(mc_reader *reader, GError **error)
{
    g_autoptr(FILE) file = mc_dump_open(reader->store, NULL, error);
    g_autoptr(mc_rdb) rdb = file ? mc_rdb_open(file, error) : NULL;
    for (const mc_rdb_key *key; rdb && (key = mc_rdb_next(rdb, error));) {
        if (key->damage)
            mc_reader_problem(reader, "key %.*s: %s", MC_STR_ARG(key->name), key->damage);
        if (!mc_redis_emit_key(reader, mc_store_first_file(reader->store), key, error))
            return false;
    }
    return !*error || (reader->store->records && mc_reader_survive(reader, error));
}

static bool filter(const mc_rdb_key *key, bool *keep, void *unwanted, GError **error G_GNUC_UNUSED)
{
    g_autoptr(GString) native = g_string_new(NULL);
    for (size_t first = 0, count; first < key->count; first += count) {
        count = mc_redis_record_size(key, first);
        mc_redis_native(native, key, first, count);
        if (mc_unwanted_take(unwanted, mc_str_of_string(native)))
            memset(keep + first, false, count);
    }
    return true;
}

static bool copy(FILE *in, mc_draft *out, mc_unwanted *unwanted, GError **error)
{
    return mc_rdb_rewrite(in, out, filter, unwanted, error);
}

static bool apply(mc_store *store, const mc_edit *edits, size_t count, GError **error)
{
    return mc_dump_apply(store, edits, count, copy, error);
}

const mc_importer mc_importer_redis_rdb = {
    .name = "redis-rdb",
    .probe = probe,
    .claim = mc_dump_claim,
    .read = read_store,
    .apply = apply,
};
