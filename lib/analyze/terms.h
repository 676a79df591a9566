/* The set of words that say what a text is about, for comparing two texts whatever their order. */
#pragma once
#include "text/text.h"

/* Of uint32_t, ascending and distinct. Common words are left out, and long ones cut to a stem. */
GArray *mc_terms_of(const mc_text *text);
/* The term of one token, which is odd, or 0 for a common word. */
uint32_t mc_term_at(const mc_text *text, size_t index);

/* The share of `part` that `whole` holds; 0 if `part` is empty. */
double mc_terms_share(const GArray *part, const GArray *whole);

/* Sets `words` to those that have a capital in `raw`, which folding would drop. `openers` takes in
 * the ones that may have it only for opening a sentence. */
void mc_capitalised_words(mc_str raw, bool openers, mc_text *words);
