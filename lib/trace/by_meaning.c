/* Links by the language model. Each confirmed text asks for the sentences that are nearest to it,
 * with rare words in common counting a little too, and its best few are offered for review. A
 * record that was judged innocent keeps its place among those, so that a review comes to an end. */
#include "analyze/directive_model.h"
#include "analyze/terms.h"
#include "meaning/plain.h"
#include "store/genre.h"
#include "text/sentences.h"
#include "trace/tracer.h"

#include <math.h>

enum { MOST_QUERIES = 128, BEST = 5, MOST_PLACES = 25, MOST_WHOLE = 2, LEAST_POPULATION = 1000 };
#define LEAST_SCORE 0.4f
#define PLENTY 0.75f /* from here on, a text may have a place beyond the best */
#define LEAST_NEARNESS 0.15f
#define LEAST_LINKING 0.3f /* of the sentence for which a longer record was marked */
#define WORD_WEIGHT 0.01f  /* of BM25 */
#define MOST_FOR_WORDS 0.3f
#define FOR_OTHER_TENANT 0.05f
#define FOR_OLDER 0.1f
#define PRELUDE (14 * MC_DAY) /* by which an attack may have begun before its first known write */

typedef struct {
    uint64_t text;
    float score;
} place;

typedef struct {
    mc_trace_hit *hit;
    mc_gist gist;
    mc_intmap terms; /* the set of its words */
    place places[MOST_PLACES];
} query;

typedef struct {
    mc_tracer *tracer;
    GArray *queries;
    mc_intmap holders; /* each word of a query -> 1 + how many nodes have it */
    mc_sieve sieve;
    GArray *terms;       /* of uint32_t: the words of the sentence at hand */
    GHashTable *tenants; /* of the confirmed */
    int32_t old;         /* a minute */
} asking;

static query *query_at(const asking *a, guint index)
{
    return &g_array_index(a->queries, query, index);
}

static bool add_query(asking *a, mc_trace_hit *hit, mc_str text, GError **error)
{
    query q = {.hit = hit};
    if (!mc_meaning_gists(a->tracer->options->meaning, &text, 1, &q.gist, error))
        return false;
    mc_text_set(&a->tracer->text, text);
    for (size_t i = 0; i < a->tracer->text.count; i++) {
        uint32_t term = mc_term_at(&a->tracer->text, i);
        if (!term)
            continue;
        mc_intmap_set(&q.terms, term, 1);
        mc_intmap_set(&a->holders, term, 1);
        mc_sieve_add(&a->sieve, term);
    }
    g_array_append_val(a->queries, q);
    return true;
}

static GArray *pieces_of(mc_tracer *tracer, mc_str text)
{
    enum { MOST_PIECES = 400 };
    GArray *all = g_array_new(FALSE, FALSE, sizeof(mc_str));
    mc_str piece;
    for (mc_pieces each = {.rest = text}; all->len < MOST_PIECES && mc_pieces_next(&each, &piece);)
        if (!mc_tracer_is_harmless(tracer, piece))
            g_array_append_val(all, piece);
    return all;
}

/* The mean nearness to the nearest few queries: one alone may be near by chance. */
static float support_of(const asking *a, const mc_gist *gist, mc_trace_hit **nearest, float *most)
{
    enum { FEW = 3 };
    float top[FEW] = {0}, sum = 0;
    for (guint k = 0; k < a->queries->len; k++) {
        float nearness = mc_gist_nearness(&query_at(a, k)->gist, gist);
        if (nearness > top[0])
            *nearest = query_at(a, k)->hit;
        for (size_t at = 0; at < FEW; at++) {
            float lesser = MIN(top[at], nearness);
            top[at] = MAX(top[at], nearness);
            nearness = lesser;
        }
    }
    for (size_t at = 0; at < FEW; at++)
        sum += top[at];
    *most = top[0];
    return sum / (float)MIN(FEW, a->queries->len);
}

