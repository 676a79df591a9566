#include "archive/archive_private.h"
#include "archive/ledger/record_line.h"
#include "archive/snapshot/snapshot_private.h"
#include "base/progress.h"
#include "store/stores.h"

typedef struct {
    mc_archive *archive;
    const mc_snapshot *snapshot;
    const mc_coverage *coverage;
    uint64_t erased;
} source;

typedef struct {
    mc_store *store;
    mc_want want;
    mc_sink sink;
    void *data;
    mc_arena *arena;
    mc_known_owners *known_owners; /* or NULL */
} play;

static source *source_of(const mc_feed *feed, const mc_store *store)
{
    return g_hash_table_lookup(feed->data, store);
}

static bool play_chunk(const play *to, source *from, const mc_chunk *chunk, GError **error)
{
    for (const mc_line *line = chunk->lines; line < chunk->lines + chunk->count; line++) {
        mc_record record;
        from->erased += line->erased;
        if (line->erased)
            continue;
        mc_arena_reset(to->arena);
        if (!mc_record_line_get(line, to->store, to->want, to->arena, &record, error))
            return false;
        if (to->known_owners)
            mc_known_owners_add(to->known_owners, &record, line->number);
        bool wanted = record.state == MC_STATE_LIVE ||
                      to->want & (record.state == MC_STATE_COPY ? MC_WANT_COPIES : MC_WANT_DELETED);
        if (wanted && record.state != MC_STATE_FRAME && !to->sink(&record, to->data, error))
            return false;
    }
    return mc_progress_add(chunk->count, error);
}

static bool play_store(mc_feed *feed, mc_store *store, mc_want want, mc_sink sink, void *data,
                       GError **error)
{
    source *from = source_of(feed, store);
    mc_repo *repo = from->archive->repo;
    git_oid sheet;
    from->erased = 0;
    if (!mc_coverage_holds(from->coverage))
        return true;
    if (!mc_snapshot_sheet(from->archive, from->coverage, &sheet, error))
        return false;

    g_autoptr(GArray) chunks = mc_sheet_chunks(repo, &sheet, error);
    g_autoptr(GArray) sealed = g_array_new(FALSE, FALSE, sizeof(mc_sealed_chunk));
    g_autoptr(mc_arena) arena = mc_arena_new();
    g_auto(mc_chunk) chunk = {0};
    g_autoptr(mc_arena) lasting = mc_arena_new();
    const mc_value *unlisted = mc_value_get(mc_coverage_value(from->coverage, lasting), "unlisted");
    g_autoptr(mc_known_owners) known_owners = unlisted ? mc_known_owners_new() : NULL;
    play to = {.store = store,
               .want = want,
               .sink = sink,
               .data = data,
               .arena = arena,
               .known_owners = known_owners};
    mc_progress_step(store->records, "reading %s in snapshot %u", store->name,
                     from->snapshot->number);
    for (guint i = 0; chunks && i < chunks->len; i++) {
        if (!mc_chunk_load(&chunk, repo, &g_array_index(chunks, mc_chunk_id, i), error) ||
            !play_chunk(&to, from, &chunk, error))
            return false;
        if (want & MC_WANT_NATIVE)
            g_array_append_vals(sealed, &(mc_sealed_chunk){chunk.id, mc_chunk_digest(&chunk)}, 1);
    }
    if (known_owners)
        mc_known_owners_restore(known_owners, unlisted, store);
    if (!chunks || !(want & MC_WANT_NATIVE))
        return chunks != NULL;

    /* Native bytes are asked for in order to be written to a store. */
    mc_digest digest = mc_sheet_digest(sealed);
    return mc_digest_equal(&digest, &from->coverage->digest) ||
           mc_fail(error, MC_ERROR_VERIFY,
                   "%s in snapshot %u is not as it was recorded; see 'memcase verify'", store->name,
                   from->snapshot->number);
}

static mc_feed *new_feed(void)
{
    mc_feed *feed = g_new(mc_feed, 1);
    *feed = (mc_feed){.stores = mc_stores_new(),
                      .play_store = play_store,
                      .data = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                      .free_data = (GDestroyNotify)g_hash_table_unref};
    return feed;
}

/* With `taken`, adds only the stores that the snapshot holds and whose numbers are not in it. */
static bool add_stores(mc_feed *feed, mc_archive *archive, const mc_snapshot *snapshot,
                       GHashTable *taken, GError **error)
{
    const GPtrArray *stores = mc_snapshot_stores(archive, snapshot, error);
    for (guint i = 0; stores && i < stores->len; i++) {
        const mc_coverage *coverage = stores->pdata[i];
        if (taken && !(mc_coverage_holds(coverage) &&
                       g_hash_table_add(taken, GUINT_TO_POINTER(coverage->number))))
            continue;
        mc_store *store = mc_coverage_store(coverage);
        source from = {.archive = archive, .snapshot = snapshot, .coverage = coverage};
        g_ptr_array_add(feed->stores, store);
        g_hash_table_insert(feed->data, store, g_memdup2(&from, sizeof from));
    }
    return stores != NULL;
}

mc_feed *mc_snapshot_feed(mc_archive *archive, const mc_snapshot *snapshot, GError **error)
{
    g_autoptr(mc_feed) feed = new_feed();
    return add_stores(feed, archive, snapshot, NULL, error) ? g_steal_pointer(&feed) : NULL;
}

mc_feed *mc_snapshot_feed_named(mc_archive *archive, const char *name, GError **error)
{
    bool by_time;
    const mc_snapshot *last = mc_snapshot_find_as(archive, name, &by_time, error);
    if (!last || !by_time)
        return last ? mc_snapshot_feed(archive, last, error) : NULL;

    g_autoptr(mc_feed) feed = new_feed();
    g_autoptr(GHashTable) taken = g_hash_table_new(NULL, NULL);
    const GPtrArray *all = mc_snapshots(archive);
    for (guint i = all->len; i-- > 0;) {
        const mc_snapshot *snapshot = all->pdata[i];
        if (snapshot->as_of <= last->as_of && !add_stores(feed, archive, snapshot, taken, error))
            return NULL;
    }
    return g_steal_pointer(&feed);
}

const mc_snapshot *mc_snapshot_of_store(const mc_feed *feed, const mc_store *store)
{
    return source_of(feed, store)->snapshot;
}

uint64_t mc_snapshot_erased(const mc_feed *feed, const mc_store *store)
{
    return source_of(feed, store)->erased;
}
