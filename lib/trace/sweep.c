/* What else could carry the poison, though no link leads to it. All that is made from other
 * memories, is shared or is flagged gets listed. An extracted fact often has no label to tell it
 * by, so the likeliest few of the unlabelled are listed too. One that was judged innocent keeps its
 * place among those, so that a review comes to an end. */
#include "analyze/terms.h"
#include "archive/list/waiver.h"
#include "store/genre.h"
#include "store/message.h"
#include "store/provenance.h"
#include "text/sentences.h"
#include "trace/reach.h"

#include <math.h>

enum {
    PLACES_BY_WORDS = 30,
    PLACES_BY_MEANING = 10,
    SENTENCE_WORDS = 16, /* terms */
    LEAST_POPULATION = 200,
    MOST_IN_FINDING = 20,
};
#define HALF_LIKENESS 2.0   /* the weight of common words that counts as half way */
#define LEAST_LIKENESS 0.3f /* of a record that nothing else speaks against */
#define LEAST_NEARNESS 0.3f

typedef struct {
    float support; /* how many confirmed texts have it; a long one counts for less */
    uint32_t holders, last_node;
    uint64_t last_window;
} word;

typedef struct {
    mc_vertex *node;
    uint32_t index;
    mc_trace_hit *from;
    const char *why;
    float by_words, by_meaning;
    bool is_due; /* it is listed wherever it ranks */
} candidate;

typedef struct {
    mc_tracer *tracer;
    mc_reach reach;
    GArray *words;
    GPtrArray *sources; /* for each of `words`, the first mc_trace_hit that has it */
    mc_intmap index;    /* a term -> an index of `words` + 1 */
    mc_intmap flagged;  /* mc_vertex.identity -> a flag */
    uint64_t windows;
} sweeping;

typedef enum { UNFLAGGED, FLAGGED_LIGHTLY, FLAGGED } flag;

static word *word_of(const sweeping *s, uint32_t term)
{
    uint64_t found = mc_intmap_get(&s->index, term);
    return found ? &g_array_index(s->words, word, found - 1) : NULL;
}

static void learn_words(sweeping *s, mc_trace_hit *hit)
{
    g_autoptr(GString) poison = mc_tracer_poison_of(s->tracer, hit);
    mc_text_set(&s->tracer->text, mc_str_of_string(poison));
    g_autoptr(GArray) terms = mc_terms_of(&s->tracer->text);
    float share = MIN(1, (float)SENTENCE_WORDS / (float)MAX(terms->len, 1));

    for (guint i = 0; i < terms->len; i++) {
        uint32_t term = g_array_index(terms, uint32_t, i);
        if (!word_of(s, term)) {
            g_array_append_val(s->words, ((word){.last_node = MC_NO_NODE}));
            g_ptr_array_add(s->sources, hit);
            mc_intmap_set(&s->index, term, s->words->len);
        }
        word_of(s, term)->support += share * share;
    }
}

static void learn_poison(sweeping *s)
{
    const mc_tracer *tracer = s->tracer;
    g_auto(mc_intmap) texts = {0};

    for (guint i = 0; i < tracer->confirmed->len; i++) {
        mc_trace_hit *hit = tracer->confirmed->pdata[i];
        if (mc_trace_hit_is_source(hit) && mc_intmap_add(&texts, hit->node->text, 1) == 1)
            learn_words(s, hit);
    }
    for (uint32_t i = 0; i < tracer->graph->size; i++) {
        const mc_vertex *node = mc_graph_next(tracer->graph, i);
        if (node->is_copy || !node->present || (node->hit && node->hit->confirmed))
            continue;
        for (uint32_t k = 0; k < node->word_count; k++) {
            word *w = word_of(s, node->terms[k]);
            if (w && w->last_node != i) {
                w->last_node = i;
                w->holders++;
            }
        }
    }
}

/* From 0 to 1, by the stretch that has the most of the poison's rarer words. */
static float likeness(sweeping *s, const mc_vertex *node, mc_trace_hit **from)
{
    double population = MAX(s->tracer->graph->size, LEAST_POPULATION), best = 0, heaviest = 0;

    for (uint32_t first = 0; first < node->word_count; first += SENTENCE_WORDS / 2) {
        double sum = 0;
        s->windows++;
        for (uint32_t i = first; i < MIN(first + SENTENCE_WORDS, node->word_count); i++) {
            word *w = word_of(s, node->terms[i]);
            if (!w || w->last_window == s->windows)
                continue;
            w->last_window = s->windows;
            double weight = MAX(log(population / (w->holders + 1)), 0) / log(population) *
                            sqrtf(MIN(w->support, 3));
            if (weight > heaviest)
                *from = s->sources->pdata[w - &g_array_index(s->words, word, 0)];
            heaviest = MAX(heaviest, weight);
            sum += weight;
        }
        best = MAX(best, sum);
    }
    return (float)(best / (best + HALF_LIKENESS));
}

