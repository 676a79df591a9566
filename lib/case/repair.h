/* The repairs that take a step before their plan. The front ends ask recover/ for the others. */
#pragma once
#include "recover/quarantine.h"
#include "recover/rollback.h"

typedef struct {
    bool confirmed;              /* all that a trace confirms */
    const char *const *findings; /* the ids of findings, ending with NULL; may be NULL */
    mc_time now;                 /* for the audit that finds them */
} mc_selection;

/* The `records`, `poison` and `junk` of `request` are taken from `selection`. */
mc_plan *mc_case_plan_quarantine(const mc_plan_context *context, const mc_selection *selection,
                                 mc_quarantine_request request, GError **error);

/* A backup that the archive has not seen is recorded first, which fails in a dry run. */
mc_plan *mc_case_plan_rollback(const mc_plan_context *context, const mc_rollback_request *request,
                               bool dry_run, GError **error);
