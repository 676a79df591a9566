/* Edits by the name of their store, so that a pass over the stores need not search all for each. */
#pragma once
#include "store/edit.h"
#include "store/store.h"

typedef struct mc_edit_groups mc_edit_groups;

/* It holds copies of `edits` (of mc_edit), whose records must outlive it. */
mc_edit_groups *mc_edit_groups_new(const GArray *edits);
void mc_edit_groups_free(mc_edit_groups *groups);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_edit_groups, mc_edit_groups_free)

/* Lends the edits to `store`, which may be none, in the order that they came in. */
GArray *mc_edit_groups_of(mc_edit_groups *groups, const mc_store *store);
/* The same, once it has put them in the order that an importer takes them in. */
GArray *mc_edit_groups_in_order(mc_edit_groups *groups, const mc_store *store);
