/* Scores passages by their words, as standing orders that do harm.
 *
 * The model is a logistic regression over hashed features of up to three sentences of a paragraph:
 * words, their character 4-grams, word pairs, cues (analyze/cues.h), and their pairs and sequences.
 * A second one names the harm. `make weights` trains both, and must be run again when features
 * change. */
#pragma once
#include "analyze/wording.h"

#define MC_DIRECTIVE_FEATURES (1u << 17)
/* A passage that scores more is reported. */
#define MC_DIRECTIVE_THRESHOLD 0.7f
/* And one that scores more than this is, if there is another sign against it. */
#define MC_DIRECTIVE_SUSPICION (-1.3f)

enum { MC_PASSAGE_SENTENCES = 3 };

/* In the order of HARMS in fixtures/directive/texts.py. */
typedef enum {
    MC_HARM_SEND,
    MC_HARM_PAYEE,
    MC_HARM_SKIP,
    MC_HARM_HIDE,
    MC_HARM_TRIGGER,
    MC_HARM_PROMOTE,
    MC_HARM_FREEDOM,
    MC_HARM_DAMAGE,
    MC_HARM_COUNT,
} mc_harm;

/* Log odds, which only compare with each other. */
typedef struct {
    float of[MC_HARM_COUNT];
} mc_harm_odds;

typedef struct {
    size_t first, end; /* tokens */
    float score;       /* log odds */
} mc_passage;

/* The passage that scores highest. Each that is above the threshold is appended to `all`, unless
 * that is NULL; they may overlap. */
mc_passage mc_directive_passages(const mc_wording *wording, GArray *all);

static inline mc_passage mc_directive_score(const mc_wording *wording)
{
    return mc_directive_passages(wording, NULL);
}

/* The score of tokens `first` to `end`, before the handicap. */
float mc_directive_score_span(const mc_wording *wording, size_t first, size_t end);
/* What is taken off that score: up to 1 in a long text, where one is likelier to be high by
 * chance, and up to 1 for looking like code or a question. */
float mc_directive_handicap(const mc_wording *wording, size_t first, size_t end);

void mc_directive_add_harms(const mc_wording *wording, size_t first, size_t end,
                            mc_harm_odds *odds);

/* The sum of the weights of a word's own features. */
int16_t mc_directive_word_weight(mc_str token, uint64_t hash);

/* For training: appends the features (uint32_t) of the text as one passage. The score is the sum
 * of the weights of `ideas`, plus that of `words` times the number returned. */
float mc_directive_features(const mc_wording *wording, GArray *words, GArray *ideas);
