/* Which stores are backups, and which only may be. */
#pragma once
#include "store/backup/tree.h"

/* Sets `taken_for` and `decided_at` of each mc_placed. Adds to `signs` each mc_sign that is worth
 * keeping and that the context lacks. */
void mc_signs_judge(mc_tree *tree, GPtrArray *signs);
