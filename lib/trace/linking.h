/* Which sentences of a text tie it to known poison, by their identifiers, phrases and words. */
#pragma once
#include "base/str.h"

typedef struct mc_linking mc_linking;

mc_linking *mc_linking_new(void);
void mc_linking_free(mc_linking *linking);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_linking, mc_linking_free)

/* Adds a text that is poison. */
void mc_linking_add(mc_linking *linking, mc_str text);

/* What a sentence has in common with all that poison. */
typedef struct {
    size_t identifiers, pairs, words; /* each distinct one counts once */
    size_t own_words;
} mc_overlap;

mc_overlap mc_linking_overlap(mc_linking *linking, mc_str sentence);

/* The sentence of either text that has the most in common; unknown if none has anything. */
mc_str mc_linking_best(mc_linking *linking, mc_str text, mc_str other_text);
