/* Chooses the marks by which a restore will know the records that a plan takes out as junk. */
#pragma once
#include "base/intmap.h"
#include "recover/plan/plan.h"

/* Adds a live record that stays to `staying`. */
void mc_marks_note_staying(mc_intmap *staying, const mc_record *record);

/* The mark for `record`, such that it keeps none of `staying` out. */
mc_digest mc_marks_choose(const mc_intmap *staying, const mc_record *record);

/* Plans an entry with `marks`. `ref` is that of the one record that it is for, and may be NULL;
 * `operation` is as in mc_planned_entry. */
void mc_plan_add_marks(mc_plan *plan, mc_str marks, const char *ref, unsigned operation);
