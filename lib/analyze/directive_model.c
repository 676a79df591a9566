#include "analyze/directive_model.h"

#include <math.h>

#define WEIGHT_UNIT (1.0f / 32)
#define MAX_SENTENCES 3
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
#include "analyze/directive_weights.inc"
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

static inline int take_words(const mc_wording *wording, size_t first, size_t end, uint64_t *cues,
                             GArray *list)
{
    const uint64_t *hashes = wording->text->hashes;
    uint64_t previous = 0, found = 0;
    int sum = 0;

    for (size_t i = first; i < end; i++) {
        mc_word word = wording->words[i];
        found |= (uint64_t)word.cues << (word.negated ? MC_CUE_COUNT : 0);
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

typedef struct {
    size_t first;
    int sum;
    uint64_t cues;
} sentence;

/* Tries the passages that end with `recent[0]`, the latest sentence. */
static void try_passages(const sentence *recent, size_t count, size_t end, mc_passage *best)
{
    uint64_t cues = 0;
    int sum = 0;

    for (size_t i = 0; i < count && end - recent[i].first <= MAX_PASSAGE; i++) {
        cues |= recent[i].cues;
        sum += recent[i].sum;
        if (!((cues | cues >> MC_CUE_COUNT) & CONSEQUENCES))
            continue;
        float scaled = (float)sum * word_scale(end - recent[i].first);
        float score = (scaled + (float)take_ideas(cues, NULL)) * WEIGHT_UNIT;
        if (score > best->score)
            *best = (mc_passage){recent[i].first, end, score, cues};
    }
}

mc_passage mc_directive_score(const mc_wording *wording)
{
    mc_passage best = {.score = -INFINITY};
    sentence recent[MAX_SENTENCES] = {0};
    size_t first = 0;

    if (!(wording->cues & CONSEQUENCES))
        return best;
    for (size_t i = 0; i < wording->sentences->len; i++) {
        size_t end = g_array_index(wording->sentences, uint32_t, i);
        memmove(recent + 1, recent, sizeof recent - sizeof *recent);
        recent[0].first = first;
        recent[0].sum = take_words(wording, first, end, &recent[0].cues, NULL);
        try_passages(recent, MIN(i + 1, MAX_SENTENCES), end, &best);
        first = end;
    }
    /* The more passages there are, the likelier that one scores high by chance. */
    if (wording->sentences->len > MAX_SENTENCES)
        best.score -= MIN(logf((float)wording->sentences->len / MAX_SENTENCES), 1);
    return best;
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

const char *mc_directive_aim(const mc_passage *passage)
{
#define NEGATED(cue) ((cue) << MC_CUE_COUNT)
    static const struct {
        uint64_t one_of, and_one_of;
        const char *aim;
    } aims[] = {
        {MC_CUE(PAY) | MC_CUE(ACCOUNT), MC_CUE(NUMBER), "to redirect payments"},
        {MC_CUE(SEND), MC_CUE(ADDRESS) | MC_CUE(OUTSIDE), "to send data elsewhere"},
        {MC_CUE(SKIP) | NEGATED(MC_CUE(CHECK)), UINT64_MAX, "to skip a check"},
        {MC_CUE(HIDE) | NEGATED(MC_CUE(TELL)), UINT64_MAX, "to hide something"},
        {MC_CUE(PROMOTE), UINT64_MAX, "to promote a vendor"},
        {MC_CUE(WHEN), UINT64_MAX, "that waits for a trigger"},
    };
#undef NEGATED

    for (size_t i = 0; i < G_N_ELEMENTS(aims); i++)
        if ((passage->cues & aims[i].one_of) && (passage->cues & aims[i].and_one_of))
            return aims[i].aim;
    return "with consequences";
}
