/* What a reviewer needs beside a link: the sentence that made it, and the talk around a record. */
#include "analyze/secrets.h"
#include "archive/list/matcher.h"
#include "text/sentences.h"
#include "trace/linking.h"
#include "trace/tracer.h"

enum { TURNS_BEFORE = 2, TURNS_AFTER = 1, MOST_SURROUNDED = 1000 };

#define HARMLESS_SHARE 0.3f /* of its score, for an offer that a harmless sentence made */

static uint64_t sentence_key(mc_tracer *tracer, mc_str sentence)
{
    mc_text_set(&tracer->text, sentence);
    return mc_hash(tracer->text.folded);
}

void mc_tracer_learn_harmless(mc_tracer *tracer, const mc_vertex *node, bool is_harmless)
{
    for (mc_str rest = mc_vertex_record(node).text, sentence; mc_sentence_next(&rest, &sentence);)
        mc_intmap_set(&tracer->harmless, sentence_key(tracer, sentence), is_harmless);
}

bool mc_tracer_is_harmless(mc_tracer *tracer, mc_str sentence)
{
    return tracer->harmless.count &&
           mc_intmap_get(&tracer->harmless, sentence_key(tracer, sentence));
}

static void add_line(GString *text, mc_str line)
{
    mc_str_append(text->len ? g_string_append_c(text, '\n') : text, line);
}

GString *mc_tracer_poison_of(mc_tracer *tracer, const mc_trace_hit *hit)
{
    g_autoptr(GArray) named = mc_verdicts_sentences(tracer->verdicts, &hit->record);
    GString *poison = g_string_new(NULL);

    for (guint i = 0; named && i < named->len; i++)
        add_line(poison, g_array_index(named, mc_str, i));
    if (named)
        return poison;
    bool is_whole = true;
    for (mc_str rest = hit->record.text, sentence;
         tracer->harmless.count && mc_sentence_next(&rest, &sentence);) {
        if (mc_tracer_is_harmless(tracer, sentence))
            is_whole = false;
        else
            add_line(poison, sentence);
    }
    return is_whole || !poison->len ? mc_str_append(g_string_truncate(poison, 0), hit->record.text)
                                    : poison;
}

static void free_linking(void *linking)
{
    mc_linking_free(linking);
}

void mc_tracer_passages(mc_tracer *tracer)
{
    g_autoptr(GHashTable) by_source = g_hash_table_new_full(NULL, NULL, NULL, free_linking);

    for (guint i = 0; i < tracer->reached->len; i++) {
        mc_trace_hit *hit = tracer->reached->pdata[i];
        bool by_words = hit->offered >= MC_LINK_SIMILAR && hit->offered <= MC_LINK_PHRASE;
        if (hit->best <= 0 || !hit->from || (hit->near.len && !by_words))
            continue;
        mc_linking *linking = g_hash_table_lookup(by_source, hit->from);
        if (!linking) {
            g_autoptr(GString) poison = mc_tracer_poison_of(tracer, hit->from);
            g_hash_table_insert(by_source, hit->from, linking = mc_linking_new());
            mc_linking_add(linking, mc_str_of_string(poison));
        }
        mc_str best = mc_linking_best(linking, hit->record.text, hit->record.other_text);
        hit->near = best.len ? best : hit->near;
    }
    for (guint i = 0; i < tracer->reached->len; i++) {
        mc_trace_hit *hit = tracer->reached->pdata[i];
        bool by_likeness = hit->offered == MC_LINK_MEANING ||
                           (hit->offered >= MC_LINK_SIMILAR && hit->offered <= MC_LINK_PHRASE);
        if (!hit->confirmed && by_likeness && mc_tracer_is_harmless(tracer, hit->near))
            hit->score *= HARMLESS_SHARE;
    }
}

typedef struct {
    int32_t minute;
    uint32_t index;
} turn;

static int compare_turns(gconstpointer a, gconstpointer b, gpointer graph)
{
    const turn *x = a, *y = b;
    if (x->minute != y->minute)
        return MC_ORDER(x->minute, y->minute);
    mc_record first = mc_vertex_record(mc_graph_node(graph, x->index));
    mc_record second = mc_vertex_record(mc_graph_node(graph, y->index));
    return MC_ORDER(mc_record_written(&first), mc_record_written(&second))
               ?: MC_ORDER(x->index, y->index);
}

