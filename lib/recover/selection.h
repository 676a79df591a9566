/* The records that a trace or an audit points to, for mc_quarantine_request.records. */
#pragma once
#include "meaning/meaning.h"
#include "recover/plan/plan.h"

/* Both add copies of the records to `records`. */

/* All that a trace from the poison verdicts confirms, versions that only backups hold included. */
bool mc_select_confirmed(const mc_plan_context *context, GPtrArray *records, GError **error);

/* The records of these findings of an audit of the registered stores. `ids` ends with NULL.
 * `meaning` is as in mc_audit_options. `*junk` says whether all of them are housekeeping. */
bool mc_select_findings(const mc_plan_context *context, const char *const *ids, mc_time now,
                        mc_meaning *meaning, GPtrArray *records, bool *junk, GError **error);
