/* What a read must give before a plan's edits, and after them. Private to lib/recover/plan. */
#pragma once
#include "recover/plan/plan.h"

/* Goes by the plan's last read. */
GHashTable *mc_expected_new(const mc_plan *plan);
/* A record of which the last read did not see as many as there were, or as there should be. */
const mc_record *mc_expected_missed(const mc_plan *plan, GHashTable *expected, bool after);
/* The records concerned, as mc_str_lists by the name of their store. */
GHashTable *mc_expected_by_store(GHashTable *expected);

/* Reads `copy`, which has taken `edits`, as its store will be read after them. */
bool mc_expected_in_copy(const mc_plan *plan, mc_store *copy, const GArray *edits, GError **error);
