/* For a rollback between two states in which the same text was split into records differently, by
 * an earlier release or because a file has grown. Private to lib/recover. */
#pragma once
#include "recover/plan/plan.h"

/* Where one side has a record and the other its parts, replaces the edit of the whole by edits of
 * the parts that differ. */
void mc_plan_resplit(mc_plan *plan);
