/* Finding the records that a user names, and giving verdicts on them. */
#pragma once
#include "archive/list/verdict.h"
#include "recover/plan/plan.h"

/* Finds each of `names` (refs or ids, ending with NULL) in the registered stores, or else in the
 * archive. `map` may be NULL. */
GPtrArray *mc_case_resolve(const mc_plan_context *context, const mc_map *map,
                           const char *const *names, GError **error);

typedef struct {
    mc_verdict verdict;
    const char *const *names;
    /* May be NULL: the numbers, as text, of the sentences that are the poison in one record. */
    const char *const *sentences;
    /* Without either, the poison in a record that has only gained text is what it has gained. */
    bool whole;
    bool dry_run;
} mc_mark_request;

/* Returns the records that got the verdict, or would get it. Adds to `notes` what the user should
 * know of how much of each is meant. */
GPtrArray *mc_case_mark(const mc_plan_context *context, const mc_mark_request *request,
                        GPtrArray *notes, GError **error);

/* Reads each store, for its count, its status and its fields. */
bool mc_case_count_records(const mc_estate *estate, GError **error);
