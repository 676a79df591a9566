/* A snapshot that the user asks for. */
#pragma once
#include "recover/plan/plan.h"

/* Records every registered store, and fails if there is none. `*estate` is the caller's, and tells
 * how each could be read. */
const mc_snapshot *mc_case_snapshot(const mc_plan_context *context, bool with_deleted,
                                    mc_estate **estate, GError **error);
