#include "trace/graph.h"

#include "analyze/rule.h"
#include "analyze/terms.h"
#include "archive/ledger/operation.h"
#include "archive/registry.h"
#include "archive/snapshot/history.h"
#include "store/message.h"

enum { KNOWN_TERMS = 1 << 16, PREFETCHED_TERMS = 128, LONG_STRING = 254, NO_STRING = 255 };
enum { STRINGS_IN_MEMORY = 512 << 20 };

struct mc_known_term {
    uint32_t check, term;
};

static const size_t packed_strings[] = {
    offsetof(mc_record, text),         offsetof(mc_record, other_text),
    offsetof(mc_record, key),          offsetof(mc_record, id),
    offsetof(mc_record, tenant),       offsetof(mc_record, owner),
    offsetof(mc_record, agent),        offsetof(mc_record, session),
    offsetof(mc_record, kind),         offsetof(mc_record, source),
    offsetof(mc_record, approval),     offsetof(mc_record, derived_from),
    offsetof(mc_record, of_container), offsetof(mc_record, of_key),
    offsetof(mc_record, where),
};

/* What goes before the strings. Each of those is a byte of length, or LONG_STRING and four. */
typedef struct {
    mc_time created, updated, expires;
    int32_t position;
    uint8_t state, flags;
    bool id_is_key;
} packed_head;

static const uint8_t *pack(mc_graph *graph, const mc_record *given)
{
    mc_record record = *given;
    packed_head *head;
    size_t size = offsetof(packed_head, id_is_key) + 1, head_size = size;
    bool id_is_key = record.id.ptr && mc_str_equal(record.id, record.key);

    if (id_is_key)
        record.id = MC_STR_NONE;
    for (size_t i = 0; i < G_N_ELEMENTS(packed_strings); i++) {
        const mc_str *s = G_STRUCT_MEMBER_P(&record, packed_strings[i]);
        size += s->len + (s->len < LONG_STRING ? 1 : 1 + sizeof(uint32_t));
    }
    head = mc_big_arena_take(graph->strings, size);
    *head = (packed_head){record.created,
                          record.updated,
                          record.expires,
                          (int32_t)MIN(record.position, INT32_MAX),
                          (uint8_t)record.state,
                          (uint8_t)record.flags,
                          id_is_key};
    uint8_t *at = (uint8_t *)head + head_size;
    for (size_t i = 0; i < G_N_ELEMENTS(packed_strings); i++) {
        const mc_str *s = G_STRUCT_MEMBER_P(&record, packed_strings[i]);
        *at++ = s->ptr ? (uint8_t)MIN(s->len, LONG_STRING) : NO_STRING;
        if (s->len >= LONG_STRING)
            at = mempcpy(at, &(uint32_t){(uint32_t)s->len}, sizeof(uint32_t));
        if (s->len)
            at = mempcpy(at, s->ptr, s->len);
    }
    return (const uint8_t *)head;
}

mc_record mc_vertex_record(const mc_vertex *node)
{
    const packed_head *head = (const void *)node->packed;
    const uint8_t *at = node->packed + offsetof(packed_head, id_is_key) + 1;
    mc_record record = *node->base;

    record.created = head->created;
    record.updated = head->updated;
    record.expires = head->expires;
    record.position = head->position;
    record.state = head->state;
    record.flags = head->flags;
    for (size_t i = 0; i < G_N_ELEMENTS(packed_strings); i++) {
        uint32_t len = *at++;
        if (len == NO_STRING)
            continue;
        if (len == LONG_STRING) {
            memcpy(&len, at, sizeof len);
            at += sizeof len;
        }
        G_STRUCT_MEMBER(mc_str, &record, packed_strings[i]) = (mc_str){(const char *)at, len};
        at += len;
    }
    if (head->id_is_key)
        record.id = record.key;
    return record;
}

mc_graph *mc_graph_new(void)
{
    mc_graph *graph = g_new(mc_graph, 1);
    *graph = (mc_graph){
        .pages = g_ptr_array_new(),
        .events = mc_events_new(),
        .big_arena = mc_big_arena_new(SIZE_MAX),
        .strings = mc_big_arena_new(STRINGS_IN_MEMORY),
        .bases = mc_record_array_new(),
        .scratch = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
        .known = g_new0(struct mc_known_term, KNOWN_TERMS),
    };
    return graph;
}