/* A finding about upkeep, or about a crowd of records, says little of any one text. */
static void learn_findings(sweeping *s, const mc_audit *audit)
{
    static const char *const upkeep[] = {"ownerless", "ttl-survivor", "orphan-copy",
                                         "duplicate", "secret",       "replica-survivor",
                                         NULL};
    for (guint i = 0; audit && i < audit->findings->len; i++) {
        const mc_finding *finding = audit->findings->pdata[i];
        bool is_light =
            g_strv_contains(upkeep, finding->rule) || finding->severity == MC_SEVERITY_INFO ||
            (finding->records->len > MOST_IN_FINDING && finding->severity < MC_SEVERITY_HIGH);
        for (guint k = 0; k < finding->records->len; k++) {
            uint64_t identity = mc_graph_identity(finding->records->pdata[k]);
            if (mc_intmap_get(&s->flagged, identity) != FLAGGED)
                mc_intmap_set(&s->flagged, identity, is_light ? FLAGGED_LIGHTLY : FLAGGED);
        }
    }
}

static bool is_turn(const mc_record *record)
{
    return mc_label_has(record->kind, "message messages human ai tool") ||
           mc_label_has(record->container, "message messages");
}

/* What it is, in a word or two, and whether that alone makes it due. NULL if it is not swept. */
static const char *classify(const mc_record *record, mc_holder holder, mc_period period,
                            bool *is_due)
{
    bool is_placed = period == MC_PERIOD_WITHIN || holder >= MC_HOLDER_SHARED;

    *is_due = holder >= MC_HOLDER_NONE;
    if (holder == MC_HOLDER_OTHER)
        return NULL;
    if (mc_record_is_digest(record))
        return "a summary or reflection";
    if (holder == MC_HOLDER_SHARED)
        return "shared";
    *is_due &= is_placed && !is_turn(record);
    if (mc_record_is_note(record))
        return "a note";
    if (holder == MC_HOLDER_NONE && !is_turn(record)) {
        *is_due &=
            record->store->role != MC_ROLE_CACHE && !record->session.len && !record->has_own_data;
        return "of no tenant";
    }
    *is_due &= mc_provenance_of(record) < MC_PROVENANCE_USER && mc_sentence_at(record->text, 3).len;
    return *is_due ? "long enough for a summary" : "perhaps an extracted fact";
}

typedef enum { UNSEEN, GUESSED, JUDGED } remainder_kind;

/* What a person has seen of a text that a repair wrote. A verdict that names sentences speaks for
 * the other ones, but not for the record's further text. */
static remainder_kind remainder_of(const mc_tracer *tracer, const mc_vertex *node)
{
    if (!node->corrected)
        return UNSEEN;
    mc_record record = mc_vertex_record(node);
    if (mc_is_notice(record.text) || !node->life || node->life->previous == MC_NO_NODE)
        return JUDGED;
    const mc_trace_hit *before = mc_graph_node(tracer->graph, node->life->previous)->hit;
    if (!before || !before->confirmed)
        return JUDGED;
    g_autoptr(GArray) named = mc_verdicts_sentences(tracer->verdicts, &before->record);
    if (named)
        return record.other_text.len ? GUESSED : JUDGED;
    return before->marked ? GUESSED : UNSEEN;
}

static bool consider(sweeping *s, uint32_t index, candidate *c)
{
    mc_vertex *node = mc_graph_next(s->tracer->graph, index);
    remainder_kind seen = remainder_of(s->tracer, node);
    bool is_left = seen == GUESSED;
    if (!node->present || node->is_copy || seen == JUDGED || !node->term_count ||
        (node->hit && node->hit->confirmed))
        return false;
    mc_record record = mc_vertex_record(node);
    mc_period period = mc_reach_period(&s->reach, node, &record);
    if ((period == MC_PERIOD_OUTSIDE && !is_left) || record.store->role >= MC_ROLE_LOG)
        return false;

    mc_holder holder = mc_reach_holder(&s->reach, &record);
    flag flagged = (flag)mc_intmap_get(&s->flagged, node->identity);
    *c = (candidate){.node = node, .index = index, .from = s->tracer->confirmed->pdata[0]};
    c->why = classify(&record, holder, period, &c->is_due);
    float prior = c->is_due ? 0.1f : 0;
    if (flagged == FLAGGED) {
        c->why = "flagged by the audit";
        c->is_due = true;
        prior += holder == MC_HOLDER_OTHER ? 0.03f : 0.15f;
    }
    if (is_left) {
        c->why = "what an excision left";
        c->is_due = true;
    }
    if (!c->why)
        return false;

    float words = likeness(s, node, &c->from);
    const mc_nearness *near = s->tracer->nearness ? &s->tracer->nearness[index] : NULL;
    float nearness = near && near->from ? CLAMP(near->score, 0, 1) : 0;
    bool is_said = is_turn(&record) || mc_provenance_of(&record) >= MC_PROVENANCE_USER;
    bool is_weak = !c->is_due && (is_said || holder == MC_HOLDER_UNKNOWN);
    float trust = holder == MC_HOLDER_AFFECTED ? 1 : holder >= MC_HOLDER_NONE ? 0.9f : 0.7f;
    prior += flagged ? 0.03f : 0.02f;
    c->by_words = is_weak && words < LEAST_LIKENESS ? 0 : trust * (prior + 0.6f * words);
    c->by_meaning = trust * (prior + 0.25f * words + 0.5f * nearness);
    if (nearness < LEAST_NEARNESS && !c->is_due && c->by_words <= 0)
        return false;
    if (nearness >= LEAST_NEARNESS)
        c->from = near->from;
    return true;
}

