/* The report on a case, after an incident or a routine audit. */
#pragma once
#include "case/case.h"
#include "report/markup.h"

/* The case has been traced, audited and checked. `reveal` shows the text of invalidated records. */
void mc_incident_page(mc_markup *page, const mc_case *c, bool reveal);

/* Appends the first screen's answers to an open JSON object. */
void mc_incident_json_members(GString *out, const mc_case *c, bool reveal);
