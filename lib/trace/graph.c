#include "trace/graph.h"

#include "analyze/rule.h"
#include "analyze/terms.h"
#include "store/message.h"

enum { KNOWN_TERMS = 1 << 16, PREFETCHED_TERMS = 128, LONG_STRING = 254, NO_STRING = 255 };
enum { MOST_IN_MEMORY = 384 << 20 }; /* of terms, and of strings */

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
    uint32_t size; /* with the strings */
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
                          (uint32_t)size,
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

size_t mc_vertex_packed_size(const mc_vertex *node)
{
    return ((const packed_head *)(const void *)node->packed)->size;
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
        .terms = mc_big_arena_new(MOST_IN_MEMORY),
        .strings = mc_big_arena_new(MOST_IN_MEMORY),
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
    mc_big_arena_free(graph->terms);
    mc_big_arena_free(graph->strings);
    g_ptr_array_unref(graph->bases);
    mc_text_clear(&graph->text);
    g_array_unref(graph->scratch);
    g_free(graph->known);
    g_free(graph);
}

void mc_graph_let_go(const mc_graph *graph)
{
    mc_big_arena_let_go(graph->terms);
    mc_big_arena_let_go(graph->strings);
}

static uint64_t hash_place(const mc_record *record)
{
    return mc_hash_chain(mc_hash(mc_str_of(record->store->name)), mc_hash(record->container));
}

uint64_t mc_graph_identity(const mc_record *record)
{
    return mc_hash_chain(hash_place(record), mc_hash(record->key));
}

const mc_record *mc_graph_base(mc_graph *graph, const mc_record *record)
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
    size_t vector_size = mc_vector_size(record->vector);
    uint32_t *kept = mc_big_arena_take(graph->terms, count * sizeof *terms + vector_size);
    node->terms = memcpy(kept, terms, count * sizeof *terms);
    node->has_vector = vector_size && mc_vector_set((void *)(kept + count), record->vector);
}

void mc_graph_hash_names(const mc_graph *graph, mc_vertex *node, const mc_record *record)
{
    node->identity = mc_hash_chain(graph->base_hash, mc_hash(record->key));
    node->id = mc_name_hash(record->id);
    node->session = mc_name_hash(record->session);
}

mc_vertex *mc_graph_append(mc_graph *graph)
{
    if (graph->size == (size_t)graph->pages->len * MC_NODES_PER_PAGE)
        g_ptr_array_add(graph->pages,
                        mc_big_arena_take(graph->big_arena, MC_NODES_PER_PAGE * sizeof(mc_vertex)));
    return mc_graph_node(graph, graph->size++);
}

uint32_t mc_graph_add(mc_graph *graph, const mc_record *record)
{
    mc_vertex *node = mc_graph_append(graph);
    const mc_record *base = mc_graph_base(graph, record);

    *node = (mc_vertex){
        .base = base,
        .packed = pack(graph, record),
        .minute = mc_minute_of(mc_record_written(record)),
        .is_copy = record->state != MC_STATE_LIVE,
        .is_message = record->state == MC_STATE_LIVE && mc_record_is_message(record),
        .has_parents = record->derived_from.len > 0,
        .has_borrowed_time = record->has_borrowed_time,
        .corrected = mc_is_notice(record->text),
    };
    mc_graph_hash_names(graph, node, record);
    index_text(graph, node, record);
    return graph->size - 1;
}
