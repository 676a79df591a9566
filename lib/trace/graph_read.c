/* Fills a graph from stores, and from what the archive holds of their past. */
#include "archive/ledger/operation.h"
#include "archive/registry.h"
#include "archive/snapshot/history.h"
#include "trace/graph_cache.h"

enum { LOOKS_HELD = 1 << 14 };

/* One store's part of the graph. */
typedef struct {
    mc_graph *graph;
    uint32_t first, end; /* of its present nodes */
    /* Those by identity, each as its index + 1; made when history needs it. An mc_intmap would take
     * four times the memory. */
    uint32_t *slots;
    size_t slot_count, looked_at;
} reading;

static bool take_record(const mc_record *record, void *data, GError **error G_GNUC_UNUSED)
{
    mc_graph *graph = data;

    if (mc_record_is_event(record))
        mc_events_add(graph->events, record);
    else
        mc_graph_node(graph, mc_graph_add(graph, record))->present = true;
    return true;
}

static uint32_t *slot_for(const reading *r, uint64_t identity)
{
    size_t at = identity % r->slot_count;
    while (r->slots[at] && mc_graph_node(r->graph, r->slots[at] - 1)->identity != identity)
        at = (at + 1) % r->slot_count;
    return &r->slots[at];
}

static uint32_t present_node(reading *r, const mc_record *record)
{
    if (!r->slots) {
        r->slot_count = (size_t)(r->end - r->first) * 3 / 2 + 1;
        r->slots = g_new0(uint32_t, r->slot_count);
        for (uint32_t i = r->first; i < r->end; i++)
            *slot_for(r, mc_graph_node(r->graph, i)->identity) = i + 1;
    }
    return *slot_for(r, mc_graph_identity(record)) - 1;
}

static mc_life *give_life(mc_graph *graph, uint32_t index, uint32_t previous)
{
    mc_life *life = mc_graph_node(graph, index)->life =
        mc_big_arena_take(graph->big_arena, sizeof *life);
    *life = (mc_life){previous, MC_NO_NODE, MC_TIME_NONE, MC_TIME_NONE, MC_TIME_NONE, 0};
    if (previous != MC_NO_NODE)
        mc_graph_node(graph, previous)->life->next = index;
    return life;
}

/* A log that has been rotated away lives on in snapshots. */
static void take_old_event(mc_graph *graph, const mc_version *last)
{
    if (!last->record)
        return;
    /* The base keeps the event's store alive. */
    mc_graph_base(graph, last->record);
    mc_events_add(graph->events, last->record);
}

static bool take_versions(const mc_version *versions, size_t count, void *data,
                          GError **error G_GNUC_UNUSED)
{
    reading *r = data;
    mc_graph *graph = r->graph;
    uint32_t previous = MC_NO_NODE, now = MC_NO_NODE;
    mc_time last_seen = MC_TIME_NONE;

    for (size_t first = 0, end; first < count; first = end) {
        const mc_record *record = versions[first].record;
        end = first + 1;
        if (!record)
            continue;
        if (mc_record_is_event(record)) {
            take_old_event(graph, &versions[count - 1]);
            return true;
        }
        while (end < count && versions[end].record &&
               mc_str_equal(versions[end].record->text, record->text))
            end++;
        now = present_node(r, record);
        if (++r->looked_at % LOOKS_HELD == 0)
            mc_graph_let_go(graph);
        bool current = end == count && now != MC_NO_NODE &&
                       mc_str_equal(mc_vertex_record(mc_graph_node(graph, now)).text, record->text);
        uint32_t index = current ? now : mc_graph_add(graph, versions[end - 1].record);
        mc_life *life = give_life(graph, index, previous);
        life->written = mc_record_written(record);
        life->after = versions[first].before ? versions[first].before->as_of : MC_TIME_NONE;
        life->by = versions[first].first->taken_by;
        life->snapshot = versions[end - 1].last->number;
        last_seen = versions[end - 1].last->as_of;
        previous = index;
    }
    if (now != MC_NO_NODE && now != previous)
        give_life(graph, now, previous)->after = last_seen;
    return true;
}

/* NULL unless the latest snapshot read all of `store`. */
static const mc_coverage *last_coverage(mc_archive *archive, const mc_store *store)
{
    const mc_coverage *coverage =
        mc_snapshot_store(archive, mc_snapshot_latest(archive), store->name);
    return coverage && coverage->status == MC_STATUS_OK ? coverage : NULL;
}

/* Whether `store`, which may be NULL, must still hold all that its last snapshot does. */
static bool is_as_recorded(mc_archive *archive, const mc_store *store)
{
    const mc_snapshot *latest = mc_snapshot_latest(archive);

    if (!store || !store->importer || store->status != MC_STATUS_OK || mc_store_is_server(store))
        return false;
    const mc_coverage *coverage = last_coverage(archive, store);
    bool same = coverage && coverage->records == store->records;
    for (guint i = 0; same && i < store->files->len; i++) {
        const mc_file *file = store->files->pdata[i];
        same = mc_stat_time(file->info.st_ctim) < latest->as_of;
    }
    return same;
}

