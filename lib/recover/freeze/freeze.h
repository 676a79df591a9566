/* Stopping a store's writers. All that a thaw needs is kept in or on the store itself: triggers are
 * known by their names, and each guarded file carries its former mode. */
#pragma once
#include "recover/plan/plan.h"

/* What a freeze or a thaw found and did in one store. */
typedef struct {
    mc_store *store;
    bool frozen;        /* proved by a test write */
    bool thawed;        /* it was frozen until now */
    const char *method; /* "triggers", "immutable", "modes", two of them joined by "+", or NULL */
    char *trouble;      /* why it is not as was asked, or NULL */
    bool needs_force;   /* that trouble ends with mc_freeze_request.force */
    GPtrArray *caveats; /* text: what the freeze cannot stop */
    GArray *holders;    /* of mc_process */
    int64_t blocked;    /* writes that were refused; -1 where the store cannot count them */
    /* Since it was frozen: the mc_record that others have written all the same, and how many they
     * have removed or written over. */
    GPtrArray *got_through;
    size_t vanished;
} mc_freeze_result;

typedef struct {
    bool freeze;              /* or thaw */
    const char *const *names; /* of stores, or their paths; NULL for all */
    bool force;               /* even where the guard can kill a writer, or does not hold */
} mc_freeze_request;

/* Also allowed while an operation is pending. */
mc_plan *mc_freeze_plan(const mc_plan_context *context, const mc_freeze_request *request,
                        GError **error);
/* The mc_freeze_result of each store of such a plan, or of its undo; NULL for other plans. Before
 * the plan is applied, they say what would be done. */
const GPtrArray *mc_freeze_results(const mc_plan *plan);

/* For recover/undo.c. */
bool mc_freeze_plan_undo(mc_plan *plan, const mc_operation *operation, GError **error);
bool mc_freeze_plan_finish(mc_plan *plan, const mc_operation *operation, GError **error);

/* Thaws `stores` with no archive, and returns an mc_freeze_result for each. */
GPtrArray *mc_thaw_stores(const GPtrArray *stores, bool dry_run);
/* Takes every guard off one store. */
bool mc_thaw_store(mc_store *store, GError **error);

/* Whether any guard is on the store. */
bool mc_store_frozen(const mc_store *store);

/* For a repair: whether files of the store are guarded, and whether by the immutable flag, now or
 * before they were lifted; taking their guards off but leaving the marks; and guarding the files
 * that it has afterwards. */
bool mc_files_frozen(const mc_store *store);
bool mc_files_immutable(const mc_store *store);
bool mc_files_frozen_by_root(const mc_store *store);
bool mc_files_lift(const mc_store *store, GError **error);
bool mc_files_refreeze(mc_store *store, mc_importers importers, bool immutable, GError **error);
