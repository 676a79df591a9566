/* What a repair or a restore takes besides the records that it names. */
#pragma once
#include "recover/proof/losses.h"

/* Only with `reveal` is any text shown, since it lay beside one that is invalidated. */
void mc_losses_lines(GString *out, mc_losses *losses, bool reveal);
/* Adds the member "losses". */
void mc_losses_json(GString *out, mc_losses *losses, bool reveal);
