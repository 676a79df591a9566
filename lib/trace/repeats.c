/* A product keeps a text many times: in its history, its queue and each later checkpoint. A person
 * is shown it, and asked about it, once. */
#include "trace/tracer.h"

/* Equal for the nodes of one store that say the same. */
static uint64_t repeat_key(const mc_vertex *node)
{
    mc_record record = mc_vertex_record(node);
    uint64_t store = mc_hash(mc_str_of(record.store->name));
    return mc_hash_chain(mc_hash_chain(store, node->text), mc_hash(record.other_text));
}

/* A short text is poison only with its tenant and owner, as in certain.c. */
uint64_t mc_twin_key(mc_tracer *tracer, const mc_vertex *node)
{
    mc_record record = mc_vertex_record(node);
    mc_text_set(&tracer->text, record.text);
    uint64_t key = mc_hash_chain(mc_hash(tracer->text.folded), mc_hash(record.other_text));
    if (mc_text_is_distinctive(&tracer->text))
        return key;
    return mc_hash_chain(mc_hash_chain(key, mc_hash(record.tenant)), mc_hash(record.owner));
}

/* The lower, the better it stands for the others. */
static int standing(const mc_trace_hit *hit)
{
    return 2 * hit->node->is_copy + !hit->node->present;
}

static mc_trace_hit *head_of(const mc_tracer *tracer, const mc_intmap *heads, uint64_t key)
{
    uint64_t found = mc_intmap_get(heads, key);
    return found ? tracer->reached->pdata[found - 1] : NULL;
}

static void bid_for_head(const mc_tracer *tracer, mc_intmap *heads, uint64_t key, guint index)
{
    const mc_trace_hit *head = head_of(tracer, heads, key), *hit = tracer->reached->pdata[index];
    if (!head || standing(hit) < standing(head) ||
        (!hit->confirmed && standing(hit) == standing(head) && hit->score > head->score))
        mc_intmap_set(heads, key, (uint64_t)index + 1);
}

static void fold_confirmed(mc_tracer *tracer)
{
    g_auto(mc_intmap) heads = {0}; /* repeat_key() -> an index of `reached` + 1 */
    g_autoptr(GHashTable) parents = g_hash_table_new(NULL, NULL);

    for (guint i = 0; i < tracer->reached->len; i++) {
        const mc_trace_hit *hit = tracer->reached->pdata[i];
        if (!hit->lead || !hit->confirmed)
            continue;
        bid_for_head(tracer, &heads, repeat_key(hit->node), i);
        g_hash_table_add(parents, hit->from);
    }
    for (guint i = 0; i < tracer->reached->len; i++) {
        mc_trace_hit *hit = tracer->reached->pdata[i];
        if (!hit->lead || !hit->confirmed || !hit->node->is_copy)
            continue;
        mc_trace_hit *head = head_of(tracer, &heads, repeat_key(hit->node));
        if (head != hit && hit->link > MC_LINK_VERDICT && !g_hash_table_contains(parents, hit)) {
            hit->lead->repeats = head->lead;
            head->lead->copies++;
        }
    }
}

static bool has_text(const mc_record *record)
{
    return mc_str_trim(record->text).len || mc_str_trim(record->other_text).len;
}

/* The twin that stands for the others takes the place, and the score, of the best of them. */
static void fold_twins(mc_tracer *tracer)
{
    g_auto(mc_intmap) heads = {0};  /* mc_twin_key() -> an index of `reached` + 1 */
    g_auto(mc_intmap) keys = {0};   /* a lead that needs a verdict -> its mc_twin_key() */
    g_auto(mc_intmap) placed = {0}; /* of those keys */
    GPtrArray *leads = tracer->trace->leads;

    for (guint i = 0; i < tracer->reached->len; i++) {
        mc_trace_hit *hit = tracer->reached->pdata[i];
        if (!hit->lead || hit->confirmed)
            continue;
        uint64_t key = mc_twin_key(tracer, hit->node);
        if (!key || !has_text(&hit->record) || mc_intmap_get(&tracer->answered, key)) {
            hit->lead = NULL;
            continue;
        }
        mc_intmap_set(&keys, (uintptr_t)hit->lead, key);
        bid_for_head(tracer, &heads, key, i);
    }

    gsize count;
    g_autofree void **all = g_ptr_array_steal(leads, &count);
    for (gsize i = 0; i < count; i++) {
        mc_lead *lead = all[i];
        uint64_t key = mc_intmap_get(&keys, (uintptr_t)lead);
        if (lead->confirmed) {
            g_ptr_array_add(leads, lead);
            continue;
        }
        if (!key) {
            mc_lead_free(lead);
            continue;
        }
        mc_lead *head = head_of(tracer, &heads, key)->lead;
        if (mc_intmap_add(&placed, key, 1) == 1) {
            head->score = lead->score;
            g_ptr_array_add(leads, head);
        }
        if (lead == head)
            continue;
        if (!head->twins)
            head->twins = g_ptr_array_new_with_free_func(mc_lead_free);
        g_ptr_array_add(head->twins, lead);
        /* A waiver must not cover a text that a link leads to. */
        if (head->link == MC_LINK_SWEEP && lead->link != MC_LINK_SWEEP) {
            head->link = lead->link;
            head->from = lead->from;
            g_clear_pointer(&head->shared, g_free);
        }
        head->links |= lead->links;
    }
}

void mc_tracer_fold_repeats(mc_tracer *tracer)
{
    mc_trace *trace = tracer->trace;

    fold_confirmed(tracer);
    fold_twins(tracer);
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
