/* The guards on files and folders. Private to lib/recover. */
#pragma once
#include "store/importer.h"

/* Each of these returns false with `error` set if a guard cannot be placed or does not hold. */

/* Changes nothing. */
bool mc_files_can_guard(const mc_guards *guards, GError **error);
/* `method` becomes "immutable", or "modes" where that flag cannot be set. */
bool mc_files_guard(const mc_guards *guards, const char **method, GError **error);
bool mc_files_prove(const mc_guards *guards, GError **error);
bool mc_files_thaw(const mc_store *store, GError **error);
