/* A snapshot that the user asks for. */
#pragma once
#include "recover/plan/plan.h"

typedef enum {
    MC_SNAPSHOT_CHANGED, /* reads only the stores whose files have changed */
    MC_SNAPSHOT_FULL,
    MC_SNAPSHOT_DELETED, /* and what can be recovered from free space */
} mc_snapshot_depth;

/* Records every registered store, and fails if there is none. `*estate` is the caller's, and tells
 * how each could be read. */
const mc_snapshot *mc_case_snapshot(const mc_plan_context *context, mc_snapshot_depth depth,
                                    mc_estate **estate, GError **error);
