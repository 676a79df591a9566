/* A product keeps a text many times: in its history, its queue and each later checkpoint. A person
 * is shown it, and asked about it, once. */
#include "trace/search.h"

uint64_t mc_repeat_key(const mc_vertex *node)
{
    mc_record record = mc_vertex_record(node);
    uint64_t store = mc_hash(mc_str_of(record.store->name));
    return mc_hash_chain(mc_hash_chain(store, node->text), mc_hash(record.other_text));
}

static uint64_t key_of(const mc_reach *reach)
{
    return mc_hash_chain(mc_repeat_key(reach->node), reach->confirmed);
}

/* The lower, the better it stands for the others. */
static int standing(const mc_reach *reach)
{
    return 2 * reach->node->is_copy + !reach->node->present;
}

static mc_reach *head_of(const mc_search *search, const mc_intmap *heads, const mc_reach *reach)
{
    uint64_t found = mc_intmap_get(heads, key_of(reach));
    return found ? search->reached->pdata[found - 1] : NULL;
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

void mc_search_fold_repeats(mc_search *search)
{
    g_auto(mc_intmap) heads = {0}; /* key_of() -> an index of `reached` + 1 */
    g_autoptr(GHashTable) parents = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) dropped = g_hash_table_new(NULL, NULL);
    mc_trace *trace = search->trace;

    for (guint i = 0; i < search->reached->len; i++) {
        const mc_reach *reach = search->reached->pdata[i];
        if (!reach->lead)
            continue;
        const mc_reach *head = head_of(search, &heads, reach);
        if (!head || standing(reach) < standing(head))
            mc_intmap_set(&heads, key_of(reach), (uint64_t)i + 1);
        if (reach->confirmed)
            g_hash_table_add(parents, reach->from);
    }
    for (guint i = 0; i < search->reached->len; i++) {
        mc_reach *reach = search->reached->pdata[i];
        if (!reach->lead || !reach->node->is_copy)
            continue;
        mc_reach *head = head_of(search, &heads, reach);
        if (!reach->confirmed) {
            if (head != reach || mc_intmap_get(&search->answered, mc_repeat_key(reach->node)))
                g_hash_table_add(dropped, reach->lead);
        } else if (head != reach && reach->link > MC_LINK_VERDICT &&
                   !g_hash_table_contains(parents, reach)) {
            reach->lead->repeats = head->lead;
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
