/* Returning stores, or a part of them, to an earlier state. */
#pragma once
#include "recover/plan/plan.h"
#include "store/filter.h"

typedef struct {
    const char *to;           /* a snapshot's number, a time, or a recorded backup */
    const char *const *names; /* only these records; may be NULL */
    mc_filter filter;         /* a change counts if the record passes it now or did then */
} mc_rollback_request;

/* Removes later records, reverts edits and brings back deletions, but for what is invalidated. */
mc_plan *mc_rollback_plan(const mc_plan_context *context, const mc_rollback_request *request,
                          GError **error);
