/* For a rollback between two states in which the same text was split into records differently, by
 * an earlier release or because a file has grown. Private to lib/recover. */
#pragma once
#include "recover/plan/plan.h"

/* Where one side has a record and the other its parts, replaces the edit of the whole by edits of
 * the parts that differ. */
void mc_plan_resplit(mc_plan *plan);

/* Release 0.1.0 saved the value of a pair (store/pair.h) without its key. Takes those that have not
 * changed out of the records that are only there `now`, and those that were only there `then`. */
void mc_resplit_drop_pairs(GPtrArray *now, GPtrArray *then);
