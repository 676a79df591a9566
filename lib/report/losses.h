/* What a repair or a restore takes besides the records that it names. */
#pragma once
#include "archive/list/matcher.h"
#include "recover/proof/losses.h"

/* With `examples`, shows one of each place's texts, unless `concealer`, which may be NULL, matches
 * it. */
void mc_losses_lines(GString *out, mc_losses *losses, bool examples,
                     const mc_list_matcher *concealer);
/* Adds the member "losses". */
void mc_losses_json(GString *out, mc_losses *losses, bool reveal);
