/* Scores passages by their meaning, as standing orders that do harm: a network with one hidden
 * layer, over gists of MC_DEPTH_MIDDLE. `make weights` trains it. */
#pragma once
#include "analyze/directive_model.h"
#include "meaning/gist.h"

/* Replaces the contents of `out` with what is to be embedded: the passage without markup or a final
 * stop, and with every address and account the same, as none of those tells an order from news. */
void mc_directive_input(mc_str passage, GString *out);

/* Weighs a passage's gist together with its mc_directive_score_span(), on the scale of the latter.
 * Adds to `harms` unless that is NULL. */
float mc_directive_judge(const mc_gist *gist, float by_words, mc_harm_odds *harms);
