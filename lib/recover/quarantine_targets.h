/* Finding the records that a quarantine is about. Private to lib/recover. */
#pragma once
#include "archive/list/verdict.h"
#include "recover/plan/targets.h"
#include "recover/quarantine.h"

/* Reads the plan's stores for what the request picks, each with its copies. The other records that
 * their entries would match go to `plan->matching`. */
mc_targets *mc_quarantine_targets(mc_plan *plan, const mc_quarantine_request *request,
                                  mc_verdicts *verdicts, GError **error);

/* Whether the request or a verdict says so. */
bool mc_quarantine_is_poison(const mc_quarantine_request *request, mc_verdicts *verdicts,
                             const mc_record *record);

/* That of the entry which the record is to get. */
mc_scope mc_quarantine_scope(const mc_quarantine_request *request, mc_verdicts *verdicts,
                             const mc_record *record);
