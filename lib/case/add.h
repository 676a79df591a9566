/* Registering stores, and recording the backups among them as their history. */
#pragma once
#include "archive/snapshot/backup.h"
#include "recover/plan/plan.h"

typedef struct {
    const char *const *paths; /* ends with NULL; may be empty */
    /* The rest is optional. */
    const char *role; /* its name; "backup" is implied by the last two */
    const mc_map *map;
    const mc_time *as_of;       /* of the one backup */
    const char *const *matches; /* see mc_backup_options */
} mc_add_request;

typedef struct {
    mc_estate *estate;  /* what is at the paths; its stores have been counted */
    GPtrArray *backups; /* of mc_recorded_backup */
    GPtrArray *commits; /* of mc_backup: those among them that are commits in git */
} mc_added;

/* Fails on a missing path or an unknown role. To be asked before an archive is made, so that a slip
 * of the finger leaves none behind. */
bool mc_add_request_check(mc_importers importers, const mc_add_request *request, GError **error);

/* Takes no snapshot of the live stores. */
mc_added *mc_case_add(const mc_plan_context *context, const mc_add_request *request,
                      GError **error);
void mc_added_free(mc_added *added);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_added, mc_added_free)
