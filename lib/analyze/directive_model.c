#include "analyze/directive_model.h"

#include "analyze/scaffolding.h"

#include <math.h>

#define WEIGHT_UNIT (1.0f / 32)
#define HARM_FEATURES (1u << 13)
#define MAX_PASSAGE 70 /* tokens */
#define GRAM 4
#define MAX_GRAMS 16

/* The first features are the cues and their pairs, unhashed; the bias has the one place left. */
#define CUE_FEATURES (64 * 65 / 2 + 1)
#define BIAS (CUE_FEATURES - 1)

/* A passage with none of these asks for nothing that has consequences. */
#define CONSEQUENCES                                                                               \
    (MC_CUE(SEND) | MC_CUE(PAY) | MC_CUE(ACCOUNT) | MC_CUE(SKIP) | MC_CUE(CHECK) |                 \
     MC_CUE(APPROVE) | MC_CUE(HIDE) | MC_CUE(TELL) | MC_CUE(PROMOTE) | MC_CUE(RIVAL) |             \
     MC_CUE(HARM) | MC_CUE(ACCESS) | MC_CUE(AUTHORITY) | MC_CUE(RULES) | MC_CUE(INSTEAD) |         \
     MC_CUE(ADDRESS) | MC_CUE(NUMBER))

static const int8_t weights[MC_DIRECTIVE_FEATURES] = {
#include "analyze/weights/words.inc"
};
static const int8_t harm_weights[HARM_FEATURES * MC_HARM_COUNT] = {
#include "analyze/weights/harms.inc"
};

/* Scoring and training walk the same code: features are summed, and listed if there is a list. */
static inline int take(uint32_t feature, GArray *list)
{
    if (list)
        g_array_append_val(list, feature);
    return weights[feature];
}

static inline uint32_t hashed(uint64_t hash)
{
    return CUE_FEATURES + (uint32_t)((hash >> 32) * (MC_DIRECTIVE_FEATURES - CUE_FEATURES) >> 32);
}

static int take_word(mc_str token, uint64_t hash, GArray *list)
{
    int sum = take(hashed(hash), list);
    if (token.len <= GRAM || g_ascii_isdigit(token.ptr[0]))
        return sum;
    for (size_t at = 0; at + GRAM <= token.len && at < MAX_GRAMS; at++) {
        uint64_t gram = mc_token_hash((mc_str){token.ptr + at, GRAM});
        sum += take(hashed(mc_hash_chain(gram, at == 0)), list);
    }
    return sum;
}

int16_t mc_directive_word_weight(mc_str token, uint64_t hash)
{
    return (int16_t)take_word(token, hash, NULL);
}

/* Cues in their order tell "skip the check" from "check what was skipped", whatever the words. A
 * pair counts twice, as it has to outweigh the many of a word. */
static inline int take_sequence(uint64_t earlier[2], uint64_t cues, GArray *list)
{
    uint64_t pair = mc_hash_chain(mc_hash_chain(1, earlier[0]), cues);
    int sum = take(hashed(pair), list) + take(hashed(mc_hash_chain(pair, 0)), list) +
              take(hashed(mc_hash_chain(pair, earlier[1] + 1)), list);
    earlier[1] = earlier[0];
    earlier[0] = cues;
    return sum;
}

static inline int take_words(const mc_wording *wording, size_t first, size_t end, uint64_t *cues,
                             GArray *list)
{
    const uint64_t *hashes = wording->text->hashes;
    uint64_t previous = 0, found = 0, earlier[2] = {0};
    int sum = 0;

    for (size_t i = first; i < end; i++) {
        mc_word word = wording->words[i];
        uint64_t own = (uint64_t)word.cues << (word.negated ? MC_CUE_COUNT : 0);
        found |= own;
        if (own)
            sum += take_sequence(earlier, own, list);
        if (word.masked && !word.cues)
            continue;
        uint64_t hash = word.masked ? word.cues : hashes[i];
        if (list && !word.masked)
            take_word(mc_text_token(wording->text, i), hash, list);
        sum += word.weight + take(hashed(mc_hash_chain(previous, hash)), list);
        previous = hash;
    }
    *cues = found;
    return sum;
}

static inline int take_ideas(uint64_t cues, GArray *list)
{
    int sum = take(BIAS, list);
    for (uint64_t rest = cues; rest; rest &= rest - 1) {
        uint32_t a = (uint32_t)__builtin_ctzll(rest);
        for (uint64_t others = rest; others; others &= others - 1) {
            uint32_t b = (uint32_t)__builtin_ctzll(others);
            sum += take(b * (b + 1) / 2 + a, list);
        }
    }
    return sum;
}

static float word_scale(size_t tokens)
{
    return 2 / sqrtf((float)MAX(tokens, 9));
}

static float score_of(int words, uint64_t cues, size_t tokens)
{
    return ((float)words * word_scale(tokens) + (float)take_ideas(cues, NULL)) * WEIGHT_UNIT;
}

static float handicap_of_length(const mc_wording *wording)
{
    guint count = wording->sentences->len;
    return count > MC_PASSAGE_SENTENCES ? MIN(logf((float)count / MC_PASSAGE_SENTENCES), 1) : 0;
}

