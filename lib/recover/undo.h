/* Reversing an operation, or finishing one that was interrupted. */
#pragma once
#include "recover/plan/plan.h"

/* Whether an undo that stands has reversed it. */
bool mc_operation_is_undone(mc_archive *archive, const mc_operation *operation);

/* With a `number` of 0 it takes an interrupted operation, or else the last that stands and is not
 * itself an undo. Records written by others since make it fail with
 * MC_ERROR_CONFLICT, or with `skip_changed` are left alone. The list still applies. */
mc_plan *mc_undo_plan(const mc_plan_context *context, unsigned number, bool skip_changed,
                      GError **error);

/* What is left to do of the interrupted operation. */
mc_plan *mc_finish_plan(const mc_plan_context *context, bool skip_changed, GError **error);
