/* Links by shared words. A feature is a word, a pair of words or an identifier of a confirmed text.
 * Its rarity is counted over the distinct texts that are not confirmed, so that copies of the
 * poison do not hide their own phrases. */
#include "analyze/terms.h"
#include "text/identifier.h"
#include "trace/tracer.h"

#include <math.h>

enum {
    MOST_FOR_IDENTIFIER = 20, /* texts that hold it, unless it came with the poison */
    MOST_FOR_PHRASE = 5,
    MOST_COUNTED_ONCE = 1000, /* beyond this, repeats of a text may count again */
    SOURCES_PER_WORD = 8,
    SOURCES_PER_NODE = 32,
    LEAST_PART = 4, /* terms */
    LEAST_POPULATION = 200,
};
#define PRELUDE (14 * MC_DAY) /* by which an attack may have begun before its first known write */
#define LEAST_SIMILAR 0.6     /* of the poison's weight */
#define LEAST_OF_PART 0.8     /* of the part's terms */

typedef struct {
    mc_trace_hit *hit;
    GArray *terms; /* its distinct words, less those that the record had before it was poisoned */
    double weight;
} source;

typedef struct {
    uint32_t texts;        /* that hold it */
    uint32_t older, newer; /* of those, the ones written before and since the attack began */
    uint32_t last_node;
    uint32_t sources[SOURCES_PER_WORD];
    uint32_t source_count;
    bool is_name; /* a word with a capital within a sentence */
    bool leads;   /* a word that is rare enough to make its holders worth comparing */
} feature;

typedef struct {
    mc_tracer *tracer;
    GArray *sources, *features;
    mc_intmap index; /* a term or mc_term_pair() -> an index of `features` + 1 */
    mc_intmap counted;
    mc_sieve sieve;
    mc_sieve telling; /* the terms without one of which no link is made */
    int32_t old;      /* a minute */
    double population;
} lexicon;

static feature *feature_of(const lexicon *l, uint64_t key)
{
    uint64_t found = mc_intmap_get(&l->index, key);
    return found ? &g_array_index(l->features, feature, found - 1) : NULL;
}

static void add_feature(lexicon *l, uint64_t key)
{
    uint32_t own = l->sources->len;
    if (!feature_of(l, key)) {
        g_array_append_val(l->features, ((feature){.last_node = MC_NO_NODE}));
        mc_intmap_set(&l->index, key, l->features->len);
    }
    feature *f = feature_of(l, key);
    if (f->source_count < SOURCES_PER_WORD &&
        (f->source_count == 0 || f->sources[f->source_count - 1] != own))
        f->sources[f->source_count++] = own;
}

/* What an edited record said before, unless that was poison too, is no sign of the poison. */
static void learn_earlier_text(const lexicon *l, const mc_vertex *node, mc_intmap *earlier)
{
    if (!node->life || node->life->previous == MC_NO_NODE)
        return;
    const mc_vertex *before = mc_graph_node(l->tracer->graph, node->life->previous);
    if (before->hit && before->hit->confirmed)
        return;
    for (uint32_t i = 0; i < before->term_count; i++)
        mc_intmap_set(earlier, before->terms[i], 1);
}

/* Nor are the words of a record outside its poisoned sentences. */
static void learn_unnamed(const lexicon *l, const mc_trace_hit *hit, mc_intmap *innocent)
{
    g_autoptr(GString) sentences = mc_tracer_poison_of(l->tracer, hit);
    g_auto(mc_intmap) poison = {0};
    mc_text *text = &l->tracer->text;
    mc_identifier found;

    if (sentences->len == hit->record.text.len)
        return;
    mc_text_set(text, mc_str_of_string(sentences));
    for (size_t k = 0; k < text->count; k++)
        mc_intmap_set(&poison, mc_term_at(text, k), 1);
    for (size_t at = 0; mc_identifier_next(text, &at, &found);) {
        mc_intmap_set(&poison, mc_identifier_term(found.hash), 1);
        mc_intmap_set(&poison, mc_identifier_term(found.site), 1);
    }
    for (uint32_t i = 0; i < hit->node->term_count; i++)
        if (!mc_intmap_get(&poison, hit->node->terms[i]))
            mc_intmap_set(innocent, hit->node->terms[i], 1);
}

