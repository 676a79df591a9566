/* Whether a store looks like a copy of another, by its name and its first records. */
#pragma once
#include "store/backup/tree.h"

typedef struct mc_likeness mc_likeness;

mc_likeness *mc_likeness_new(const mc_tree *tree);
void mc_likeness_free(mc_likeness *likeness);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_likeness, mc_likeness_free)

/* To be called after the `weight` of any place has changed. */
void mc_likeness_forget(mc_likeness *likeness);

/* Both compare `store` with those whose paths bear no sign as heavy as `weight`, and give the path
 * of one, or NULL. */

/* One of the same format and, but for dates and words such as "old", the same name. */
const char *mc_likeness_namesake(mc_likeness *likeness, const mc_store *store, mc_hint weight);
/* One that holds most of its first records. */
const char *mc_likeness_original(mc_likeness *likeness, const mc_placed *one, mc_hint weight);
