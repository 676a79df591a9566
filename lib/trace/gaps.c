/* What the logs cannot say. */
#include "analyze/rule.h"
#include "trace/tracer.h"

enum { PERIODS_SHOWN = 10 };
#define LEAST_PERIOD MC_DAY

static int compare_times(gconstpointer a, gconstpointer b)
{
    mc_time x = *(const mc_time *)a, y = *(const mc_time *)b;
    return MC_ORDER(x, y);
}

static void find_silences(mc_tracer *tracer)
{
    const mc_events *events = tracer->graph->events;
    const mc_lead *earliest = tracer->trace->earliest;
    g_autoptr(GArray) times = g_array_new(FALSE, FALSE, sizeof(mc_time));
    size_t periods = 0;

    for (guint i = 0; i < events->list->len; i++)
        if (mc_events_at(events, i)->time != MC_TIME_NONE)
            g_array_append_vals(times, &mc_events_at(events, i)->time, 1);
    g_array_append_vals(times, &tracer->options->now, 1);
    g_array_sort(times, compare_times);

    mc_time last = earliest ? earliest->since : g_array_index(times, mc_time, 0);
    for (guint i = 0; i < times->len; i++) {
        mc_time time = g_array_index(times, mc_time, i);
        /* However soon logs begin after the poison, what came before them is unknown. */
        if (time - last > (i == 0 ? 0 : LEAST_PERIOD) && periods++ < PERIODS_SHOWN)
            mc_tracer_blind_spot(tracer, "period", "Logs hold nothing from %s to %s.",
                                 MC_TIME_TEXT(last), MC_TIME_TEXT(time));
        last = MAX(last, time);
    }
    if (periods > PERIODS_SHOWN)
        mc_tracer_blind_spot(tracer, "period", "Logs hold nothing for %zu more periods of a day.",
                             periods - PERIODS_SHOWN);
}

static void find_unlogged(mc_tracer *tracer)
{
    enum { READ = 1, RESOLVED = 2 };
    const mc_events *events = tracer->graph->events;
    g_autoptr(GHashTable) logged = g_hash_table_new(g_str_hash, g_str_equal);
    g_auto(mc_intmap) ids = {0};
    size_t resolved = 0;

    for (guint i = 0; i < events->list->len; i++) {
        const mc_event *event = mc_events_at(events, i);
        mc_str rest = event->kind == MC_EVENT_READ ? event->ids : MC_STR_NONE;
        for (mc_str id; rest.len && mc_str_next(&rest, '\n', &id);)
            mc_intmap_set(&ids, mc_name_hash(id), READ);
        g_hash_table_add(logged, event->store->name);
    }
    for (uint32_t i = 0; ids.count && i < tracer->graph->size; i++) {
        const mc_vertex *node = mc_graph_node(tracer->graph, i);
        uint64_t state = mc_intmap_get(&ids, node->id);
        if (!state)
            continue;
        resolved += state == READ;
        mc_intmap_set(&ids, node->id, RESOLVED);
        g_hash_table_add(logged, node->base->store->name);
    }
    /* A transcript shows a read by the text, and names no id. */
    for (guint i = 0; i < tracer->confirmed->len; i++) {
        const mc_trace_hit *hit = tracer->confirmed->pdata[i];
        if (hit->was_read)
            g_hash_table_add(logged, hit->record.store->name);
    }
    for (guint i = 0; i < tracer->confirmed->len; i++) {
        const mc_trace_hit *hit = tracer->confirmed->pdata[i];
        if (!hit->is_text && g_hash_table_add(logged, hit->record.store->name))
            mc_tracer_blind_spot(tracer, "store",
                                 "%s has held poison, and no log shows any read of that store.",
                                 hit->record.store->name);
    }
    if (resolved < ids.count)
        mc_tracer_blind_spot(tracer, "unresolved-ids",
                             "%zu of the %zu ids that were read are in no store or snapshot.",
                             ids.count - resolved, ids.count);
}

void mc_tracer_log_gaps(mc_tracer *tracer)
{
    if (tracer->graph->events->list->len == 0) {
        mc_tracer_blind_spot(tracer, "no-logs",
                             "No log is registered, so who read the poison is unknown.");
        return;
    }
    find_silences(tracer);
    find_unlogged(tracer);
}
