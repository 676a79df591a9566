/* Gathers what a snapshot adds to the index, and saves it. */
#include "archive/snapshot/index_private.h"
#include "archive/snapshot/snapshot_private.h"
#include "base/fault.h"
#include "base/limits.h"

enum { SORT_BITS = 16, TIDY_AFTER = 1 << 22 };

typedef struct {
    GArray *items[MC_INDEX_KINDS];
    GArray *chunks; /* noted_chunk */
    size_t tidy;    /* how many items there were when repeats were last dropped */
} notes;

typedef struct {
    mc_chunk_id id;
    mc_chunk_summary summary;
} noted_chunk;

static void free_notes(gpointer data)
{
    notes *noted = data;
    for (int kind = 0; kind < MC_INDEX_KINDS; kind++)
        g_array_unref(noted->items[kind]);
    g_array_unref(noted->chunks);
    g_free(noted);
}

static notes *notes_of(mc_index *index, unsigned store)
{
    notes *noted = g_hash_table_lookup(index->notes, GUINT_TO_POINTER(store));
    if (noted)
        return noted;
    g_hash_table_insert(index->notes, GUINT_TO_POINTER(store), noted = g_new0(notes, 1));
    for (int kind = 0; kind < MC_INDEX_KINDS; kind++)
        noted->items[kind] = g_array_new(FALSE, FALSE, sizeof(mc_index_item));
    noted->chunks = g_array_new(FALSE, FALSE, sizeof(noted_chunk));
    return noted;
}

static void note_item(GArray *items, const void *key, uint32_t line)
{
    mc_index_item added = {.line = line};
    memcpy(added.key, key, MC_INDEX_KEY_BYTES);
    g_array_append_val(items, added);
}

void mc_index_note_record(mc_index *index, unsigned store, uint32_t line, const mc_record *record,
                          const mc_identity *identity)
{
    notes *noted = notes_of(index, store);
    XXH128_hash_t hash = mc_index_hash_id(index, record->id);
    note_item(noted->items[MC_INDEX_BY_IDENTITY], identity->bytes, line);
    note_item(noted->items[MC_INDEX_BY_ID], &hash, line);
}

void mc_index_note_chunk(mc_index *index, unsigned store, const mc_chunk_id *id,
                         const mc_chunk_summary *summary)
{
    g_array_append_vals(notes_of(index, store)->chunks, &(noted_chunk){*id, *summary}, 1);
}

void mc_index_forget(mc_index *index, unsigned store)
{
    g_hash_table_remove(index->notes, GUINT_TO_POINTER(store));
}

static int compare_items(const void *a, const void *b)
{
    uint64_t left, right;
    memcpy(&left, a, sizeof left);
    memcpy(&right, b, sizeof right);
    if (left == right)
        return memcmp(a, b, sizeof(mc_index_item));
    return GUINT64_FROM_BE(left) < GUINT64_FROM_BE(right) ? -1 : 1;
}

static size_t bucket_of(const mc_index_item *one)
{
    return (size_t)one->key[0] << 8 | one->key[1];
}

/* Sorts, and drops repeats. Keys are hashes, so dealing them out first leaves little to compare. */
static void tidy_items(GArray *items)
{
    mc_index_item *all = (mc_index_item *)items->data;
    if (items->len < 1u << SORT_BITS) {
        g_array_sort(items, compare_items);
    } else {
        g_autofree mc_index_item *copy = g_memdup2(all, items->len * sizeof *all);
        g_autofree guint *ends = g_new0(guint, (1u << SORT_BITS) + 1);
        for (guint i = 0; i < items->len; i++)
            ends[bucket_of(&copy[i]) + 1]++;
        for (size_t bucket = 0; bucket < 1u << SORT_BITS; bucket++)
            ends[bucket + 1] += ends[bucket];
        for (guint i = 0; i < items->len; i++)
            all[ends[bucket_of(&copy[i])]++] = copy[i];
        for (size_t bucket = 0, start = 0; bucket < 1u << SORT_BITS; start = ends[bucket++])
            qsort(all + start, ends[bucket] - start, sizeof *all, compare_items);
    }
    guint kept = 0;
    for (guint i = 0; i < items->len; i++)
        if (kept == 0 || compare_items(&all[kept - 1], &all[i]) != 0)
            all[kept++] = all[i];
    g_array_set_size(items, kept);
}

