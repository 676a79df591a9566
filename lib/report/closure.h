/* Whether an incident is over, as users and programs see it. */
#pragma once
#include "case/closure.h"

/* "3 of 5 reviewed", and how many are waived. */
char *mc_closure_progress(const mc_case_summary *summary);

/* Adds "reviewed", "review_total", "waived" and "open" to an open JSON object. */
void mc_closure_json_members(GString *out, const mc_case *c, const mc_case_summary *summary);