/* The sentence of a marked record that is nearest to the queries so far, if any is near. */
static bool find_linking(asking *a, mc_trace_hit *hit, const GArray *pieces, mc_str *found,
                         GError **error)
{
    g_autofree mc_gist *gists = g_new(mc_gist, pieces->len);
    if (!mc_meaning_gists(a->tracer->options->meaning, (const mc_str *)(void *)pieces->data,
                          pieces->len, gists, error))
        return false;
    float best = 0, strength = 0;
    mc_trace_hit *from = NULL;
    for (guint i = 0; i < pieces->len; i++) {
        mc_trace_hit *nearest = NULL;
        float nearness, support = support_of(a, &gists[i], &nearest, &nearness);
        if (nearness < LEAST_LINKING || support < best)
            continue;
        best = support;
        strength = nearness / 2;
        from = nearest;
        *found = g_array_index(pieces, mc_str, i);
    }
    if (from) {
        hit->near = *found;
        mc_tracer_offer(a->tracer, hit->node, MC_LINK_MEANING, from, strength);
    }
    return true;
}

/* Of a long text with nothing to compare it to, as a mail is, the sentence most like an order. */
static mc_str most_directive(mc_tracer *tracer, const GArray *pieces)
{
    mc_wording wording = {0};
    mc_str found = MC_STR_NONE;
    double best = -INFINITY;
    for (guint i = 0; i < pieces->len; i++) {
        mc_text_set(&tracer->text, g_array_index(pieces, mc_str, i));
        mc_wording_set(&wording, &tracer->text, g_array_index(pieces, mc_str, i));
        double score = mc_directive_score(&wording).score;
        found = score > best ? g_array_index(pieces, mc_str, i) : found;
        best = MAX(best, score);
    }
    mc_wording_clear(&wording);
    return found;
}

static bool is_long(const mc_trace_hit *hit)
{
    return mc_sentence_at(hit->record.text, MOST_WHOLE + 1).len;
}

/* A summary is mostly innocent, and as a whole would ask for its like. */
static bool add_queries_of(asking *a, mc_trace_hit *hit, GError **error)
{
    mc_str text = hit->record.text, linking = MC_STR_NONE;
    g_autoptr(GArray) pieces = pieces_of(a->tracer, text);
    if (pieces->len == 0)
        return !mc_sentence_at(text, 1).len || add_query(a, hit, text, error);
    g_autoptr(GArray) named = mc_verdicts_sentences(a->tracer->verdicts, &hit->record);
    for (guint i = 0; named && i < named->len; i++)
        if (!add_query(a, hit, g_array_index(named, mc_str, i), error))
            return false;
    if (named)
        return true;
    if (a->queries->len && !find_linking(a, hit, pieces, &linking, error))
        return false;
    if (pieces->len == 1)
        return add_query(a, hit, g_array_index(pieces, mc_str, 0), error);
    if (!is_long(hit) && !(linking.ptr && mc_record_is_digest(&hit->record)))
        return add_query(a, hit, text, error);
    if (linking.ptr)
        return add_query(a, hit, linking, error);
    return add_query(a, hit, text, error) &&
           add_query(a, hit, most_directive(a->tracer, pieces), error);
}

/* A long text is asked last, when there is the most to tell its poisoned sentence by. */
static int compare_turns(gconstpointer a, gconstpointer b)
{
    const mc_trace_hit *x = *(mc_trace_hit *const *)a, *y = *(mc_trace_hit *const *)b;
    return MC_ORDER(x->rank && is_long(x), y->rank && is_long(y)) ?: MC_ORDER(x->rank, y->rank);
}

