/* Finding the records that a user names, and giving verdicts on them. */
#pragma once
#include "archive/list/verdict.h"
#include "recover/plan/plan.h"

/* Finds each of `names` (refs or ids, ending with NULL) in the registered stores, or else in the
 * archive. `map` may be NULL. */
GPtrArray *mc_case_resolve(const mc_plan_context *context, const mc_map *map,
                           const char *const *names, GError **error);

/* Returns the records that got the verdict, or with `dry_run` would get it. `sentences` may be
 * NULL; it has the numbers, as text, of the sentences that are the poison in one record. */
GPtrArray *mc_case_mark(const mc_plan_context *context, mc_verdict verdict,
                        const char *const *names, const char *const *sentences, bool dry_run,
                        GError **error);

/* Reads each store, for its count, its status and its fields. */
bool mc_case_count_records(const mc_estate *estate, GError **error);
