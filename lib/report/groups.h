/* One poisoned record trips many rules. A reader wants to see it once. */
#pragma once
#include "analyze/audit.h"

/* Whether its records are rival accounts, of which one is likely to be right. */
bool mc_finding_has_sides(const mc_finding *finding);

/* Arrays of the lent `findings`, in their order. The first of each array has all the records of the
 * others, which begin with the same text. */
GPtrArray *mc_group_findings(const GPtrArray *findings);
