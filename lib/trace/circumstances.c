/* Links by where, when and from what a record was written. */
#include "analyze/rule.h"
#include "store/provenance.h"
#include "trace/tracer.h"

/* One id may name a conversation that runs for months. */
#define SESSION_REACH MC_HOUR
#define UNDATED (INT64_MIN / 2)
#define ANY_TIME (INT64_MAX / 2)
enum { MOST_TRIED = 64 };

/* A session's time is cut into stretches of SESSION_REACH. */
typedef struct {
    uint64_t session;
    int64_t number;
} stretch;

static int64_t stretch_of(mc_time time)
{
    return time == MC_TIME_NONE ? UNDATED : time / SESSION_REACH;
}

static stretch stretch_in(mc_str session, int64_t number)
{
    return (stretch){mc_hash(mc_str_trim(session)), number};
}

/* Among millions of names some share their mc_name_hash(), so that only picks out candidates. */
typedef struct {
    mc_tracer *tracer;
    mc_intmap sessions;  /* those that wrote or read poison */
    GHashTable *writers; /* a stretch -> GPtrArray of the mc_trace_hit confirmed in it */
    mc_intmap parents;   /* a declared parent's id -> an index of `confirmed` + 1 */
    mc_intmap written;   /* the ids that logs show being written in a session of interest */
    size_t passed_over;
} ties;

static void learn(ties *t, guint index)
{
    mc_trace_hit *hit = t->tracer->confirmed->pdata[index];
    mc_str parents = hit->record.derived_from;
    uint32_t session = mc_name_hash(hit->session);

    /* Where one parent is poison, that accounts for the child. */
    if (!hit->from || hit->marked)
        for (mc_str id; parents.len && mc_str_next(&parents, '\n', &id);)
            mc_intmap_set(&t->parents, mc_name_hash(id), (uint64_t)index + 1);
    if (!session)
        return;
    mc_intmap_set(&t->sessions, session, 1);
    const int64_t stretches[] = {stretch_of(hit->span.since), ANY_TIME};
    for (size_t i = 0; i < G_N_ELEMENTS(stretches); i++) {
        stretch key = stretch_in(hit->session, stretches[i]);
        mc_str_lists_add(t->writers, (mc_str){(char *)&key, sizeof key}, hit);
    }
}

static void learn_writes(ties *t)
{
    const mc_events *events = t->tracer->graph->events;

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
static float suspicion(const mc_trace_hit *hit)
{
    static const float by_origin[] = {1, 0.7f, 0.8f, 0.4f, 0.2f};
    return by_origin[mc_provenance_of(&hit->record)];
}

static const GPtrArray *written_in(const ties *t, mc_str session, int64_t number)
{
    stretch key = stretch_in(session, number);
    return g_hash_table_lookup(t->writers, &(mc_str){(char *)&key, sizeof key});
}

static mc_trace_hit *find_companion(const ties *t, const mc_trace_hit *own, int64_t number)
{
    const GPtrArray *list = written_in(t, own->session, number);

    for (guint i = 0; list && i < MIN(list->len, MOST_TRIED); i++) {
        mc_trace_hit *from = list->pdata[i];
        bool dated = own->span.since != MC_TIME_NONE && from->span.since != MC_TIME_NONE;
        if (from != own && (!dated || ABS(own->span.since - from->span.since) <= SESSION_REACH))
            return from;
    }
    return NULL;
}

static void offer_session(ties *t, mc_vertex *node)
{
    mc_trace_hit *own = mc_tracer_hit(t->tracer, node), *from = NULL;
    int64_t at = own->span.since == MC_TIME_NONE ? ANY_TIME : stretch_of(own->span.since);
    const int64_t stretches[] = {at, at - 1, at + 1, UNDATED};

    if (!written_in(t, own->session, ANY_TIME))
        return;
    for (size_t i = 0; !from && i < G_N_ELEMENTS(stretches); i++)
        from = find_companion(t, own, stretches[i]);
    if (from)
        mc_tracer_offer(t->tracer, node, MC_LINK_SESSION, from, 0.4f * suspicion(own));
    else
        t->passed_over += !own->confirmed && !node->cleared;
}

static void offer_after_read(mc_tracer *tracer, mc_vertex *node)
{
    mc_trace_hit *own = mc_tracer_hit(tracer, node);
    const mc_exposure *exposure = g_hash_table_lookup(tracer->exposed, &own->session);

    if (exposure && own->span.since >= exposure->time)
        mc_tracer_offer(tracer, node, MC_LINK_AFTER_READ, exposure->hit, 0.3f * suspicion(own));
}

static void offer_parent(mc_tracer *tracer, mc_vertex *node, mc_trace_hit *child)
{
    if (mc_record_names_parent(&child->record, mc_vertex_record(node).id))
        mc_tracer_offer(tracer, node, MC_LINK_PARENT, child, 0.5f);
}

/* A poisoned record that was rewritten may be poisoned still. */
static void offer_next_version(mc_tracer *tracer, mc_trace_hit *hit)
{
    const mc_life *life = hit->node->life;
    if (life && life->next != MC_NO_NODE)
        mc_tracer_offer(tracer, mc_graph_node(tracer->graph, life->next), MC_LINK_VERSION, hit,
                        0.6f);
}

void mc_tracer_circumstances(mc_tracer *tracer)
{
    g_autoptr(GHashTable) writers = mc_str_lists_new();
    ties t = {.tracer = tracer, .writers = writers};
    GHashTableIter iter;
    void *session;

    for (guint i = 0; i < tracer->confirmed->len; i++) {
        learn(&t, i);
        offer_next_version(tracer, tracer->confirmed->pdata[i]);
    }
    /* Exposed sessions are of interest too, if only for what they wrote after the read. */
    for (g_hash_table_iter_init(&iter, tracer->exposed);
         g_hash_table_iter_next(&iter, &session, NULL);)
        mc_intmap_set(&t.sessions, mc_name_hash(*(mc_str *)session), 1);
    learn_writes(&t);

    for (uint32_t i = 0; i < tracer->graph->size; i++) {
        mc_vertex *node = mc_graph_node(tracer->graph, i);
        uint64_t child = mc_intmap_get(&t.parents, node->id);
        if (node->is_copy)
            continue;
        if (child)
            offer_parent(tracer, node, tracer->confirmed->pdata[child - 1]);
        if (mc_intmap_get(&t.sessions, node->session) || mc_intmap_get(&t.written, node->id)) {
            offer_session(&t, node);
            offer_after_read(tracer, node);
        }
    }
    if (t.passed_over)
        mc_tracer_blind_spot(tracer, "limit",
                             "%zu records were written in a session that wrote poison, but more "
                             "than an hour from it, and are not listed for that.",
                             t.passed_over);
    mc_intmap_clear(&t.sessions);
    mc_intmap_clear(&t.parents);
    mc_intmap_clear(&t.written);
}