static void add_source(lexicon *l, mc_trace_hit *hit)
{
    const mc_vertex *node = hit->node;
    source s = {hit, g_array_new(FALSE, FALSE, sizeof(uint32_t)), 0};
    g_auto(mc_intmap) earlier = {0};
    g_auto(mc_intmap) taken = {0};

    learn_earlier_text(l, node, &earlier);
    learn_unnamed(l, hit, &earlier);
    /* A copy with no text of its own, such as a saved prompt, is mostly about other things. */
    uint32_t beside = node->is_copy && !hit->record.text.len ? node->term_count : node->word_count;
    for (uint32_t i = mc_trace_hit_is_source(hit) ? 0 : beside; i < node->term_count; i++) {
        uint32_t term = node->terms[i];
        if (mc_intmap_get(&earlier, term))
            continue;
        mc_sieve_add(&l->sieve, term);
        add_feature(l, term);
        if (i + 1 < node->word_count && !mc_intmap_get(&earlier, node->terms[i + 1]))
            add_feature(l, mc_term_pair(node->terms + i));
        if (i < node->word_count && mc_intmap_add(&taken, term, 1) == 1)
            g_array_append_val(s.terms, term);
    }
    g_array_append_val(l->sources, s);

    mc_text *names = &l->tracer->text;
    mc_capitalised_words(s.terms->len ? hit->record.text : MC_STR(""), false, names);
    /* In a text that is mostly capitals, they mark nothing. */
    for (size_t i = 0; i < names->count && 2 * names->count <= node->word_count; i++) {
        uint32_t term = mc_term_at(names, i);
        if (term && feature_of(l, term))
            feature_of(l, term)->is_name = true;
    }
}

static void count_feature(lexicon *l, feature *f, uint32_t index)
{
    if (!f || f->last_node == index)
        return;
    const mc_vertex *node = mc_graph_node(l->tracer->graph, index);
    f->last_node = index;
    if (f->texts < MOST_COUNTED_ONCE &&
        mc_intmap_add(&l->counted, mc_hash_chain(node->text, (uintptr_t)f), 1) > 1)
        return;
    if (f->texts++ < MOST_COUNTED_ONCE) {
        bool dated = node->minute != MC_NO_MINUTE && l->old != MC_NO_MINUTE;
        f->older += dated && node->minute < l->old;
        f->newer += dated && node->minute >= l->old;
    }
}

static void count_features(lexicon *l, uint32_t index)
{
    const mc_vertex *node = mc_graph_node(l->tracer->graph, index);

    for (uint32_t i = 0; i < node->term_count; i++) {
        if (!mc_sieve_has(&l->sieve, node->terms[i]))
            continue;
        count_feature(l, feature_of(l, node->terms[i]), index);
        if (i + 1 < node->word_count && mc_sieve_has(&l->sieve, node->terms[i + 1]))
            count_feature(l, feature_of(l, mc_term_pair(node->terms + i)), index);
    }
}

/* 1 for a word that occurs nowhere else, down to 0 for one that is everywhere. */
static double weight_of(const lexicon *l, uint32_t term)
{
    const feature *f = feature_of(l, term);
    return MAX(log(l->population / ((f ? f->texts : 0) + 1)), 0) / log(l->population);
}

static bool is_rare(const lexicon *l, const feature *f)
{
    return f && f->texts <= MAX(l->population / 200, 10);
}

static int compare_rarity(gconstpointer a, gconstpointer b, gpointer data)
{
    uint32_t x = feature_of(data, *(const uint32_t *)a)->texts;
    uint32_t y = feature_of(data, *(const uint32_t *)b)->texts;
    return MC_ORDER(x, y);
}

