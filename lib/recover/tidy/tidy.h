/* Housekeeping: takes junk out of the stores, and makes no incident of it. */
#pragma once
#include "recover/plan/plan.h"
#include "store/filter.h"

typedef struct {
    bool expired, duplicates, orphans, ownerless;
    const char *assign;          /* ownerless records get this owner, and stay; may be NULL */
    const char *const *findings; /* their ids, ending with NULL; may be NULL */
    const char *keep;            /* the ref or id of the copy of a finding that stays; or NULL */
    mc_filter filter;            /* only what passes is changed */
    mc_time now;
    /* The ceiling: so many records, or such a share of the live ones that pass the filter. */
    bool has_ceiling, ceiling_is_percent;
    uint64_t ceiling;
} mc_tidy_request;

/* Each record goes with its copies, and gets a mark on the list: see archive/list/tidied.h. Fails
 * with MC_ERROR_CONFLICT if more would be changed than the ceiling allows. */
mc_plan *mc_tidy_plan(const mc_plan_context *context, const mc_tidy_request *request,
                      GError **error);

/* Whether findings of this rule can be tidied. */
bool mc_tidy_mends(const char *rule);