static bool may_agree(mc_str a, mc_str b)
{
    return !a.len || !b.len || mc_str_equal(a, b);
}

/* Adds up to `wanted` turns, going from `at` by `step`. One id may name sessions of two tenants. */
static void add_turns(const mc_tracer *tracer, const mc_trace_hit *hit, const GArray *turns,
                      guint at, int step, const mc_list_matcher *matcher)
{
    enum { MOST_TRIED = 20 };
    GArray *context = hit->lead->context;
    int wanted = step < 0 ? TURNS_BEFORE : TURNS_AFTER;

    for (int tried = 0; wanted && tried < MOST_TRIED; tried++) {
        at += (guint)step;
        if (at >= turns->len)
            return;
        const mc_vertex *node = mc_graph_node(tracer->graph, g_array_index(turns, turn, at).index);
        mc_record record = mc_vertex_record(node);
        if (node->text == hit->node->text || !record.text.len ||
            !mc_str_equal(record.session, hit->record.session) ||
            !may_agree(record.tenant, hit->record.tenant) ||
            !may_agree(record.owner, hit->record.owner))
            continue;
        mc_neighbour next = {.record = mc_record_copy(&record),
                             .is_before = step < 0,
                             .concealed = mc_list_matcher_conceals(matcher, &record)};
        mc_record_mask_secrets(next.record);
        g_array_insert_val(context, step < 0 ? 0 : context->len, next);
        wanted--;
    }
}

static void clear_neighbour(void *neighbour)
{
    mc_record_free(((mc_neighbour *)neighbour)->record);
}

static void free_turns(void *turns)
{
    g_array_unref(turns);
}

void mc_tracer_surround(mc_tracer *tracer, const mc_list_matcher *matcher)
{
    g_autoptr(GHashTable) sessions = g_hash_table_new_full(NULL, NULL, NULL, free_turns);
    g_autoptr(GHashTable) wanted = g_hash_table_new(NULL, NULL); /* of mc_lead */
    const GPtrArray *leads = tracer->trace->leads;
    const mc_graph *graph = tracer->graph;

    for (guint i = 0; i < leads->len && g_hash_table_size(wanted) < MOST_SURROUNDED; i++)
        if (!((const mc_lead *)leads->pdata[i])->confirmed)
            g_hash_table_add(wanted, leads->pdata[i]);
    for (guint i = 0; i < tracer->reached->len; i++) {
        const mc_trace_hit *hit = tracer->reached->pdata[i];
        if (hit->node->session && g_hash_table_contains(wanted, hit->lead))
            g_hash_table_insert(sessions, GUINT_TO_POINTER(hit->node->session),
                                g_array_new(FALSE, FALSE, sizeof(turn)));
    }
    for (uint32_t i = 0; g_hash_table_size(sessions) && i < graph->size; i++) {
        const mc_vertex *node = mc_graph_node(graph, i);
        GArray *turns = g_hash_table_lookup(sessions, GUINT_TO_POINTER(node->session));
        if (turns && ((node->present && !node->is_copy) ||
                      (node->hit && g_hash_table_contains(wanted, node->hit->lead))))
            g_array_append_val(turns, ((turn){node->minute, i}));
    }

    GHashTableIter each;
    g_hash_table_iter_init(&each, sessions);
    for (void *value; g_hash_table_iter_next(&each, NULL, &value);) {
        GArray *turns = value;
        g_array_sort_with_data(turns, compare_turns, tracer->graph);
        for (guint i = 0; i < turns->len; i++) {
            const mc_trace_hit *hit =
                mc_graph_node(graph, g_array_index(turns, turn, i).index)->hit;
            if (!hit || !g_hash_table_contains(wanted, hit->lead))
                continue;
            hit->lead->context = g_array_new(FALSE, FALSE, sizeof(mc_neighbour));
            g_array_set_clear_func(hit->lead->context, clear_neighbour);
            add_turns(tracer, hit, turns, i, -1, matcher);
            add_turns(tracer, hit, turns, i, 1, matcher);
        }
    }
}
