/* Restores a backup less what is invalidated. It is cleaned and checked in private, and only then
 * moved into place; the backup itself is never changed. */
#pragma once
#include "recover/backup/filter.h"
#include "recover/plan/plan.h"

typedef struct {
    const char *backup;        /* as for mc_input_at() */
    const char *into, *output; /* a folder, or else a new backup file */
    bool replace;              /* renames aside what is there */
    bool dry_run;
    const char *withheld; /* optional: a new file for the records that are taken out */
    const char *reason;
    mc_archive *archive; /* optional, and open for writing unless this is a dry run */
    mc_stage_options stage;
    mc_backup_filter_options filter;
} mc_restore_request;

typedef struct {
    mc_restore_request request;
    mc_stage *stage;
    mc_filtered *filtered;
    char *target;       /* absolute */
    char *aside;        /* where the old target goes, or NULL */
    char *holders;      /* processes that have its files open, or NULL */
    unsigned operation; /* once it is applied; 0 without an archive */
    char *parent;       /* of the private folder */
    bool refills;       /* the target stays, and its entries are replaced */
    mc_time start;
} mc_restore;

/* Does all but the last step. Fails as mc_backup_filter() does. */
mc_restore *mc_restore_prepare(const mc_restore_request *request, GError **error);
bool mc_restore_apply(mc_restore *restore, GError **error);
void mc_restore_free(mc_restore *restore);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_restore, mc_restore_free)

/* For recover/undo.c. The restored files are renamed aside in their turn, so nothing is lost. */
bool mc_restore_plan_undo(mc_plan *plan, const mc_operation *operation, GError **error);
