/* What a restore would bring back of the threads that are named for a forgotten owner. */
#pragma once
#include "archive/list/matcher.h"
#include "store/store.h"

/* Appends to `edits` (mc_edit, which own their records) the removal of each row of such a thread,
 * if one of `withheld` (its mc_record) was in it and no record is left. The rows are that owner's.
 */
bool mc_backup_drop_threads(mc_store *store, const mc_list_matcher *matcher,
                            const GPtrArray *withheld, GArray *edits, GError **error);