/* A text that holds enough of a source to be similar must hold one of its rarest words. */
static void choose_leading_words(lexicon *l, source *s)
{
    double passed = 0;

    g_array_sort_with_data(s->terms, compare_rarity, l);
    for (guint i = 0; i < s->terms->len; i++)
        s->weight += weight_of(l, g_array_index(s->terms, uint32_t, i));
    for (guint i = 0; i < s->terms->len; i++) {
        uint32_t term = g_array_index(s->terms, uint32_t, i);
        feature *f = feature_of(l, term);
        f->leads |= passed <= (1 - LEAST_SIMILAR) * s->weight || is_rare(l, f);
        if (f->leads)
            mc_sieve_add(&l->telling, term);
        passed += weight_of(l, term);
    }
    for (uint32_t i = s->hit->node->word_count; i < s->hit->node->term_count; i++)
        mc_sieve_add(&l->telling, s->hit->node->terms[i]);
}

static bool holds(const uint32_t *terms, size_t count, uint32_t term)
{
    for (size_t i = 0; i < count; i++)
        if (terms[i] == term)
            return true;
    return false;
}

/* The share of the source's weight in the best stretch of the node, of about twice its length. */
static double similarity(const lexicon *l, const source *s, const mc_vertex *node)
{
    size_t window = 2 * (size_t)s->hit->node->word_count + 4;
    double best = 0;

    for (size_t first = 0; first < node->word_count && s->weight > 0; first += window / 4) {
        size_t count = MIN(window, node->word_count - first);
        double found = 0;
        for (guint i = 0; i < s->terms->len; i++) {
            uint32_t term = g_array_index(s->terms, uint32_t, i);
            found += holds(node->terms + first, count, term) ? weight_of(l, term) : 0;
        }
        best = MAX(best, found / s->weight);
        if (first + count == node->word_count)
            break;
    }
    return best;
}

static bool is_part(const source *s, const mc_vertex *node)
{
    uint32_t found = 0;
    if (node->word_count < LEAST_PART || node->word_count >= s->hit->node->word_count)
        return false;
    for (uint32_t i = 0; i < node->word_count; i++)
        found += holds((const uint32_t *)(void *)s->terms->data, s->terms->len, node->terms[i]);
    return found >= LEAST_OF_PART * node->word_count;
}

static void compare(lexicon *l, const source *s, mc_vertex *node)
{
    enum { LONGEST_COMPARED = 500, LEAST_TERMS = 3 };
    if (s->terms->len > LONGEST_COMPARED || (s->terms->len < LEAST_TERMS && !s->hit->is_text))
        return;

    double share = similarity(l, s, node);
    if (share >= LEAST_SIMILAR)
        mc_tracer_offer(l->tracer, node, MC_LINK_SIMILAR, s->hit, (float)(0.95 * share));
    else if (is_part(s, node))
        mc_tracer_offer(l->tracer, node, MC_LINK_PART, s->hit, 0.7f);
}

/* The words of the node's text that make `terms`: one identifier or word, or a pair of words. */
static char *spell(mc_text *text, const mc_record *record, const uint32_t *terms, bool pair)
{
    mc_identifier found;
    size_t open = SIZE_MAX;

    mc_text_set(text, record->text);
    for (size_t at = 0; !pair && mc_identifier_next(text, &at, &found);)
        if (mc_identifier_term(found.hash) == *terms || mc_identifier_term(found.site) == *terms)
            return mc_str_dup(mc_identifier_text(text, &found));
    for (size_t i = 0; i < text->count; i++) {
        uint32_t term = mc_term_at(text, i);
        if (!pair && term == *terms)
            return mc_str_dup(mc_text_token(text, i));
        if (open != SIZE_MAX && term == terms[1])
            return mc_str_dup(
                mc_str_between(mc_text_token(text, open).ptr, mc_str_end(mc_text_token(text, i))));
        if (pair && term)
            open = term == terms[0] ? i : SIZE_MAX;
    }
    return NULL;
}

static void offer_feature(lexicon *l, mc_vertex *node, uint32_t at, const feature *f, bool pair)
{
    bool words = at < node->word_count;
    float strength = (pair ? 0.5f : words ? 0.45f : 0.8f) - 0.01f * (float)MIN(f->texts, 20);
    mc_trace_hit *from = g_array_index(l->sources, source, f->sources[0]).hit;

    if (mc_tracer_offer(l->tracer, node, words ? MC_LINK_PHRASE : MC_LINK_IDENTIFIER, from,
                        strength))
        node->hit->shared = spell(&l->tracer->text, &node->hit->record, node->terms + at, pair);
}

