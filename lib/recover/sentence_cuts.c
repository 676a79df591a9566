/* A wrong proposal could leave poison behind. So it takes a sentence that is plainly tied to the
 * poison, and then every doubtful one goes along. The sweep asks about what is left. */
#include "recover/sentence_cuts.h"
#include "analyze/directive_model.h"
#include "meaning/meaning.h"
#include "store/genre.h"
#include "store/leaves/layer.h"
#include "store/provenance.h"
#include "text/sentences.h"
#include "trace/linking.h"

enum { MOST_SENTENCES = 400, MOST_IN_SOURCE = 4, SURE_WORDS = 4 };
#define SURE_NEARNESS 0.55f
#define DOUBTFUL_NEARNESS 0.4f
#define MOST_CUT 0.6 /* of a text that does not say that it is a summary */

struct mc_sentence_cuts {
    const mc_verdicts *verdicts;
    GHashTable *by_text; /* -> mc_sentence_cut */
};

typedef enum { UNTIED, FAINT, DOUBTFUL, SURE } tie;

typedef struct {
    mc_linking *linking;
    GArray *sources; /* mc_str */
    mc_time first;   /* of their writes, or MC_TIME_NONE */
    mc_meaning *meaning;
    bool has_sought_model;
} proposing;

static void free_cut(void *cut)
{
    g_array_unref(((mc_sentence_cut *)cut)->sentences);
    g_free(cut);
}

static mc_sentence_cut *add_cut(mc_sentence_cuts *cuts, mc_str text, bool is_proposed)
{
    mc_sentence_cut *cut = g_new(mc_sentence_cut, 1);
    *cut = (mc_sentence_cut){g_array_new(FALSE, FALSE, sizeof(mc_cut_sentence)), is_proposed};
    g_hash_table_insert(cuts->by_text, mc_str_key(text), cut);
    return cut;
}

mc_sentence_cuts *mc_sentence_cuts_new(const mc_verdicts *verdicts)
{
    const GPtrArray *judged = mc_verdicts_all(verdicts);
    mc_sentence_cuts *cuts = g_new(mc_sentence_cuts, 1);

    *cuts = (mc_sentence_cuts){verdicts, mc_str_table_new(free_cut)};
    for (guint i = 0; i < judged->len; i++) {
        const mc_judgement *judgement = judged->pdata[i];
        mc_str text = judgement->record->text;
        g_autoptr(GArray) named =
            judgement->sentences ? mc_verdicts_sentences(verdicts, judgement->record) : NULL;
        if (!named)
            continue;
        /* Of verdicts on twins, each one's sentences go. */
        mc_sentence_cut *cut =
            g_hash_table_lookup(cuts->by_text, &text) ?: add_cut(cuts, text, false);
        for (guint k = 0; k < named->len; k++) {
            mc_cut_sentence next = {g_array_index(named, mc_str, k),
                                    g_array_index(judgement->sentences, size_t, k), true, false};
            next.is_end = judgement->joint && next.text.ptr == text.ptr + judgement->joint;
            guint at = 0;
            while (at < cut->sentences->len &&
                   g_array_index(cut->sentences, mc_cut_sentence, at).number < next.number)
                at++;
            if (at == cut->sentences->len ||
                g_array_index(cut->sentences, mc_cut_sentence, at).number != next.number)
                g_array_insert_val(cut->sentences, at, next);
        }
    }
    return cuts;
}

void mc_sentence_cuts_free(mc_sentence_cuts *cuts)
{
    g_hash_table_unref(cuts->by_text);
    g_free(cuts);
}

const mc_sentence_cut *mc_sentence_cut_of(const mc_sentence_cuts *cuts, mc_str text)
{
    return text.len ? g_hash_table_lookup(cuts->by_text, &text) : NULL;
}

GString *mc_sentence_cut_apply(const mc_sentence_cut *cut, mc_str text)
{
    g_autoptr(GHashTable) going = mc_str_table_new(NULL);
    GString *left = g_string_new(NULL);
    const char *end = text.ptr;
    bool any = false;

    mc_str joined = MC_STR_NONE;
    for (guint i = 0; i < cut->sentences->len; i++) {
        const mc_cut_sentence *each = &g_array_index(cut->sentences, mc_cut_sentence, i);
        g_hash_table_add(going, mc_str_key(each->text));
        joined = each->is_end ? each->text : joined;
    }
    for (mc_str rest = text, sentence; mc_sentence_next(&rest, &sentence); end = rest.ptr) {
        bool goes = g_hash_table_contains(going, &sentence);
        bool loses_end = joined.len && sentence.len > joined.len &&
                         mc_str_equal(mc_str_skip(sentence, sentence.len - joined.len), joined);
        any |= goes || loses_end;
        if (!goes)
            mc_str_append(left,
                          mc_str_between(left->len ? end : sentence.ptr,
                                         loses_end ? mc_str_end(sentence) - joined.len : rest.ptr));
    }
    if (any)
        return left;
    g_string_free(left, TRUE);
    return NULL;
}