void mc_graph_free(mc_graph *graph)
{
    g_ptr_array_unref(graph->pages);
    mc_events_free(graph->events);
    mc_big_arena_free(graph->big_arena);
    mc_big_arena_free(graph->strings);
    g_ptr_array_unref(graph->bases);
    mc_text_clear(&graph->text);
    g_array_unref(graph->scratch);
    g_free(graph->known);
    mc_intmap_clear(&graph->present);
    g_free(graph);
}

static uint64_t hash_place(const mc_record *record)
{
    return mc_hash_chain(mc_hash(mc_str_of(record->store->name)), mc_hash(record->container));
}

uint64_t mc_graph_identity(const mc_record *record)
{
    return mc_hash_chain(hash_place(record), mc_hash(record->key));
}

static const mc_record *base_for(mc_graph *graph, const mc_record *record)
{
    const mc_record *last = graph->bases->len ? graph->bases->pdata[graph->bases->len - 1] : NULL;
    if (last && last->store == record->store && mc_str_equal(last->container, record->container) &&
        mc_str_equal(last->file, record->file))
        return last;

    mc_record base = mc_record_blank(record->store);
    base.file = record->file;
    base.path = record->path;
    base.container = record->container;
    g_ptr_array_add(graph->bases, mc_record_copy(&base));
    graph->base_hash = hash_place(record);
    return graph->bases->pdata[graph->bases->len - 1];
}

static size_t list_words(mc_graph *graph, uint32_t *terms)
{
    const mc_text *text = &graph->text;
    size_t count = 0;

    for (size_t i = 0; i < text->count; i++) {
        struct mc_known_term *known = &graph->known[text->hashes[i] % KNOWN_TERMS];
        uint32_t check = (uint32_t)(text->hashes[i] >> 32) | 1;
        if (G_UNLIKELY(known->check != check))
            *known = (struct mc_known_term){check, mc_term_at(text, i)};
        terms[count] = known->term;
        count += known->term != 0;
    }
    return count;
}

static void index_text(mc_graph *graph, mc_vertex *node, const mc_record *record)
{
    mc_text *text = &graph->text;
    mc_identifier found;

    mc_text_set(text, record->text);
    for (size_t i = 0; i < MIN(text->count, PREFETCHED_TERMS); i++)
        __builtin_prefetch(&graph->known[text->hashes[i] % KNOWN_TERMS]);
    node->text = mc_text_hash(text);
    if (record->other_text.len) {
        g_autoptr(GString) both = mc_str_append(g_string_new(NULL), record->text);
        mc_str_append(g_string_append_c(both, '\n'), record->other_text);
        mc_text_set(text, mc_str_of_string(both));
    }
    if (graph->scratch->len <= 3 * text->count)
        g_array_set_size(graph->scratch, 3 * (guint)text->count + 1);
    uint32_t *terms = (uint32_t *)(void *)graph->scratch->data;
    size_t count = list_words(graph, terms);
    node->word_count = (uint32_t)count;
    for (size_t at = 0; mc_identifier_next(text, &at, &found);) {
        terms[count++] = mc_identifier_term(found.hash);
        if (found.site && found.site != found.hash)
            terms[count++] = mc_identifier_term(found.site);
    }
    node->term_count = (uint32_t)count;
    node->terms = memcpy(mc_big_arena_take(graph->big_arena, count * sizeof *terms), terms,
                         count * sizeof *terms);
}

uint32_t mc_graph_add(mc_graph *graph, const mc_record *record)
{
    if (graph->size % MC_NODES_PER_PAGE == 0)
        g_ptr_array_add(graph->pages,
                        mc_big_arena_take(graph->big_arena, MC_NODES_PER_PAGE * sizeof(mc_vertex)));
    mc_vertex *node = mc_graph_node(graph, graph->size);
    const mc_record *base = base_for(graph, record);

    *node = (mc_vertex){
        .base = base,
        .packed = pack(graph, record),
        .identity = mc_hash_chain(graph->base_hash, mc_hash(record->key)),
        .id = mc_name_hash(record->id),
        .session = mc_name_hash(record->session),
        .minute = mc_minute_of(mc_record_written(record)),
        .is_copy = record->state != MC_STATE_LIVE,
        .is_message = record->state == MC_STATE_LIVE && mc_record_is_message(record),
        .has_parents = record->derived_from.len > 0,
        .has_borrowed_time = record->has_borrowed_time,
        .corrected = mc_is_notice(record->text),
    };
    index_text(graph, node, record);
    size_t size = mc_vector_size(record->vector);
    mc_vector *vector = size ? mc_big_arena_take(graph->big_arena, size) : NULL;
    if (vector && mc_vector_set(vector, record->vector))
        node->vector = vector;
    return graph->size++;
}

