/* Where one backup ends and the next begins. */
#pragma once
#include "store/backup/tree.h"

/* Adds an mc_backup to `backups` for each whole backup among the stores that were taken for any. */
void mc_groups_find(const mc_tree *tree, GPtrArray *backups);
/* The same for `stores` that are all backups, and lie at or below the absolute path `top`. */
void mc_groups_of_all(const GPtrArray *stores, const char *top, const GPtrArray *live,
                      GPtrArray *backups);
