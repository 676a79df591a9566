/* While a thread tries a repair on a private copy, nothing that it writes needs to be durable, and
 * it may write nowhere else. */
#pragma once
#include "base/error.h"

/* Returns the folder that was set before. `folder` is absolute and lent; NULL ends a rehearsal. */
const char *mc_rehearsal_set(const char *folder);
bool mc_rehearsal_is_on(void);

/* Fails if a rehearsal is on and `path` lies outside its folder. */
bool mc_rehearsal_admits(const char *path, GError **error);