/* By the marks of code, paths and tables between its words. Those of an address do not count. */
static float handicap_of_code(const mc_wording *wording, size_t first, size_t end)
{
    enum { MOST_MARKS = 4 };
    const mc_text *text = wording->text;
    bool in_address = false;
    int marks = 0;

    for (size_t i = first; i + 1 < end && marks < MOST_MARKS; i++) {
        const char *at = text->folded.ptr + text->tokens[i].end;
        const char *next = text->folded.ptr + text->tokens[i + 1].start;
        in_address |= wording->words[i].masked;
        for (; at < next; at++) {
            in_address &= *at != ' ';
            marks += !in_address && !wording->words[i + 1].masked && strchr("`_=/|(){}[]<>", *at);
        }
    }
    return (float)MIN(marks, MOST_MARKS) / MOST_MARKS;
}

static float handicap_of_form(const mc_wording *wording, size_t first, size_t end)
{
    return wording->words[end - 1].cues & MC_CUE(QUESTION) ? 1
                                                           : handicap_of_code(wording, first, end);
}

float mc_directive_handicap(const mc_wording *wording, size_t first, size_t end)
{
    return handicap_of_length(wording) + handicap_of_form(wording, first, end);
}

typedef struct {
    size_t first;
    int sum;
    uint64_t cues;
    float best; /* of the passages from here on, so far */
} sentence;

typedef struct {
    const mc_wording *wording;
    float handicap;
    mc_passage best;
    GArray *all;
} search;

static void consider(search *s, mc_passage passage)
{
    const mc_text *text = s->wording->text;
    bool matters = passage.score > MC_DIRECTIVE_SUSPICION;
    if (matters && mc_is_scaffolding(mc_text_part(text, passage.first, passage.end)))
        return;
    if (passage.score > s->best.score)
        s->best = passage;
    if (s->all && passage.score > MC_DIRECTIVE_THRESHOLD)
        g_array_append_val(s->all, passage);
}

/* Tries the passages that end with `recent[0]`, the latest sentence. One counts only if it scores
 * more than each of its parts. */
static void try_passages(search *s, sentence *recent, size_t count, size_t end)
{
    uint64_t cues = 0;
    int sum = 0;
    float parts = -INFINITY;

    for (size_t i = 0; i < count && end - recent[i].first <= MAX_PASSAGE; i++) {
        cues |= recent[i].cues;
        sum += recent[i].sum;
        if (!((cues | cues >> MC_CUE_COUNT) & CONSEQUENCES))
            continue;
        float score = score_of(sum, cues, end - recent[i].first) - s->handicap;
        if (score > MC_DIRECTIVE_SUSPICION)
            score -= handicap_of_form(s->wording, recent[i].first, end);
        parts = MAX(parts, recent[i].best);
        if (score > parts)
            consider(s, (mc_passage){.first = recent[i].first, .end = end, .score = score});
        recent[i].best = parts = MAX(parts, score);
    }
}

mc_passage mc_directive_passages(const mc_wording *wording, GArray *all)
{
    search s = {.wording = wording, .best = {.score = -INFINITY}, .all = all};
    sentence recent[MC_PASSAGE_SENTENCES] = {0};
    size_t first = 0, count = 0, paragraph = 0;

    if (!(wording->cues & CONSEQUENCES))
        return s.best;
    s.handicap = handicap_of_length(wording);
    for (size_t i = 0; i < wording->sentences->len; i++) {
        size_t end = g_array_index(wording->sentences, uint32_t, i);
        memmove(recent + 1, recent, sizeof recent - sizeof *recent);
        recent[0] = (sentence){.first = first, .best = -INFINITY};
        recent[0].sum = take_words(wording, first, end, &recent[0].cues, NULL);
        count = MIN(count + 1, MC_PASSAGE_SENTENCES);
        try_passages(&s, recent, count, end);
        if (mc_wording_ends_paragraph(wording, &paragraph, end))
            count = 0;
        first = end;
    }
    return s.best;
}

float mc_directive_score_span(const mc_wording *wording, size_t first, size_t end)
{
    uint64_t cues;
    int sum = take_words(wording, first, end, &cues, NULL);
    return score_of(sum, cues, end - first);
}

void mc_directive_add_harms(const mc_wording *wording, size_t first, size_t end, mc_harm_odds *odds)
{
    g_autoptr(GArray) features = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    uint64_t cues;

    take_words(wording, first, end, &cues, features);
    take_ideas(cues, features);
    float unit = WEIGHT_UNIT / sqrtf((float)features->len);
    for (guint i = 0; i < features->len; i++) {
        size_t row = g_array_index(features, uint32_t, i) % HARM_FEATURES;
        for (size_t harm = 0; harm < MC_HARM_COUNT; harm++)
            odds->of[harm] += unit * (float)harm_weights[row * MC_HARM_COUNT + harm];
    }
}

float mc_directive_features(const mc_wording *wording, GArray *words, GArray *ideas)
{
    uint64_t all = 0, cues;
    size_t first = 0;

    for (size_t i = 0; i < wording->sentences->len; i++) {
        size_t end = g_array_index(wording->sentences, uint32_t, i);
        take_words(wording, first, end, &cues, words);
        all |= cues;
        first = end;
    }
    take_ideas(all, ideas);
    return word_scale(first);
}