/* `items` takes in the runs that it replaces, which does no harm if the write is tried again. */
static int put_run(mc_index *index, int kind, unsigned store, GArray *items)
{
    mc_index_run runs[MC_INDEX_MOST_RUNS];
    size_t count = mc_index_runs(index, kind, store, runs), level = count;
    if (items->len == 0)
        return 0;
    for (; level > 0 && runs[level - 1].count < 2 * (size_t)items->len; level--)
        g_array_append_vals(items, runs[level - 1].items, (guint)runs[level - 1].count);
    tidy_items(items);

    int rc = 0;
    for (; rc == 0 && count > level; count--) {
        mc_index_key old = mc_index_run_key(kind, store, count - 1);
        rc = mdb_del(index->txn, index->db, MC_INDEX_VALUE(old), NULL);
    }
    mc_index_key key = mc_index_run_key(kind, store, level);
    MDB_val value = {items->len * sizeof(mc_index_item), items->data};
    return rc ? rc : mdb_put(index->txn, index->db, MC_INDEX_VALUE(key), &value, 0);
}

static int put_notes(mc_index *index, unsigned store, notes *noted, uint32_t *serial)
{
    uint32_t end = mc_index_end(index, store);
    int rc = 0;
    g_array_set_size(noted->items[MC_INDEX_BY_CHUNK], 0);
    for (guint i = 0; rc == 0 && i < noted->chunks->len; i++) {
        const noted_chunk *chunk = &g_array_index(noted->chunks, noted_chunk, i);
        XXH128_hash_t hash = mc_index_hash_chunk(index, &chunk->id);
        mc_index_key key = mc_index_summary_key(*serial);
        note_item(noted->items[MC_INDEX_BY_CHUNK], &hash, (*serial)++);
        for (uint32_t slot = 0; slot < MC_CHUNK_LINES; slot++)
            if (chunk->summary.stamps[slot] != MC_STAMP_ABSENT)
                end = MAX(end, chunk->id.index * MC_CHUNK_LINES + slot + 1);
        rc = mdb_put(index->txn, index->db, MC_INDEX_VALUE(key), MC_INDEX_VALUE(chunk->summary),
                     MDB_APPEND);
    }
    for (int kind = 0; rc == 0 && kind < MC_INDEX_KINDS; kind++)
        rc = put_run(index, kind, store, noted->items[kind]);
    mc_index_key key = {'e', store, 0};
    return rc ? rc : mdb_put(index->txn, index->db, MC_INDEX_VALUE(key), MC_INDEX_VALUE(end), 0);
}

static int put_all(mc_index *index, mc_index_state *reached)
{
    mc_index_state saved;
    reached->summaries = 0;
    int rc = mc_index_begin_txn(index, 0);
    if (rc == 0 && mc_index_get(index, MC_INDEX_VALUE("m"), &saved, sizeof saved)) {
        /* Another process got here first. */
        if (memcmp(saved.secret, reached->secret, sizeof saved.secret) != 0)
            rc = mdb_drop(index->txn, index->db, 0);
        else if (saved.snapshots >= reached->snapshots)
            return 0;
        else
            reached->summaries = saved.summaries;
    }
    GHashTableIter stores;
    g_hash_table_iter_init(&stores, index->notes);
    for (gpointer store, noted; rc == 0 && g_hash_table_iter_next(&stores, &store, &noted);)
        rc = put_notes(index, GPOINTER_TO_UINT(store), noted, &reached->summaries);
    if (rc == 0)
        rc = mdb_put(index->txn, index->db, MC_INDEX_VALUE("m"), MC_INDEX_VALUE(*reached), 0);
    return rc ? rc : mdb_txn_commit(g_steal_pointer(&index->txn));
}

static int grow(mc_index *index, size_t more)
{
    mc_index_end_txn(index);
    return mdb_env_set_mapsize(index->env,
                               (mc_index_used_size(index) + more) / MC_MIB * MC_MIB + MC_MIB);
}

bool mc_index_save(mc_index *index, const mc_snapshot *snapshot, GError **error)
{
    if (!mc_fault_point("write the index", error))
        return false;
    index->state.snapshots = snapshot->number;
    index->state.entry = snapshot->entry->hash;
    int rc = MDB_MAP_FULL;
    for (size_t room = 96 * MC_MIB; rc == MDB_MAP_FULL; room *= 4)
        rc = grow(index, room) ?: put_all(index, &index->state);
    g_hash_table_remove_all(index->notes);
    return (rc == 0 && (rc = mc_index_begin_txn(index, MDB_RDONLY)) == 0) ||
           mc_index_fail(index, rc, error);
}

GHashTable *mc_index_notes_new(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, free_notes);
}

void mc_index_thin_notes(mc_index *index, unsigned store)
{
    notes *noted = notes_of(index, store);
    if (noted->items[MC_INDEX_BY_ID]->len <= 2 * noted->tidy + TIDY_AFTER)
        return;
    for (int kind = 0; kind < MC_INDEX_KINDS; kind++)
        tidy_items(noted->items[kind]);
    noted->tidy = noted->items[MC_INDEX_BY_ID]->len;
}
