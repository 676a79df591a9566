/* Looks things up in the index. */
#include "archive/ledger/record_line.h"
#include "archive/snapshot/index_private.h"

bool mc_index_fail(const mc_index *index, int rc, GError **error)
{
    return mc_fail(error, rc > 0 ? MC_ERROR_IO : MC_ERROR_CORRUPT, "the index in %s: %s",
                   index->folder, mdb_strerror(rc));
}

void mc_index_end_txn(mc_index *index)
{
    g_clear_pointer(&index->txn, mdb_txn_abort);
    index->runs_store = 0;
}

int mc_index_begin_txn(mc_index *index, unsigned flags)
{
    mc_index_end_txn(index);
    int rc = mdb_txn_begin(index->env, NULL, flags, &index->txn);
    if (rc == MDB_MAP_RESIZED && (rc = mdb_env_set_mapsize(index->env, 0)) == 0)
        rc = mdb_txn_begin(index->env, NULL, flags, &index->txn);
    return rc ? rc : mdb_dbi_open(index->txn, NULL, 0, &index->db);
}

bool mc_index_get(mc_index *index, MDB_val *key, void *value, size_t size)
{
    MDB_val found;
    if (mdb_get(index->txn, index->db, key, &found) != 0 || found.mv_size != size)
        return false;
    memcpy(value, found.mv_data, size);
    return true;
}

mc_index_key mc_index_run_key(int kind, unsigned store, size_t level)
{
    return (mc_index_key){"kic"[kind], store, (uint8_t)level};
}

size_t mc_index_runs(mc_index *index, int kind, unsigned store,
                     mc_index_run runs[MC_INDEX_MOST_RUNS])
{
    size_t level = 0;
    for (MDB_val found; level < MC_INDEX_MOST_RUNS - 1; level++) {
        mc_index_key key = mc_index_run_key(kind, store, level);
        if (mdb_get(index->txn, index->db, MC_INDEX_VALUE(key), &found) != 0)
            break;
        runs[level] = (mc_index_run){found.mv_data, found.mv_size / sizeof(mc_index_item)};
    }
    runs[level] = (mc_index_run){0};
    return level;
}

