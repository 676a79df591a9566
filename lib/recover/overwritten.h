/* Poison may have taken the place of a true text that the archive still has. */
#pragma once
#include "recover/plan/plan.h"

/* Notes, for the live records that the plan takes out, which rollback brings such a text back. */
bool mc_plan_note_overwritten(mc_plan *plan, GError **error);
