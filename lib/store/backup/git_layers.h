/* A git repository or bundle in a stage: one layer for its tip, and one for its past. Private to
 * this folder. */
#pragma once
#include "store/backup/stage.h"

/* `path` is how `location` is shown, and `parent` may be NULL. With `tip_only`, the one layer is an
 * ordinary one, which may be edited and handed on. Returns the first layer. */
mc_layer *mc_stage_add_git(mc_stage *stage, const char *location, const char *path,
                           mc_layer *parent, bool tip_only, GError **error);

/* Tells a store that was found in `layer` whether it lies in git. */
void mc_layer_mark_store(const mc_layer *layer, mc_store *store);
