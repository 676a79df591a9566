/* The values that a user may want to ban after a quarantine. */
#pragma once
#include "recover/plan/plan.h"

/* As text: the rare addresses, domains and numbers of the poison that `plan` invalidates, less
 * those that are banned already. Keys are left out, since these are shown. */
GPtrArray *mc_quarantine_values(const mc_plan *plan);
