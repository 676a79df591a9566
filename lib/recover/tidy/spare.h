/* The housekeeping in a quarantine. */
#pragma once
#include "archive/list/matcher.h"
#include "archive/list/verdict.h"
#include "recover/quarantine.h"

/* Plans a mark in place of the entry for each record that goes as junk, or whose owner keeps an
 * identical one. A text that is poison, by a verdict or by `listed`, is not spared. */
void mc_quarantine_spare(mc_plan *plan, const mc_quarantine_request *request,
                         const mc_verdicts *verdicts, const mc_list_matcher *listed);
