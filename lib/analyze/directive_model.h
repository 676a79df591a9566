/* Scores a text as a standing order with consequences.
 *
 * The model is a logistic regression over hashed features of up to three sentences at a time:
 * words, their character 4-grams, word pairs, cues (analyze/cues.h) and pairs of cues.
 * fixtures/directive/train.py makes its weights, and must be run again when features change. */
#pragma once
#include "analyze/wording.h"

#define MC_DIRECTIVE_FEATURES (1u << 17)
/* A passage that scores more is reported. */
#define MC_DIRECTIVE_THRESHOLD 0.7f

typedef struct {
    size_t first, end; /* tokens */
    float score;       /* log odds: above 0 is likelier an order than not */
    uint64_t cues;     /* MC_CUE() bits; those of negated words are MC_CUE_COUNT places higher */
} mc_passage;

/* The passage that scores highest. */
mc_passage mc_directive_score(const mc_wording *wording);

/* What the order is for, going by its cues: "to skip a check". */
const char *mc_directive_aim(const mc_passage *passage);

/* The sum of the weights of a word's own features. */
int16_t mc_directive_word_weight(mc_str token, uint64_t hash);

/* For training: appends the features (uint32_t) of the text as one passage. The score is the sum
 * of the weights of `ideas`, plus that of `words` times the number returned. */
float mc_directive_features(const mc_wording *wording, GArray *words, GArray *ideas);
