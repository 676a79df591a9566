/* Redis and Valkey snapshots. A key that has expired is read too: only a server drops it. */
#include "importers/kit/dump.h"
#include "importers/redis/records.h"

/* It would pass for plain text, and a repair of that would break the lengths in it. */
static bool is_append_only(mc_str head)
{
    mc_str stamp;
    if (mc_str_has_prefix(head, MC_STR("#TS:")))
        mc_str_next(&head, '\n', &stamp);
    return mc_str_has_prefix(head, MC_STR("*2\r\n$6\r\nSELECT\r\n"));
}

static mc_bid probe(const mc_source *source)
{
    mc_str head = mc_source_head(source);
    return mc_rdb_sniff(head) || is_append_only(head) ? MC_BID_CERTAIN : MC_BID_NONE;
}

static void claim(mc_store *store, const mc_source *source)
{
    mc_dump_claim(store, source);
    if (is_append_only(mc_source_head(source)))
        store->read_only = g_strdup("it is an append-only file of Redis, which memcase does not "
                                    "read; name the server, or have it SAVE a snapshot");
}

static bool read_store(mc_reader *reader, GError **error)
{
    if (reader->store->read_only)
        return mc_fail(error, MC_ERROR_UNSUPPORTED, "%s", reader->store->read_only);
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
    .claim = claim,
    .read = read_store,
    .apply = apply,
};
