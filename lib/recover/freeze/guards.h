/* The two kinds of guard. Private to lib/recover. */
#pragma once
#include "store/importer.h"

/* Each of these returns false with `error` set if a guard cannot be placed or does not hold. */

/* `method` becomes "immutable", or "modes" where that flag cannot be set. */
bool mc_files_guard(const mc_guards *guards, const char **method, GError **error);
bool mc_files_prove(const mc_guards *guards, GError **error);
bool mc_files_thaw(const mc_store *store, GError **error);

bool mc_tables_guard(const mc_guards *guards, GError **error);
bool mc_tables_prove(const mc_guards *guards, GError **error);
bool mc_tables_thaw(const mc_store *store, GError **error);
/* Whether any has a freeze's trigger. `blocked`, which may be NULL, is as in mc_freeze_result. */
bool mc_tables_frozen(const mc_store *store, int64_t *blocked);

/* What the store's importer says must be guarded. */
mc_guards *mc_guards_of(const mc_store *store, GError **error);