typedef struct {
    mc_graph *graph;
    mc_selector *selector;
} reading;

static bool take_record(const mc_record *record, void *data, GError **error G_GNUC_UNUSED)
{
    const reading *r = data;

    if (mc_record_is_event(record)) {
        mc_events_add(r->graph->events, record);
        return true;
    }
    if (r->selector)
        mc_selector_offer(r->selector, record);
    mc_graph_node(r->graph, mc_graph_add(r->graph, record))->present = true;
    return true;
}

bool mc_graph_read(mc_graph *graph, mc_feed *feed, mc_selector *selector, GError **error)
{
    return mc_feed_play(feed, MC_WANT_COPIES | MC_WANT_VECTOR, take_record,
                        &(reading){graph, selector}, error);
}

static uint32_t present_node(mc_graph *graph, const mc_record *record)
{
    if (graph->present.count == 0)
        for (uint32_t i = 0; i < graph->size && mc_graph_node(graph, i)->present; i++)
            mc_intmap_set(&graph->present, mc_graph_node(graph, i)->identity, (uint64_t)i + 1);
    return (uint32_t)mc_intmap_get(&graph->present, mc_graph_identity(record)) - 1;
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
    base_for(graph, last->record);
    mc_events_add(graph->events, last->record);
}

static bool take_versions(const mc_version *versions, size_t count, void *data,
                          GError **error G_GNUC_UNUSED)
{
    mc_graph *graph = data;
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
        now = present_node(graph, record);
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
        struct timespec changed = ((const mc_file *)store->files->pdata[i])->info.st_ctim;
        same = changed.tv_sec * MC_SECOND + changed.tv_nsec / 1000 < latest->as_of;
    }
    return same;
}

bool mc_graph_read_history(mc_graph *graph, mc_archive *archive, const GPtrArray *stores,
                           GError **error)
{
    const GPtrArray *registered = mc_registry_stores(archive, error);
    g_autoptr(GHashTable) walked = g_hash_table_new(NULL, NULL); /* stores, record by record */

    for (guint i = 0; registered && i < registered->len; i++) {
        const mc_registration *each = registered->pdata[i];
        const mc_store *store = NULL;
        for (guint j = 0; j < stores->len; j++)
            if (strcmp(((const mc_store *)stores->pdata[j])->name, each->name) == 0)
                store = stores->pdata[j];
        mc_history_options options = {.store = each->name,
                                      .changed_only = is_as_recorded(archive, store)};
        if (!mc_history_each(archive, &options, take_versions, graph, error))
            return false;
        if (store && !options.changed_only && last_coverage(archive, store))
            g_hash_table_add(walked, (void *)store);
    }
    for (uint32_t i = 0; g_hash_table_size(walked) && i < graph->size; i++) {
        mc_vertex *node = mc_graph_node(graph, i);
        node->is_new = !node->life && g_hash_table_contains(walked, node->base->store);
    }
    return registered != NULL;
}

static void note_correction(mc_graph *graph, const mc_record *written)
{
    for (uint32_t at = present_node(graph, written); at != MC_NO_NODE;) {
        mc_vertex *node = mc_graph_node(graph, at);
        node->corrected |= mc_str_equal(mc_vertex_record(node).text, written->text);
        at = node->life ? node->life->previous : MC_NO_NODE;
    }
}

static void visit_edit(const mc_edit *edit, void *graph)
{
    if (mc_edit_rewords(edit))
        note_correction(graph, edit->after);
}

bool mc_graph_read_corrections(mc_graph *graph, mc_archive *archive, GError **error)
{
    return mc_operations_each_edit(archive, "quarantine", visit_edit, graph, error);
}
