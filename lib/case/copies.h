/* Cleaned copies of all the backups in a folder. Each is a restore of its own. */
#pragma once
#include "case/restore.h"

typedef struct {
    const char *backup, *target;
    const mc_restore *restore; /* applied, unless this is a dry run; NULL if it failed */
    const GError *failure;
} mc_copy_outcome;

/* `model` is as for mc_case_prepare_restore(), but its `backup` and `output` are folders. A backup
 * that fails does not stop the others. Adds a sentence to `passed` for all else that lies there. */
bool mc_case_copy_backups(const mc_restore_request *model, const mc_list *exported,
                          void (*tell)(const mc_copy_outcome *copy, void *data), void *data,
                          GPtrArray *passed, GError **error);
