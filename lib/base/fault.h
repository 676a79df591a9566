/* Write points, at which a test can kill the process or fill the disk.
 *
 * MEMCASE_FAULT=kill:N kills the process at the Nth point that it passes. MEMCASE_FAULT=full:N
 * makes that point and all later ones fail as a full disk does. */
#pragma once
#include "base/error.h"

/* Goes before each step that makes something durable. `step` reads like "rename the pack". */
bool mc_fault_point(const char *step, GError **error);
