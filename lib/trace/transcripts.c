/* The events that transcripts show. A message that a repair or its product has since cut out or
 * blanked still proves what it did, and goes back to its place in the conversation. */
#include "store/message.h"
#include "trace/graph.h"

typedef struct {
    uint32_t node;
    uint32_t place; /* the present node that it is, or goes before */
    int64_t position;
} message;

/* Only among messages of one time does their place matter. */
static uint64_t turn_of(const mc_record *record)
{
    uint64_t place = mc_hash_chain(mc_hash(mc_str_of(record->store->name)), mc_hash(record->file));
    return mc_hash_chain(mc_hash_chain(place, mc_hash(record->session)), (uint64_t)record->created);
}

/* What followed a message that was cut out has moved up to its position, but no further. */
static uint32_t first_from(const GArray *turn, int64_t position)
{
    guint low = 0, high = turn ? turn->len : 0;

    while (low < high) {
        guint middle = low + (high - low) / 2;
        if (g_array_index(turn, message, middle).position < position)
            low = middle + 1;
        else
            high = middle;
    }
    return turn && low < turn->len ? g_array_index(turn, message, low).node : MC_NO_NODE;
}

static int compare_messages(gconstpointer a, gconstpointer b)
{
    const message *x = a, *y = b;
    return MC_ORDER(x->place, y->place)
               ?: (x->node == x->place) - (y->node == y->place)
               ?: MC_ORDER(x->position, y->position)
               ?: MC_ORDER(x->node, y->node);
}

/* A store's present nodes come before its others. */
static GArray *list_messages(const mc_graph *graph)
{
    GArray *messages = g_array_new(FALSE, FALSE, sizeof(message));
    g_autoptr(GHashTable) turns =
        g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, (GDestroyNotify)g_array_unref);
    g_auto(mc_intmap) present = {0}; /* an identity -> its node + 1 */

    for (uint32_t i = 0; i < graph->size; i++) {
        const mc_vertex *node = mc_graph_next(graph, i);
        if (!node->is_message)
            continue;
        mc_record record = mc_vertex_record(node);
        uint64_t key = turn_of(&record), same = mc_intmap_get(&present, node->identity);
        GArray *turn = g_hash_table_lookup(turns, &key);
        message own = {i, i, record.position};
        if (node->present) {
            if (!turn)
                g_hash_table_insert(turns, g_memdup2(&key, sizeof key),
                                    turn = g_array_new(FALSE, FALSE, sizeof(message)));
            g_array_append_val(turn, own);
            mc_intmap_set(&present, node->identity, (uint64_t)i + 1);
        } else {
            own.place = same ? (uint32_t)same - 1 : first_from(turn, record.position);
        }
        g_array_append_val(messages, own);
    }
    g_array_sort(messages, compare_messages);
    return messages;
}

static uint64_t call_hash(const mc_event *event)
{
    uint64_t hash = mc_hash_chain(mc_hash(event->session), mc_hash(event->tool));
    return mc_hash_chain(hash, mc_hash(event->call.len ? event->call : event->args));
}

/* The versions of a message, and those that backups hold under other keys, make each call once. */
static void drop_retold_calls(const mc_graph *graph, guint first)
{
    GArray *list = graph->events->list;
    g_auto(mc_intmap) now = {0};
    g_auto(mc_intmap) makers = {0}; /* a call of a record -> the first node that has it, + 1 */
    guint kept = first;

    for (guint i = first; i < list->len; i++) {
        const mc_event *event = mc_events_at(graph->events, i);
        if (event->kind == MC_EVENT_ACTION && mc_graph_node(graph, event->message - 1)->present)
            mc_intmap_set(&now, mc_hash_chain(call_hash(event), (uint64_t)event->time),
                          mc_graph_node(graph, event->message - 1)->identity | 1);
    }
    for (guint i = first; i < list->len; i++) {
        mc_event event = *mc_events_at(graph->events, i);
        const mc_vertex *node = mc_graph_node(graph, event.message - 1);
        if (event.kind == MC_EVENT_ACTION) {
            uint64_t key = mc_hash_chain(call_hash(&event), node->identity);
            uint64_t maker = mc_intmap_get(&makers, key);
            uint64_t holder =
                mc_intmap_get(&now, mc_hash_chain(call_hash(&event), (uint64_t)event.time));
            if ((maker && maker != event.message) ||
                (!node->present && holder && holder != (node->identity | 1)))
                continue;
            mc_intmap_set(&makers, key, event.message);
        }
        event.order = kept;
        g_array_index(list, mc_event, kept++) = event;
    }
    g_array_set_size(list, kept);
}

void mc_graph_read_transcripts(mc_graph *graph)
{
    g_autoptr(GArray) messages = list_messages(graph);
    GArray *list = graph->events->list;
    guint first = list->len;

    for (guint i = 0; i < messages->len; i++) {
        uint32_t index = g_array_index(messages, message, i).node;
        mc_record record = mc_vertex_record(mc_graph_node(graph, index));
        guint added = list->len;
        if (!mc_is_notice(record.text))
            mc_events_add_message(graph->events, &record);
        for (; added < list->len; added++)
            g_array_index(list, mc_event, added).message = index + 1;
    }
    drop_retold_calls(graph, first);
}