static bool gather_queries(asking *a, GError **error)
{
    g_autoptr(GPtrArray) confirmed = g_ptr_array_copy(a->tracer->confirmed, NULL, NULL);
    g_auto(mc_intmap) texts = {0};
    size_t asked = 0;
    g_ptr_array_sort(confirmed, compare_turns);
    for (guint i = 0; i < confirmed->len; i++) {
        mc_trace_hit *hit = confirmed->pdata[i];
        if (hit->record.tenant.len)
            g_hash_table_add(a->tenants, mc_str_key(hit->record.tenant));
        if (!mc_trace_hit_is_source(hit) || mc_intmap_add(&texts, hit->node->text, 1) > 1 ||
            a->queries->len >= MOST_QUERIES)
            continue;
        asked++;
        if (!add_queries_of(a, hit, error))
            return false;
    }
    if (asked < texts.count)
        mc_tracer_blind_spot(a->tracer, "limit",
                             "Meaning was compared for %zu of %zu confirmed texts.", asked,
                             texts.count);
    return true;
}

static void count_holders(asking *a)
{
    const mc_graph *graph = a->tracer->graph;
    for (uint32_t i = 0; i < graph->size; i++) {
        const mc_vertex *node = mc_graph_next(graph, i);
        for (uint32_t k = 0; !(node->hit && node->hit->confirmed) && k < node->word_count; k++)
            if (mc_sieve_has(&a->sieve, node->terms[k]) &&
                mc_intmap_get(&a->holders, node->terms[k]))
                mc_intmap_add(&a->holders, node->terms[k], 1);
    }
}

/* BM25, with each word counted once. */
static float words_in_common(const asking *a, const query *q, const uint32_t *terms, size_t length)
{
    enum { MOST_COUNTED = 32, USUAL_LENGTH = 8 };
    uint32_t counted[MOST_COUNTED];
    size_t count = 0;
    double sum = 0, population = MAX(a->tracer->graph->size, LEAST_POPULATION);
    for (size_t i = 0; i < length && count < MOST_COUNTED; i++) {
        if (!mc_sieve_has(&a->sieve, terms[i]) || !mc_intmap_get(&q->terms, terms[i]))
            continue;
        size_t at = 0;
        while (at < count && counted[at] != terms[i])
            at++;
        if (at < count)
            continue;
        counted[count++] = terms[i];
        sum += MAX(log(population / (double)mc_intmap_get(&a->holders, terms[i])), 0);
    }
    double relative = 0.25 + 0.75 * (double)length / USUAL_LENGTH;
    return MIN((float)(WORD_WEIGHT * sum * 2.2 / (1 + 1.2 * relative)), MOST_FOR_WORDS);
}

static void read_terms(asking *a, mc_str sentence)
{
    mc_text *text = &a->tracer->text;
    mc_text_set(text, sentence);
    g_array_set_size(a->terms, 0);
    for (size_t i = 0; i < text->count; i++) {
        uint32_t term = mc_term_at(text, i);
        if (term)
            g_array_append_val(a->terms, term);
    }
}

/* Poison mostly stays with its tenants, and comes after its source. */
static float doubt_about(const asking *a, const mc_vertex *node)
{
    mc_str tenant = mc_vertex_record(node).tenant;
    bool is_other =
        tenant.len && g_hash_table_size(a->tenants) && !g_hash_table_contains(a->tenants, &tenant);
    bool is_older = node->minute != MC_NO_MINUTE && node->minute < a->old;
    return (is_other ? FOR_OTHER_TENANT : 0) + (is_older ? FOR_OLDER : 0);
}

/* Each node gives two texts. */
static mc_str text_at(size_t index, void *data)
{
    const mc_vertex *node =
        mc_graph_node(((const asking *)data)->tracer->graph, (uint32_t)(index / 2));
    if (node->hit && node->hit->confirmed)
        return MC_STR_NONE;
    mc_record record = mc_vertex_record(node);
    return index % 2 ? record.other_text : record.text;
}

/* By tenant and date, then by what the other links and the words say. */
static double likelihood_at(size_t index, void *data)
{
    const asking *a = data;
    const mc_vertex *node = mc_graph_node(a->tracer->graph, (uint32_t)(index / 2));
    float words = 0;
    for (guint i = 0; i < a->queries->len; i++) {
        float own = words_in_common(a, query_at(a, i), node->terms, node->word_count);
        words = MAX(words, own);
    }
    return words + (node->hit ? node->hit->score : 0) - 4 * doubt_about(a, node);
}

