/* Tells the leaves that a plan shows, as the texts and fields of its records, from its losses. */
#pragma once
#include "recover/proof/difference.h"
#include "recover/proof/losses.h"
#include "recover/proof/repair.h"

/* The edit whose native bytes have this value, or NULL. */
typedef const mc_edit *(*mc_edit_finder)(mc_str value, void *data);

/* Adds to `losses` those of `changes` (mc_leaf_change) that went and were not shown. */
void mc_shown_note_losses(const mc_store *store, const mc_repair *repair, const GArray *changes,
                          mc_edit_finder find, void *data, mc_losses *losses);

/* Where a change is counted. A store's own accounts are counted by table, and not by column. */
mc_loss *mc_loss_of(mc_losses *losses, const mc_store *store, const mc_leaf_change *change);