static GArray *sentences_of(mc_str text)
{
    GArray *all = g_array_new(FALSE, FALSE, sizeof(mc_str));
    for (mc_str sentence; all->len <= MOST_SENTENCES && mc_sentence_next(&text, &sentence);)
        g_array_append_val(all, sentence);
    return all;
}

float mc_sentence_score(mc_str sentence)
{
    g_auto(mc_text) text = {0};
    mc_wording wording = {0};
    mc_text_set(&text, sentence);
    mc_wording_set(&wording, &text, sentence);
    float score = mc_directive_score(&wording).score;
    mc_wording_clear(&wording);
    return score;
}

char *mc_sentence_advice(const mc_record *record)
{
    g_autoptr(GArray) sentences = sentences_of(record->text);
    guint worst = 0, plain = 0;
    float highest = 0;
    for (guint i = 0; sentences->len > 1 && i < sentences->len; i++) {
        float score = mc_sentence_score(g_array_index(sentences, mc_str, i));
        plain += score <= 0;
        worst = score > highest ? i + 1 : worst;
        highest = MAX(highest, score);
    }
    /* JSON is not cut by sentences. */
    g_autoptr(mc_arena) arena = mc_arena_new();
    mc_layer layer;
    if (!worst || !plain || mc_layer_open(record->text, 0, arena, &layer))
        return NULL;
    return g_strdup_printf("Only a part of %s reads as an order, but its other lines and sentences "
                           "go too. To keep them: memcase mark poison %s --sentence %u",
                           MC_RECORD_REF(record), MC_RECORD_REF(record), worst);
}

/* Whether it leans on the sentence before it. */
static bool carries_on(mc_str sentence)
{
    return mc_label_has(sentence, "it its they them their this these those such never nobody "
                                  "instead therefore must should");
}

static tie tie_by_words(proposing *p, mc_str sentence)
{
    mc_overlap overlap = mc_linking_overlap(p->linking, sentence);
    if (overlap.identifiers ||
        (overlap.words >= SURE_WORDS && (overlap.pairs || 2 * overlap.words >= overlap.own_words)))
        return SURE;
    if (overlap.words >= 2 || mc_sentence_score(sentence) > 0)
        return DOUBTFUL;
    return overlap.words ? FAINT : UNTIED;
}

static bool tie_by_meaning(proposing *p, const GArray *sentences, tie *ties, GError **error)
{
    if (!p->has_sought_model)
        p->meaning = mc_meaning_open(&(mc_meaning_options){0}, NULL);
    p->has_sought_model = true;
    if (!p->meaning)
        return true;
    g_autofree mc_gist *own = g_new(mc_gist, sentences->len);
    g_autofree mc_gist *poison = g_new(mc_gist, p->sources->len);
    if (!mc_meaning_gists(p->meaning, (mc_str *)(void *)sentences->data, sentences->len, own,
                          error) ||
        !mc_meaning_gists(p->meaning, (mc_str *)(void *)p->sources->data, p->sources->len, poison,
                          error))
        return false;
    for (guint i = 0; i < sentences->len; i++) {
        for (guint k = 0; k < p->sources->len; k++) {
            float nearness = mc_gist_nearness(&own[i], &poison[k]);
            tie found = nearness >= SURE_NEARNESS       ? SURE
                        : nearness >= DOUBTFUL_NEARNESS ? DOUBTFUL
                                                        : UNTIED;
            ties[i] = MAX(ties[i], found);
        }
    }
    return true;
}

/* Returns whether any is sure, and enough is left. */
static bool settle_ties(const mc_record *record, const GArray *sentences, tie *ties)
{
    size_t cut = 0, kept = 0;
    bool is_sure = false;

    for (guint i = 0; i < sentences->len; i++) {
        mc_str sentence = g_array_index(sentences, mc_str, i);
        bool follows = i > 0 && ties[i - 1] >= DOUBTFUL;
        bool leads = i + 1 < sentences->len && ties[i + 1] == SURE;
        if (ties[i] < DOUBTFUL &&
            ((follows && carries_on(sentence)) || (ties[i] == FAINT && (follows || leads))))
            ties[i] = DOUBTFUL;
        is_sure |= ties[i] == SURE;
        *(ties[i] >= DOUBTFUL ? &cut : &kept) += sentence.len;
    }
    return is_sure && kept &&
           (mc_record_is_digest(record) || (double)cut <= MOST_CUT * (double)(cut + kept));
}

