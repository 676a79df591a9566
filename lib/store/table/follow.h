/* What a database's foreign keys make of a plan's edits. Private to lib/store/table. */
#pragma once
#include "store/table/changes.h"
#include "store/table/edit.h"

/* Both alter `edits`, which are mc_edit. Those that they add are the caller's to free, and one that
 * is not to be made loses both its sides. See store/table/edit.h. */
bool mc_database_follow(mc_database *database, GPtrArray *edits, const mc_follow_output *out,
                        GError **error);
bool mc_database_regroup(mc_database *database, GPtrArray *edits, const mc_follow_output *out,
                         GError **error);
