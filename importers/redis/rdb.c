/* Redis and Valkey snapshots and append-only files. A key that has expired is read too: only a
 * server drops it. */
#include "format/msgpack.h"
#include "importers/kit/dump.h"
#include "importers/redis/records.h"

#include <fnmatch.h>

static mc_bid probe_snapshot(const mc_source *source)
{
    return mc_rdb_form_of(mc_source_head(source)) == MC_RDB_SNAPSHOT ? MC_BID_LIKELY : MC_BID_NONE;
}

/* A manifest must claim its files before they become stores. */
static mc_bid probe_log(const mc_source *source)
{
    mc_rdb_form form = mc_rdb_form_of(mc_source_head(source));
    return form == MC_RDB_MANIFEST ? MC_BID_CERTAIN
           : form == MC_RDB_LOG    ? MC_BID_LIKELY
                                   : MC_BID_NONE;
}

static void claim_log(mc_store *store, const mc_source *source)
{
    mc_dump_claim(store, source);
    g_auto(mc_fd) fd = mc_rdb_form_of(mc_source_head(source)) == MC_RDB_MANIFEST
                           ? mc_file_open(mc_source_file(source)->location, NULL, NULL)
                           : -1;
    g_autoptr(GPtrArray) names = fd < 0 ? NULL : mc_rdb_manifest_parts(fd, NULL);
    for (guint i = 0; names && i < names->len; i++)
        mc_dump_claim_part(store, source, names->pdata[i]);
}

static mc_fit fits(const mc_store *dump G_GNUC_UNUSED, const mc_store *server)
{
    return strcmp(server->format, "redis") == 0 ? MC_FIT_ENGINE : MC_FIT_NONE;
}

/* Emits the key if the server's URL takes it in, and as a read of the server would. */
static bool emit_in_scope(mc_reader *reader, const mc_dump_scope *scope, const mc_rdb_key *key,
                          GError **error)
{
    g_autofree char *name = mc_str_dup(key->former.ptr ? key->former : key->name);
    if ((scope->database && g_ascii_strtoull(scope->database, NULL, 10) != key->database) ||
        (scope->selection && fnmatch(scope->selection, name, 0) != 0))
        return true;
    g_autoptr(GArray) items = g_array_new(FALSE, FALSE, sizeof(mc_rdb_item));
    mc_redis_sort_items(g_array_append_vals(items, key->items, (guint)key->count), key->kind);
    mc_rdb_key sorted = *key;
    sorted.items = (const mc_rdb_item *)(void *)items->data;
    mc_file file = mc_dump_file(reader->store);
    return mc_redis_emit_key(reader, &file, &sorted, error);
}

static bool read_store(mc_reader *reader, GError **error)
{
    mc_store *store = reader->store;
    g_auto(mc_dump_scope) scope = mc_dump_scope_of(store->server);
    g_autoptr(FILE) file = mc_dump_open(store, NULL, error);
    g_autoptr(mc_rdb) rdb = file ? mc_rdb_open(file, error) : NULL;
    for (const mc_rdb_key *key; rdb && (key = mc_rdb_next(rdb, error));) {
        if (key->damage)
            mc_reader_problem(reader, "key %.*s: %s", MC_STR_ARG(key->name), key->damage);
        if (key->is_loose || (key->former.ptr && !(reader->want & MC_WANT_DELETED)))
            continue;
        if (!(store->is_narrowed
                  ? emit_in_scope(reader, &scope, key, error)
                  : mc_redis_emit_key(reader, mc_store_first_file(store), key, error)))
            return false;
    }
    return !*error || (store->records && mc_reader_survive(reader, error));
}

/* The values in a record's native bytes, by field. What is no hash or entry has the field "". */
static GHashTable *values_of(mc_str native, mc_arena *arena)
{
    const mc_value *saved = mc_msgpack_parse(native, arena, NULL);
    GHashTable *values = g_hash_table_new(mc_str_key_hash, mc_str_key_equal);
    for (const mc_value *at = mc_value_at(saved, MC_REDIS_ITEMS); at && at->next;
         at = at->next->next)
        g_hash_table_insert(values, (void *)&at->text, (void *)&at->next->text);
    return values;
}

