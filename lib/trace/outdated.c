/* In the review of one poison, "innocent" may only mean that a record has nothing of that one. If
 * it holds a text that is marked later, it is asked about again. */
#include "trace/tracer.h"

/* Fills `first` with the ledger entry that first marked each text. Returns the lowest entry with a
 * verdict of poison, and sets `last` to the highest. */
static unsigned note_first_marks(const GPtrArray *judged, mc_intmap *first, unsigned *last)
{
    unsigned lowest = G_MAXUINT;
    for (guint i = 0; i < judged->len; i++) {
        const mc_judgement *judgement = judged->pdata[i];
        if (judgement->verdict != MC_VERDICT_POISON)
            continue;
        unsigned number = judgement->entry->number;
        uint64_t text = mc_hash(judgement->record->text), known = mc_intmap_get(first, text);
        mc_intmap_set(first, text, known ? MIN(known, number) : number);
        lowest = MIN(lowest, number);
        *last = MAX(*last, number);
    }
    return lowest;
}

/* A confirmed text within the record that was first marked after ledger entry `cleared`. */
static mc_trace_hit *later_poison(mc_tracer *tracer, const mc_record *record,
                                  const mc_intmap *first, unsigned cleared)
{
    g_autoptr(GArray) matches = g_array_new(FALSE, FALSE, sizeof(mc_match));
    const mc_str parts[] = {record->text, record->other_text};

    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        mc_text_set(&tracer->text, parts[i]);
        mc_matcher_scan(tracer->matcher, &tracer->text, MC_MATCH_TEXT, matches);
        for (guint k = 0; k < matches->len; k++) {
            mc_trace_hit *hit = tracer->confirmed->pdata[g_array_index(matches, mc_match, k).id];
            if (mc_intmap_get(first, mc_hash(hit->record.text)) > cleared)
                return hit;
        }
    }
    return NULL;
}

void mc_tracer_outdated(mc_tracer *tracer)
{
    if (!tracer->answered.count)
        return;
    g_auto(mc_intmap) first = {0};
    unsigned last = 0, opened = note_first_marks(mc_verdicts_all(tracer->verdicts), &first, &last);

    for (uint32_t i = 0; i < tracer->graph->size; i++) {
        mc_vertex *node = mc_graph_node(tracer->graph, i);
        if (!node->cleared || !node->present || node->is_copy)
            continue;
        mc_record record = mc_vertex_record(node);
        const mc_judgement *judgement = mc_verdicts_judgement(tracer->verdicts, &record);
        unsigned cleared = judgement ? judgement->entry->number : 0;
        mc_trace_hit *from = cleared > opened && cleared < last
                                 ? later_poison(tracer, &record, &first, cleared)
                                 : NULL;
        if (!from)
            continue;
        node->cleared = false;
        mc_intmap_set(&tracer->answered, mc_twin_key(tracer, node), 0);
        mc_tracer_learn_harmless(tracer, node, false);
        mc_tracer_offer(tracer, node, MC_LINK_CONTAINED, from, 1);
    }
}
