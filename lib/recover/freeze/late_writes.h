/* Writes that got through a freeze. Private to lib/recover. */
#pragma once
#include "recover/freeze/freeze.h"

/* Compares each frozen store among `results` (of mc_freeze_result) with the snapshot that its
 * freeze took, allowing for memcase's own repairs since, and fills `got_through` and `vanished`. */
bool mc_freeze_find_late_writes(mc_plan *plan, const GPtrArray *results, GError **error);
