/* Links by where, when and from what a record was written. */
#include "analyze/origin.h"
#include "analyze/rule.h"
#include "trace/search.h"

/* One id may name a conversation that runs for months. */
#define SESSION_REACH MC_HOUR

typedef struct {
    mc_search *search;
    mc_intmap sessions; /* mc_name_hash() -> an index of `lists` + 1 */
    GPtrArray *lists;   /* of GPtrArray of mc_reach */
    mc_intmap parents;  /* a declared parent's id -> an index of `confirmed` + 1 */
    mc_intmap written;  /* the ids that logs show being written in a session of interest */
    size_t passed_over;
} ties;

static void learn(ties *t, guint index)
{
    mc_reach *reach = t->search->confirmed->pdata[index];
    mc_str parents = reach->record.derived_from;
    uint32_t session = mc_name_hash(reach->session);

    /* Where one parent is poison, that accounts for the child. */
    if (!reach->from || reach->marked)
        for (mc_str id; parents.len && mc_str_next(&parents, '\n', &id);)
            mc_intmap_set(&t->parents, mc_name_hash(id), (uint64_t)index + 1);
    if (!session)
        return;
    if (!mc_intmap_get(&t->sessions, session)) {
        g_ptr_array_add(t->lists, g_ptr_array_new());
        mc_intmap_set(&t->sessions, session, t->lists->len);
    }
    g_ptr_array_add(t->lists->pdata[mc_intmap_get(&t->sessions, session) - 1], reach);
}

static void learn_writes(ties *t)
{
    const mc_events *events = t->search->graph->events;

    for (guint i = 0; i < events->list->len; i++) {
        const mc_event *event = mc_events_at(events, i);
        mc_str ids = event->kind == MC_EVENT_WRITE ? event->ids : MC_STR_NONE;
        if (!ids.len || !mc_intmap_get(&t->sessions, mc_name_hash(event->session)))
            continue;
        for (mc_str id; mc_str_next(&ids, '\n', &id);)
            mc_intmap_set(&t->written, mc_name_hash(id), 1);
    }
}

/* What a user or an administrator says is seldom the poison's doing. */
static float suspicion(const mc_reach *reach)
{
    static const float by_origin[] = {1, 0.7f, 0.8f, 0.4f, 0.2f};
    return by_origin[mc_origin_of(&reach->record)];
}

static void offer_session(ties *t, mc_vertex *node)
{
    mc_reach *own = mc_search_reach(t->search, node);
    uint64_t found = mc_intmap_get(&t->sessions, mc_name_hash(own->session));
    const GPtrArray *list = found ? t->lists->pdata[found - 1] : NULL;

    for (guint i = 0; list && i < list->len; i++) {
        mc_reach *from = list->pdata[i];
        bool dated = own->since != MC_TIME_NONE && from->since != MC_TIME_NONE;
        if (from != own && (!dated || ABS(own->since - from->since) <= SESSION_REACH)) {
            mc_search_offer(t->search, node, MC_LINK_SESSION, from, 0.4f * suspicion(own));
            return;
        }
    }
    t->passed_over += list && list->len > 0 && !own->confirmed && !node->cleared;
}

static void offer_after_read(mc_search *search, mc_vertex *node)
{
    mc_reach *own = mc_search_reach(search, node);
    const mc_exposure *exposure = g_hash_table_lookup(search->exposed, &own->session);

    if (exposure && own->since >= exposure->time)
        mc_search_offer(search, node, MC_LINK_AFTER_READ, exposure->reach, 0.3f * suspicion(own));
}

/* A poisoned record that was rewritten may be poisoned still. */
static void offer_next_version(mc_search *search, mc_reach *reach)
{
    const mc_life *life = reach->node->life;
    if (life && life->next != MC_NO_NODE)
        mc_search_offer(search, mc_graph_node(search->graph, life->next), MC_LINK_VERSION, reach,
                        0.6f);
}

void mc_search_circumstances(mc_search *search)
{
    g_autoptr(GPtrArray) lists = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    ties t = {.search = search, .lists = lists};
    GHashTableIter iter;
    void *session;

    for (guint i = 0; i < search->confirmed->len; i++) {
        learn(&t, i);
        offer_next_version(search, search->confirmed->pdata[i]);
    }
    /* Exposed sessions are of interest too, if only for what they wrote after the read. */
    g_ptr_array_add(lists, g_ptr_array_new());
    guint empty = lists->len;
    for (g_hash_table_iter_init(&iter, search->exposed);
         g_hash_table_iter_next(&iter, &session, NULL);)
        if (!mc_intmap_get(&t.sessions, mc_name_hash(*(mc_str *)session)))
            mc_intmap_set(&t.sessions, mc_name_hash(*(mc_str *)session), empty);
    learn_writes(&t);

    for (uint32_t i = 0; i < search->graph->size; i++) {
        mc_vertex *node = mc_graph_node(search->graph, i);
        uint64_t child = mc_intmap_get(&t.parents, node->id);
        if (node->is_copy)
            continue;
        if (child)
            mc_search_offer(search, node, MC_LINK_PARENT, search->confirmed->pdata[child - 1],
                            0.5f);
        if (mc_intmap_get(&t.sessions, node->session) || mc_intmap_get(&t.written, node->id)) {
            offer_session(&t, node);
            offer_after_read(search, node);
        }
    }
    if (t.passed_over)
        mc_search_blind_spot(search, "limit",
                             "%zu records were written in a session that wrote poison, but more "
                             "than an hour from it, and are not listed for that.",
                             t.passed_over);
    mc_intmap_clear(&t.sessions);
    mc_intmap_clear(&t.parents);
    mc_intmap_clear(&t.written);
}
