/* Finds given records in a stream, with their copies. Private to lib/recover. */
#pragma once
#include "recover/plan/plan.h"
#include "store/relation.h"

typedef struct {
    const mc_record *record; /* the store's own reading, once `present` */
    bool present;
    GPtrArray *copies; /* of mc_record; other targets may have the same */
} mc_target;

typedef struct {
    mc_plan *plan;
    GPtrArray *all;      /* of mc_target */
    GPtrArray *versions; /* for each record, a GPtrArray of its mc_target */
    mc_family *family;   /* of those */
    GHashTable *edited;  /* a record -> the index of its edit */
} mc_targets;

mc_targets *mc_targets_new(mc_plan *plan);
void mc_targets_free(mc_targets *targets);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_targets, mc_targets_free)

/* Keeps a copy of `record`, unless it has that text of it already. */
void mc_targets_add(mc_targets *targets, const mc_record *record);

/* Keeps `record`, and returns true, if it is a target or a copy of one. */
bool mc_targets_offer(mc_targets *targets, const mc_record *record);

/* Plans taking out a target's record or one of its copies: see mc_removal_of(). */
void mc_targets_take_out(mc_targets *targets, const mc_record *record);
/* Plans rewording a copy, unless it has an edit already: a copy of several records goes when any of
 * them goes. */
void mc_targets_reword_copy(mc_targets *targets, const mc_record *copy, const mc_record *after);
