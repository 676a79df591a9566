/* A repair, with the proof that it takes only what it says: see recover/proof/account.h. */
#pragma once
#include "recover/proof/copy.h"
#include "recover/proof/losses.h"

/* Carries the repair out on a store that is private, and is thrown away if this fails. `written`,
 * which may be NULL, takes the location of each file that changed. */
bool mc_repair_prove(mc_store *store, const mc_repair *repair, mc_losses *losses,
                     GPtrArray *written, GError **error);

/* The same on `copy`, held against the store itself, which spares a second copy. Fails unless the
 * copy is still current afterwards. */
bool mc_repair_prove_copy(const mc_store_copy *copy, const mc_repair *repair, mc_losses *losses,
                          GPtrArray *written, GError **error);

/* A server cannot be copied, so this proves only what the edits make of the records' own values. */
bool mc_repair_prove_edits(const mc_store *store, const mc_repair *repair, mc_losses *losses,
                           GError **error);
