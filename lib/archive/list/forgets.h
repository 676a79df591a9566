/* Which forgets have begun and not ended with nothing left. A forget is several ledger entries, and
 * only its own command line can complete it, since the archive keeps neither the id nor the values.
 * It is known by its owner's list entry. Any later one completes a forget of values alone. */
#pragma once
#include "archive/list/list.h"

#define MC_FORGET_AGAIN "the forget is not finished until you run the same 'memcase forget' again"

/* `owner` is NULL for values alone. */
void mc_forgets_begin(mc_change *change, const mc_invalidation *owner);
/* `owners` are of mc_invalidation. */
void mc_forgets_end(mc_change *change, const GPtrArray *owners);

/* One whose owner has been taken off the list since does not count. */
size_t mc_forgets_unfinished(const mc_archive *archive, const mc_list *list);