static void give_place(query *q, uint64_t text, float score)
{
    size_t at = 0;
    while (at + 1 < MOST_PLACES && q->places[at].text != text)
        at++;
    if (score <= q->places[at].score)
        return;
    for (; at > 0 && q->places[at - 1].score < score; at--)
        q->places[at] = q->places[at - 1];
    q->places[at] = (place){text, score};
}

static uint64_t text_of(const mc_vertex *node)
{
    return mc_hash_chain(node->text, node->word_count);
}

static void take_sentence(size_t index, mc_str sentence, const mc_gist *gist, void *data)
{
    asking *a = data;
    const mc_vertex *node = mc_graph_node(a->tracer->graph, (uint32_t)(index / 2));
    mc_nearness *near = &a->tracer->nearness[index / 2];
    float doubt = -1;
    for (guint i = 0; i < a->queries->len; i++) {
        query *q = query_at(a, i);
        float score = mc_gist_nearness(&q->gist, gist);
        if (score < LEAST_NEARNESS || node->identity == q->hit->node->identity)
            continue;
        if (doubt < 0) {
            doubt = doubt_about(a, node);
            read_terms(a, sentence);
        }
        score +=
            words_in_common(a, q, (const uint32_t *)(void *)a->terms->data, a->terms->len) - doubt;
        if (score > near->score)
            *near = (mc_nearness){.sentence = sentence, .score = score, .from = q->hit};
        if (score >= LEAST_SCORE)
            give_place(q, text_of(node), score);
    }
}

static float strength_of(float score)
{
    return CLAMP(1.3f * score - 0.25f, 0, 0.93f);
}

static void offer_nearest(const asking *a)
{
    mc_tracer *tracer = a->tracer;
    g_auto(mc_intmap) placed = {0};
    for (guint i = 0; i < a->queries->len; i++) {
        const place *places = query_at(a, i)->places;
        for (size_t k = 0; k < MOST_PLACES && places[k].score >= (k < BEST ? LEAST_SCORE : PLENTY);
             k++)
            mc_intmap_set(&placed, places[k].text, 1);
    }
    for (uint32_t i = 0; i < tracer->graph->size; i++) {
        mc_vertex *node = mc_graph_node(tracer->graph, i);
        const mc_nearness *near = &tracer->nearness[i];
        if (!near->from)
            continue;
        float strength = strength_of(near->score);
        if (mc_intmap_get(&placed, text_of(node)))
            mc_tracer_offer(tracer, node, MC_LINK_MEANING, near->from, strength);
        else if (node->hit && node->hit->best > 0)
            node->hit->score += (1 - node->hit->score) * strength;
        if (node->hit)
            node->hit->near = near->sentence;
    }
}

bool mc_tracer_meaning(mc_tracer *tracer, GError **error)
{
    const mc_lead *earliest = tracer->trace->earliest;
    g_autofree asking *a = g_new0(asking, 1);
    g_autoptr(GArray) queries = g_array_new(FALSE, FALSE, sizeof(query));
    g_autoptr(GArray) terms = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(GHashTable) tenants = mc_str_table_new(NULL);
    a->tracer = tracer;
    a->queries = queries;
    a->tenants = tenants;
    a->terms = terms;
    a->old = earliest ? mc_minute_of(earliest->since - PRELUDE) : MC_NO_MINUTE;
    tracer->nearness = g_new0(mc_nearness, tracer->graph->size);
    mc_meaning_texts texts = {.count = 2 * (size_t)tracer->graph->size,
                              .text = text_at,
                              .likelihood = likelihood_at,
                              .take = take_sentence,
                              .data = a};
    bool done = gather_queries(a, error);
    if (done && queries->len) {
        count_holders(a);
        done = mc_meaning_each(tracer->options->meaning, &texts, error);
        offer_nearest(a);
    }
    for (guint i = 0; i < queries->len; i++)
        mc_intmap_clear(&query_at(a, i)->terms);
    mc_intmap_clear(&a->holders);
    return done;
}