/* The nodes from `first` on are the present ones of `store`, which is NULL if it is not there. */
static bool read_history(mc_graph *graph, uint32_t first, mc_archive *archive, const char *name,
                         const mc_store *store, GError **error)
{
    reading r = {.graph = graph, .first = first, .end = graph->size};
    mc_history_options options = {.store = name, .changed_only = is_as_recorded(archive, store)};
    bool done = mc_history_each(archive, &options, take_versions, &r, error);
    bool was_walked = store && !options.changed_only && last_coverage(archive, store);

    for (uint32_t i = first; was_walked && i < r.end; i++)
        mc_graph_node(graph, i)->is_new = !mc_graph_node(graph, i)->life;
    g_free(r.slots);
    return done;
}

static bool read_store(mc_graph *graph, mc_feed *feed, mc_store *store,
                       const mc_trace_options *options, GError **error)
{
    mc_archive *archive = options->archive;
    bool is_registered = archive && mc_registry_find(archive, store->name);
    g_autoptr(mc_graph_cache) cache =
        is_registered && options->uses_cache ? mc_graph_cache_for(archive, store) : NULL;
    uint32_t first = graph->size;
    guint events = graph->events->list->len;

    if (cache && mc_graph_cache_load(cache, graph))
        return true;
    if (!feed->play_store(feed, store, MC_WANT_COPIES | MC_WANT_VECTOR, take_record, graph,
                          error) ||
        (is_registered && !read_history(graph, first, archive, store->name, store, error)))
        return false;
    if (cache && store->status == MC_STATUS_OK && graph->events->list->len == events)
        mc_graph_cache_save(cache, graph, first);
    return true;
}

static bool read_missing_stores(mc_graph *graph, mc_archive *archive, const GPtrArray *stores,
                                GError **error)
{
    const GPtrArray *registered = mc_registry_stores(archive, error);
    g_autoptr(GHashTable) read = g_hash_table_new(g_str_hash, g_str_equal);

    for (guint i = 0; i < stores->len; i++)
        g_hash_table_add(read, ((const mc_store *)stores->pdata[i])->name);
    for (guint i = 0; registered && i < registered->len; i++) {
        const char *name = ((const mc_registration *)registered->pdata[i])->name;
        if (!g_hash_table_contains(read, name) &&
            !read_history(graph, graph->size, archive, name, NULL, error))
            return false;
    }
    return registered != NULL;
}

bool mc_graph_read(mc_graph *graph, mc_feed *feed, const mc_trace_options *options,
                   mc_selector *selector, GError **error)
{
    for (guint i = 0; i < feed->stores->len; i++)
        if (!read_store(graph, feed, feed->stores->pdata[i], options, error))
            return false;
    for (uint32_t i = 0; selector && i < graph->size; i++) {
        const mc_vertex *node = mc_graph_next(graph, i);
        if (!node->present)
            continue;
        mc_record record = mc_vertex_record(node);
        mc_selector_offer(selector, &record);
    }
    return !options->archive || read_missing_stores(graph, options->archive, feed->stores, error);
}

typedef struct {
    mc_intmap records; /* by identity */
    mc_intmap versions;
} corrections;

static void note_correction(const mc_edit *edit, void *data)
{
    corrections *made = data;
    if (!mc_edit_rewords(edit))
        return;
    uint64_t identity = mc_graph_identity(edit->after);
    mc_intmap_set(&made->records, identity, 1);
    mc_intmap_set(&made->versions, mc_hash_chain(identity, mc_hash(edit->after->text)), 1);
}

bool mc_graph_read_corrections(mc_graph *graph, mc_archive *archive, GError **error)
{
    corrections made = {0};
    bool done = mc_operations_each_edit(archive, "quarantine", note_correction, &made, error);

    for (uint32_t i = 0; made.records.count && i < graph->size; i++) {
        const mc_vertex *now = mc_graph_node(graph, i);
        if (!now->present || !mc_intmap_get(&made.records, now->identity))
            continue;
        for (uint32_t at = i; at != MC_NO_NODE;) {
            mc_vertex *node = mc_graph_node(graph, at);
            uint64_t version = mc_hash_chain(node->identity, mc_hash(mc_vertex_record(node).text));
            node->corrected |= mc_intmap_get(&made.versions, version) != 0;
            at = node->life ? node->life->previous : MC_NO_NODE;
        }
    }
    mc_intmap_clear(&made.records);
    mc_intmap_clear(&made.versions);
    return done;
}