/* Values may change and a hash may lose fields. A name or a set's member stays as it is, since it
 * could become the same as another, and a server refuses such a file. */
static bool reword(const mc_record *record, mc_str text, mc_str vector, GString *native,
                   GError **error)
{
    size_t start = native->len;
    if (!mc_redis_reword(record, text, vector, native, error))
        return false;
    g_autoptr(mc_arena) arena = mc_arena_new();
    const mc_value *saved = mc_msgpack_parse(record->native, arena, NULL);
    int64_t kind = mc_value_at(saved, MC_REDIS_KIND)->integer;
    g_autoptr(GHashTable) before = values_of(record->native, arena);
    g_autoptr(GHashTable) after = values_of(mc_str_skip(mc_str_of_string(native), start), arena);
    bool can = kind != MC_RDB_SET && kind != MC_RDB_SORTED_SET &&
               saved->count == MC_REDIS_ITEMS + 2 * (size_t)g_hash_table_size(before);
    g_autoptr(GList) names = g_hash_table_get_keys(after);
    for (const GList *name = names; can && name; name = name->next)
        can = g_hash_table_contains(before, name->data);
    return can || mc_fail(error, MC_ERROR_UNSUPPORTED,
                          "in a dump, a name, a set's member or a module's value other than JSON "
                          "cannot be changed");
}

static bool filter(const mc_rdb_key *key, bool *keep, mc_str *values, void *unwanted,
                   GError **error G_GNUC_UNUSED)
{
    g_autoptr(GString) native = g_string_new(NULL);
    for (size_t first = 0, count; first < key->count; first += count) {
        count = mc_redis_record_size(key, first);
        mc_redis_native(native, key, first, count);
        if (!mc_unwanted_take(unwanted, mc_str_of_string(native)))
            continue;
        mc_str remains = mc_unwanted_remains(unwanted, mc_str_of_string(native));
        g_autoptr(mc_arena) arena = remains.ptr ? mc_arena_new() : NULL;
        g_autoptr(GHashTable) staying = remains.ptr ? values_of(remains, arena) : NULL;
        for (size_t i = first; i < first + count; i++) {
            const mc_str *value =
                staying ? g_hash_table_lookup(staying, &key->items[i].field) : NULL;
            keep[i] &= value != NULL;
            /* It is lent by `remains`, and not by the arena. */
            if (value && !mc_str_equal(*value, key->items[i].value))
                values[i] = *value;
        }
    }
    mc_redis_native_of_key(native, key);
    if (mc_unwanted_take(unwanted, mc_str_of_string(native)))
        memset(keep, false, key->count + 1);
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

/* Drops what was overwritten or deleted. */
static bool scrub(mc_store *store, GError **error)
{
    g_autoptr(FILE) file = mc_dump_open(store, NULL, error);
    g_autoptr(mc_rdb) rdb = file ? mc_rdb_open(file, error) : NULL;
    if (!rdb)
        return false;
    const mc_rdb_key *key;
    while ((key = mc_rdb_next(rdb, NULL)) && !key->former.ptr)
        continue;
    return !key || apply(store, NULL, 0, error);
}

#define AS_KEYS                                                                                    \
    .fits = fits, .read = read_store, .apply = apply, .reword = reword, .reindex = scrub,          \
    .derived_places = MC_RDB_GONE " " MC_RDB_NAMES

const mc_importer mc_importer_redis_rdb = {
    .name = "redis-rdb",
    .probe = probe_snapshot,
    .claim = mc_dump_claim,
    AS_KEYS,
};

const mc_importer mc_importer_redis_aof = {
    .name = "redis-aof",
    .probe = probe_log,
    .claim = claim_log,
    AS_KEYS,
};