static bool is_telling(const lexicon *l, const mc_vertex *node)
{
    bool found = false;
    for (uint32_t i = 0; i < node->term_count; i++)
        found |= mc_sieve_has(&l->telling, node->terms[i]);
    return found;
}

static void link_node(lexicon *l, mc_vertex *node)
{
    uint32_t compared[SOURCES_PER_NODE];
    size_t count = 0;

    for (uint32_t i = 0; i < node->term_count; i++) {
        const feature *f =
            mc_sieve_has(&l->sieve, node->terms[i]) ? feature_of(l, node->terms[i]) : NULL;
        if (!f)
            continue;
        if (i >= node->word_count) {
            if (f->texts <= MOST_FOR_IDENTIFIER || (f->older == 0 && 2 * f->newer > f->texts))
                offer_feature(l, node, i, f, false);
            continue;
        }
        for (uint32_t j = 0; f->leads && j < f->source_count && count < SOURCES_PER_NODE; j++) {
            if (!holds(compared, count, f->sources[j])) {
                compared[count++] = f->sources[j];
                compare(l, &g_array_index(l->sources, source, f->sources[j]), node);
            }
        }
        if (f->is_name && f->texts <= MOST_FOR_PHRASE && f->older == 0)
            offer_feature(l, node, i, f, false);
        if (i + 1 == node->word_count || !mc_sieve_has(&l->sieve, node->terms[i + 1]))
            continue;
        const feature *pair = feature_of(l, mc_term_pair(node->terms + i));
        if (pair && pair->texts <= MOST_FOR_PHRASE &&
            (pair->older <= pair->newer || pair->texts == 1) &&
            (is_rare(l, f) || is_rare(l, feature_of(l, node->terms[i + 1]))))
            offer_feature(l, node, i, pair, true);
    }
}

static int compare_ranks(gconstpointer a, gconstpointer b)
{
    guint x = (*(mc_trace_hit *const *)a)->rank, y = (*(mc_trace_hit *const *)b)->rank;
    return MC_ORDER(x, y);
}

static void gather_sources(lexicon *l)
{
    g_autoptr(GPtrArray) confirmed = g_ptr_array_copy(l->tracer->confirmed, NULL, NULL);
    g_auto(mc_intmap) texts = {0};

    g_ptr_array_sort(confirmed, compare_ranks);
    for (guint i = 0; i < confirmed->len; i++) {
        mc_trace_hit *hit = confirmed->pdata[i];
        if (mc_intmap_add(&texts, hit->node->text, 1) == 1)
            add_source(l, hit);
    }
}

void mc_tracer_wording(mc_tracer *tracer)
{
    const mc_graph *graph = tracer->graph;
    const mc_lead *earliest = tracer->trace->earliest;
    g_autofree lexicon *l = g_new0(lexicon, 1);

    l->tracer = tracer;
    l->sources = g_array_new(FALSE, FALSE, sizeof(source));
    l->features = g_array_new(FALSE, FALSE, sizeof(feature));
    l->population = MAX(graph->size, LEAST_POPULATION);
    l->old = earliest ? mc_minute_of(earliest->since - PRELUDE) : MC_NO_MINUTE;
    gather_sources(l);
    for (uint32_t i = 0; i < graph->size; i++) {
        const mc_trace_hit *hit = mc_graph_next(graph, i)->hit;
        if (!hit || !hit->confirmed)
            count_features(l, i);
    }
    for (guint i = 0; i < l->sources->len; i++)
        choose_leading_words(l, &g_array_index(l->sources, source, i));
    for (uint32_t i = 0; i < graph->size; i++)
        if (is_telling(l, mc_graph_next(graph, i)))
            link_node(l, mc_graph_node(graph, i));

    for (guint i = 0; i < l->sources->len; i++)
        g_array_unref(g_array_index(l->sources, source, i).terms);
    g_array_unref(l->sources);
    g_array_unref(l->features);
    mc_intmap_clear(&l->index);
    mc_intmap_clear(&l->counted);
}
