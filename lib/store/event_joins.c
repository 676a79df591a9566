/* Telemetry tells of one turn in pieces, which a collector may write to several files. */
#include "store/event_joins.h"
#include "base/intmap.h"

static mc_event *event_at(mc_events *events, guint index)
{
    return &g_array_index(events->list, mc_event, index);
}

void mc_events_join_traces(mc_events *events)
{
    g_autoptr(GHashTable) named = mc_str_table_new(NULL); /* a trace -> an event with a session */

    for (guint i = 0; i < events->list->len; i++) {
        mc_event *event = event_at(events, i);
        if (event->trace.len && event->session.len && !mc_str_equal(event->trace, event->session))
            g_hash_table_insert(named, mc_str_key(event->trace), event);
    }
    for (guint i = 0; i < events->list->len; i++) {
        mc_event *event = event_at(events, i);
        const mc_event *other = event->trace.len && mc_str_equal(event->trace, event->session)
                                    ? g_hash_table_lookup(named, &event->trace)
                                    : NULL;
        if (other)
            event->session = other->session;
    }
}

static uint64_t tool_key(const mc_event *event)
{
    return mc_hash_chain(mc_hash(event->session), mc_hash(event->tool));
}

/* Some models number their calls afresh in each answer, so an id holds only within its trace. */
static uint64_t call_key(const mc_event *event)
{
    return mc_hash_chain(mc_hash_chain(tool_key(event), mc_hash(event->trace)),
                         mc_hash(event->call));
}

/* Arguments are not always captured, and an id not always given. */
static bool may_be_same(const mc_event *a, const mc_event *b)
{
    return (!a->call.len || !b->call.len || mc_str_equal(a->call, b->call)) &&
           (!a->args.len || !b->args.len || mc_str_equal(a->args, b->args) ||
            (a->call.len && b->call.len && a->requested != b->requested));
}

static void absorb(mc_event *kept, mc_event *request)
{
    kept->args = kept->args.len ? kept->args : request->args;
    kept->call = kept->call.len ? kept->call : request->call;
    request->kind = MC_EVENT_OTHER;
}

static void join_by_id(mc_events *events, bool *answered)
{
    g_auto(mc_intmap) calls = {0}; /* call_key() -> an index + 1 */

    for (int requested = 0; requested < 2; requested++) {
        for (guint i = 0; i < events->list->len; i++) {
            mc_event *event = event_at(events, i);
            if (event->kind != MC_EVENT_ACTION || !event->call.len || event->requested != requested)
                continue;
            guint known = (guint)mc_intmap_get(&calls, call_key(event));
            if (requested && known && may_be_same(event_at(events, known - 1), event)) {
                absorb(event_at(events, known - 1), event);
                answered[known - 1] = true;
            } else {
                mc_intmap_set(&calls, call_key(event), (uint64_t)i + 1);
            }
        }
    }
}

/* Failing ids, a request is answered by the next run of its tool in the same trace. */
static void join_by_order(mc_events *events, bool *answered)
{
    enum { REACH = 64 };

    for (guint i = 0; i < events->list->len; i++) {
        mc_event *request = event_at(events, i);
        for (guint j = i + 1; request->requested && request->kind == MC_EVENT_ACTION &&
                              j < MIN(events->list->len, i + REACH);
             j++) {
            mc_event *run = event_at(events, j);
            if (run->kind != MC_EVENT_ACTION || run->requested || answered[j] ||
                tool_key(run) != tool_key(request) || !mc_str_equal(run->trace, request->trace) ||
                !may_be_same(run, request))
                continue;
            absorb(run, request);
            answered[j] = true;
        }
    }
}

void mc_events_join_calls(mc_events *events)
{
    g_autofree bool *answered = g_new0(bool, events->list->len + 1);
    guint kept = 0;

    join_by_id(events, answered);
    join_by_order(events, answered);
    for (guint i = 0; i < events->list->len; i++)
        if (!event_at(events, i)->requested || event_at(events, i)->kind == MC_EVENT_ACTION)
            *event_at(events, kept++) = *event_at(events, i);
    g_array_set_size(events->list, kept);
}
