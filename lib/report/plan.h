/* Plans and their results as users see them. All text is escaped. */
#pragma once
#include "recover/freeze/freeze.h"

typedef struct {
    size_t cells;       /* of a line; SIZE_MAX for no limit */
    size_t most;        /* records to list under one heading; 0 for the counts alone */
    bool reveal;        /* the text of records that are, or are about to be, invalidated */
    bool reveal_doomed; /* that of the latter, even so */
} mc_plan_style;

/* What the plan will do. */
void mc_plan_lines(GString *out, const mc_plan *plan, const mc_plan_style *style);
/* What came of it, with how to undo it. */
void mc_plan_outcome(GString *out, const mc_plan *plan);
/* Appends its members to an open JSON object. */
void mc_plan_json_members(GString *out, const mc_plan *plan, bool reveal);

/* `results` is of mc_freeze_result. With `foreseen`, they say what would be done. */
void mc_freeze_results_lines(GString *out, const GPtrArray *results, bool foreseen);
/* The member `stores`. */
void mc_freeze_results_json(GString *out, const GPtrArray *results);
