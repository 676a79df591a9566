/* A product keeps a text many times: in its history, its queue and each later checkpoint. A person
 * is shown it, and asked about it, once. */
#include "trace/tracer.h"

uint64_t mc_repeat_key(const mc_vertex *node)
{
    mc_record record = mc_vertex_record(node);
    uint64_t store = mc_hash(mc_str_of(record.store->name));
    return mc_hash_chain(mc_hash_chain(store, node->text), mc_hash(record.other_text));
}

static uint64_t key_of(const mc_trace_hit *hit)
{
    return mc_hash_chain(mc_repeat_key(hit->node), hit->confirmed);
}

/* The lower, the better it stands for the others. */
static int standing(const mc_trace_hit *hit)
{
    return 2 * hit->node->is_copy + !hit->node->present;
}

static mc_trace_hit *head_of(const mc_tracer *tracer, const mc_intmap *heads,
                             const mc_trace_hit *hit)
{
    uint64_t found = mc_intmap_get(heads, key_of(hit));
    return found ? tracer->reached->pdata[found - 1] : NULL;
}

static void drop(GPtrArray *leads, GHashTable *dropped)
{
    guint kept = 0;
    for (guint i = 0; i < leads->len; i++) {
        void *lead = leads->pdata[i];
        if (g_hash_table_contains(dropped, lead))
            continue;
        leads->pdata[i] = leads->pdata[kept];
        leads->pdata[kept++] = lead;
    }
    g_ptr_array_set_size(leads, (gint)kept);
}

void mc_tracer_fold_repeats(mc_tracer *tracer)
{
    g_auto(mc_intmap) heads = {0}; /* key_of() -> an index of `reached` + 1 */
    g_autoptr(GHashTable) parents = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) dropped = g_hash_table_new(NULL, NULL);
    mc_trace *trace = tracer->trace;

    for (guint i = 0; i < tracer->reached->len; i++) {
        const mc_trace_hit *hit = tracer->reached->pdata[i];
        if (!hit->lead)
            continue;
        const mc_trace_hit *head = head_of(tracer, &heads, hit);
        if (!head || standing(hit) < standing(head))
            mc_intmap_set(&heads, key_of(hit), (uint64_t)i + 1);
        if (hit->confirmed)
            g_hash_table_add(parents, hit->from);
    }
    for (guint i = 0; i < tracer->reached->len; i++) {
        mc_trace_hit *hit = tracer->reached->pdata[i];
        if (!hit->lead || !hit->node->is_copy)
            continue;
        mc_trace_hit *head = head_of(tracer, &heads, hit);
        if (!hit->confirmed) {
            if (head != hit || mc_intmap_get(&tracer->answered, mc_repeat_key(hit->node)))
                g_hash_table_add(dropped, hit->lead);
        } else if (head != hit && hit->link > MC_LINK_VERDICT &&
                   !g_hash_table_contains(parents, hit)) {
            hit->lead->repeats = head->lead;
            head->lead->copies++;
        }
    }
    drop(trace->leads, dropped);

    for (guint i = 0; i < trace->leads->len; i++) {
        mc_lead *lead = trace->leads->pdata[i];
        if (lead->from && lead->from->repeats)
            lead->from = lead->from->repeats;
    }
    for (guint i = 0; i < trace->sessions->len; i++) {
        mc_session *session = trace->sessions->pdata[i];
        if (session->lead && session->lead->repeats)
            session->lead = session->lead->repeats;
    }
}