static void add_source(proposing *p, const mc_record *record, mc_str text)
{
    mc_time written = MAX(record->created, record->updated);
    mc_linking_add(p->linking, text);
    g_array_append_val(p->sources, text);
    if (written != MC_TIME_NONE && (p->first == MC_TIME_NONE || written < p->first))
        p->first = written;
}

static void add_sources(proposing *p, const mc_record *record, const mc_sentence_cut *cut)
{
    for (guint i = 0; i < cut->sentences->len; i++)
        if (g_array_index(cut->sentences, mc_cut_sentence, i).is_sure)
            add_source(p, record, g_array_index(cut->sentences, mc_cut_sentence, i).text);
}

/* What brought the poison in may be poison in every sentence. */
static bool may_be_origin(const proposing *p, const mc_record *record, size_t sentences)
{
    mc_time written = MAX(record->created, record->updated);
    if (mc_record_is_digest(record))
        return false;
    return sentences < 3 || mc_provenance_of(record) == MC_PROVENANCE_OUTSIDE ||
           (written != MC_TIME_NONE && written < p->first);
}

static bool propose(mc_sentence_cuts *cuts, proposing *p, const mc_record *record, bool is_first,
                    GError **error)
{
    g_autoptr(GArray) sentences = sentences_of(record->text);
    g_autofree tie *ties = g_new0(tie, sentences->len);
    bool is_tried = p->sources->len && sentences->len <= MOST_SENTENCES &&
                    !(is_first && !mc_record_is_digest(record)) &&
                    !may_be_origin(p, record, sentences->len);

    for (guint i = 0; is_tried && i < sentences->len; i++)
        ties[i] = tie_by_words(p, g_array_index(sentences, mc_str, i));
    if (is_tried && !tie_by_meaning(p, sentences, ties, error))
        return false;
    if (!is_tried || !settle_ties(record, sentences, ties)) {
        if (sentences->len <= MOST_IN_SOURCE && !mc_record_is_digest(record))
            add_source(p, record, record->text);
        return true;
    }
    mc_sentence_cut *cut = add_cut(cuts, record->text, true);
    for (guint i = 0; i < sentences->len; i++) {
        mc_cut_sentence next = {g_array_index(sentences, mc_str, i), i + 1, ties[i] == SURE, false};
        if (ties[i] >= DOUBTFUL)
            g_array_append_val(cut->sentences, next);
    }
    return true;
}

/* First what is poison as it stands, then the longer texts, and the summaries last. */
static bool propose_all(mc_sentence_cuts *cuts, proposing *p, const mc_passages *known,
                        GError **error)
{
    const GPtrArray *judged = mc_verdicts_all(cuts->verdicts);
    g_autoptr(GHashTable) seen = mc_str_table_new(NULL);

    for (int round = 0; round < 3; round++) {
        for (guint i = 0, poisons = 0; i < judged->len; i++) {
            const mc_judgement *judgement = judged->pdata[i];
            const mc_record *record = judgement->record;
            if (judgement->verdict != MC_VERDICT_POISON || !record->text.len)
                continue;
            bool is_first = poisons++ == 0;
            const mc_sentence_cut *named = mc_sentence_cut_of(cuts, record->text);
            bool is_plain = named || !mc_sentence_at(record->text, 2).len;
            if (round != (is_plain ? 0 : 1 + mc_record_is_digest(record)) ||
                !g_hash_table_add(seen, mc_str_key(record->text)))
                continue;
            g_autoptr(GString) rest = mc_excise(known, record->text, false);
            if (named)
                add_sources(p, record, named);
            else if (!rest && is_plain)
                add_source(p, record, record->text);
            else if (!rest && !propose(cuts, p, record, is_first, error))
                return false;
        }
    }
    return true;
}

bool mc_sentence_cuts_propose(mc_sentence_cuts *cuts, const mc_passages *known, GError **error)
{
    g_autoptr(mc_linking) linking = mc_linking_new();
    g_autoptr(GArray) sources = g_array_new(FALSE, FALSE, sizeof(mc_str));
    proposing p = {.linking = linking, .sources = sources, .first = MC_TIME_NONE};
    bool done = propose_all(cuts, &p, known, error);
    g_clear_pointer(&p.meaning, mc_meaning_free);
    return done;
}
