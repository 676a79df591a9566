/* Finds given records in a stream, with their copies. Private to lib/recover. */
#pragma once
#include "recover/plan/plan.h"

typedef struct {
    const mc_record *record; /* the store's own reading, once `present` */
    bool present;
    GPtrArray *copies; /* of mc_record */
} mc_target;

typedef struct {
    mc_plan *plan;
    GPtrArray *all; /* of mc_target */
    GHashTable *by_key, *by_id;
} mc_targets;

mc_targets *mc_targets_new(mc_plan *plan);
void mc_targets_free(mc_targets *targets);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_targets, mc_targets_free)

/* Keeps a copy of `record`, unless it has that text of it already. */
void mc_targets_add(mc_targets *targets, const mc_record *record);

/* Keeps `record`, and returns true, if it is a target or a copy of one. */
bool mc_targets_offer(mc_targets *targets, const mc_record *record);
