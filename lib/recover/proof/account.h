/* Conservation: whether what a repair did to a store's leaves is what its edits say. */
#pragma once
#include "recover/proof/difference.h"
#include "recover/proof/losses.h"
#include "recover/proof/repair.h"

/* Fails with MC_ERROR_FAILED, naming the place, if a value went that no edit has saved, a text came
 * that none holds, an edit was not made, or something no longer parses. What else went or changed,
 * and is not the text or a field of an edit's record, is added to `losses`. */
bool mc_account_settle(const mc_store *store, const mc_repair *repair,
                       const mc_difference *difference, mc_losses *losses, GError **error);