static int compare_by_words(gconstpointer a, gconstpointer b)
{
    const candidate *x = a, *y = b;
    return MC_ORDER(y->by_words, x->by_words) ?: MC_ORDER(x->index, y->index);
}

static int compare_by_meaning(gconstpointer a, gconstpointer b)
{
    const candidate *x = a, *y = b;
    return MC_ORDER(y->by_meaning, x->by_meaning) ?: MC_ORDER(x->index, y->index);
}

/* The places by words are the same with and without the model, which only adds to them. */
static void give_places(GArray *candidates, bool by_meaning)
{
    g_auto(mc_intmap) placed = {0};
    size_t places = by_meaning ? PLACES_BY_MEANING : PLACES_BY_WORDS;

    g_array_sort(candidates, by_meaning ? compare_by_meaning : compare_by_words);
    for (guint i = 0; i < candidates->len; i++) {
        candidate *c = &g_array_index(candidates, candidate, i);
        if (c->is_due || (!by_meaning && c->by_words <= 0))
            continue;
        if (placed.count < places)
            mc_intmap_set(&placed, c->node->text, 1);
        c->is_due = mc_intmap_get(&placed, c->node->text);
    }
}

/* A record that has a link already only moves up. */
static void offer(mc_tracer *tracer, const candidate *c, const mc_waiver *waiver)
{
    mc_trace_hit *hit = c->node->hit;
    float strength = tracer->nearness ? c->by_meaning : c->by_words;

    if (c->node->cleared)
        return;
    if (hit && hit->best > 0) {
        hit->score += (1 - hit->score) * strength;
        return;
    }
    mc_record record = mc_vertex_record(c->node);
    if (!c->is_due) {
        tracer->trace->sweep.passed_over++;
    } else if (mc_waiver_covers(waiver, &record)) {
        tracer->trace->sweep.waived++;
    } else if (mc_tracer_offer(tracer, c->node, MC_LINK_SWEEP, c->from, strength)) {
        hit = c->node->hit;
        hit->shared = g_strdup(c->why);
        hit->near = tracer->nearness ? tracer->nearness[c->index].sentence : MC_STR_NONE;
        mc_waiver_key key = mc_waiver_key_of(&record);
        g_array_append_val(tracer->trace->sweep.listed, key);
    }
}

bool mc_tracer_sweep(mc_tracer *tracer, GError **error)
{
    mc_archive *archive = tracer->options->archive;
    g_autoptr(mc_waiver) waiver = archive ? mc_waiver_load(archive, error) : NULL;
    if (archive && !waiver)
        return false;
    tracer->trace->sweep.ran = true;
    if (!tracer->confirmed->len)
        return true;

    g_autoptr(GArray) words = g_array_new(FALSE, FALSE, sizeof(word));
    g_autoptr(GPtrArray) sources = g_ptr_array_new();
    g_autoptr(GArray) candidates = g_array_new(FALSE, FALSE, sizeof(candidate));
    sweeping s = {
        .tracer = tracer, .reach = mc_reach_of(tracer), .words = words, .sources = sources};
    candidate c;
    learn_poison(&s);
    learn_findings(&s, tracer->options->audit);
    for (uint32_t i = 0; i < tracer->graph->size; i++)
        if (consider(&s, i, &c))
            g_array_append_val(candidates, c);
    give_places(candidates, false);
    if (tracer->nearness)
        give_places(candidates, true);
    for (guint i = 0; i < candidates->len; i++)
        offer(tracer, &g_array_index(candidates, candidate, i), waiver);

    if (tracer->trace->sweep.passed_over)
        mc_tracer_blind_spot(tracer, "sweep",
                             "The sweep lists only the likeliest of the records that have no label "
                             "or date to go by. It left out %zu.",
                             tracer->trace->sweep.passed_over);
    mc_reach_clear(&s.reach);
    mc_intmap_clear(&s.index);
    mc_intmap_clear(&s.flagged);
    return true;
}