/* The items of `sorted` whose keys start with `size` bytes of `key`. */
static mc_index_run find_items(mc_index_run sorted, const void *key, size_t size)
{
    size_t low = 0, high = sorted.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (memcmp(sorted.items[middle].key, key, size) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    while (high < sorted.count && memcmp(sorted.items[high].key, key, size) == 0)
        high++;
    return (mc_index_run){sorted.items + low, high - low};
}

bool mc_index_line(mc_index *index, unsigned store, const mc_identity *identity, uint32_t *line)
{
    if (index->runs_store != store)
        mc_index_runs(index, MC_INDEX_BY_IDENTITY, index->runs_store = store, index->runs);
    for (const mc_index_run *sorted = index->runs; sorted->items; sorted++) {
        mc_index_run found = find_items(*sorted, identity->bytes, MC_INDEX_KEY_BYTES);
        if (found.count > 0) {
            *line = found.items->line;
            return true;
        }
    }
    return false;
}

/* The shorter of two runs is sought in the longer, so many names cost a small store little. */
static void append_lines(mc_index *index, int kind, unsigned store, const GArray *keys, size_t size,
                         GArray *lines)
{
    mc_index_run runs[MC_INDEX_MOST_RUNS], sought = {(const mc_index_item *)keys->data, keys->len};
    for (size_t level = mc_index_runs(index, kind, store, runs); level-- > 0;) {
        mc_index_run held = runs[level];
        for (size_t i = 0; held.count < sought.count && i < held.count; i++)
            if (find_items(sought, held.items[i].key, size).count)
                g_array_append_vals(lines, &(uint32_t){held.items[i].line}, 1);
        for (size_t i = 0; held.count >= sought.count && i < sought.count; i++) {
            mc_index_run found = find_items(held, sought.items[i].key, size);
            for (size_t k = 0; k < found.count; k++)
                g_array_append_vals(lines, &(uint32_t){found.items[k].line}, 1);
        }
    }
}

XXH128_hash_t mc_index_hash_id(const mc_index *index, mc_str id)
{
    return XXH3_128bits_withSecret(id.ptr, id.len, index->state.secret, sizeof index->state.secret);
}

static int compare_keys(gconstpointer a, gconstpointer b)
{
    return memcmp(a, b, MC_INDEX_KEY_BYTES);
}

mc_index_names mc_index_names_of(mc_index *index, const char *const *names)
{
    mc_index_names keys = {g_array_new(FALSE, FALSE, sizeof(mc_index_item)),
                           g_array_new(FALSE, FALSE, sizeof(mc_index_item))};
    for (; *names; names++) {
        mc_index_item key = {0};
        if (mc_ref_parse(mc_str_of(*names), key.key))
            g_array_append_val(keys.refs, key);
        XXH128_hash_t hash = mc_index_hash_id(index, mc_str_of(*names));
        memcpy(key.key, &hash, MC_INDEX_KEY_BYTES);
        g_array_append_val(keys.ids, key);
    }
    g_array_sort(keys.refs, compare_keys);
    g_array_sort(keys.ids, compare_keys);
    return keys;
}

void mc_index_names_clear(mc_index_names *names)
{
    g_array_unref(names->refs);
    g_array_unref(names->ids);
}

void mc_index_lines_named(mc_index *index, unsigned store, const mc_index_names *names,
                          GArray *lines)
{
    append_lines(index, MC_INDEX_BY_IDENTITY, store, names->refs, MC_REF_BYTES, lines);
    append_lines(index, MC_INDEX_BY_ID, store, names->ids, MC_INDEX_KEY_BYTES, lines);
}

mc_stamp mc_index_stamp(mc_index *index, const mc_record *record)
{
    mc_record_content(index->content, record);
    mc_stamp hash = XXH3_64bits_withSecret(index->content->str, index->content->len,
                                           index->state.secret, sizeof index->state.secret);
    return (hash & ~(mc_stamp)7) | MC_STAMP_RECORD |
           (record->state == MC_STATE_LIVE ? MC_STAMP_LIVE : 0);
}

uint32_t mc_index_end(mc_index *index, unsigned store)
{
    mc_index_key key = {'e', store, 0};
    uint32_t end = 0;
    mc_index_get(index, MC_INDEX_VALUE(key), &end, sizeof end);
    return end;
}

mc_index_key mc_index_summary_key(uint32_t serial)
{
    return (mc_index_key){'s', GUINT32_TO_BE(serial), 0};
}

XXH128_hash_t mc_index_hash_chunk(const mc_index *index, const mc_chunk_id *id)
{
    return mc_index_hash_id(index, (mc_str){(const char *)id, sizeof *id});
}

bool mc_index_find_chunk(mc_index *index, unsigned store, const mc_chunk_id *id,
                         mc_chunk_summary *summary)
{
    mc_index_run runs[MC_INDEX_MOST_RUNS];
    XXH128_hash_t hash = mc_index_hash_chunk(index, id);
    for (size_t level = 0, count = mc_index_runs(index, MC_INDEX_BY_CHUNK, store, runs);
         level < count; level++) {
        mc_index_run found = find_items(runs[level], &hash, MC_INDEX_KEY_BYTES);
        mc_index_key key = mc_index_summary_key(found.count ? found.items->line : 0);
        if (found.count)
            return mc_index_get(index, MC_INDEX_VALUE(key), summary, sizeof *summary);
    }
    return false;
}

bool mc_index_chunk(mc_index *index, unsigned store, const mc_chunk_id *id,
                    mc_chunk_summary *summary, GError **error)
{
    return mc_index_find_chunk(index, store, id, summary) ||
           mc_fail(error, MC_ERROR_VERIFY,
                   "a snapshot has changed since it was recorded; see 'memcase verify'");
}

size_t mc_index_used_size(const mc_index *index)
{
    MDB_envinfo info;
    MDB_stat pages;
    mdb_env_info(index->env, &info);
    mdb_env_stat(index->env, &pages);
    return (info.me_last_pgno + 1) * pages.ms_psize;
}
