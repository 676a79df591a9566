/* A restore, with the list that it applies and the stores whose copies it may hold. */
#pragma once
#include "recover/backup/restore.h"

typedef struct {
    mc_restore *restore; /* to be shown, and given to mc_restore_apply() */
    mc_estate *registered;
    mc_list *list;
    mc_list_matcher *matcher;
    char **set_aside;
} mc_prepared_restore;

/* Applies the archive's list and `exported`, of which at least one must be there; the latter must
 * outlive the result. The `matcher` and `registered` within `request` are filled in here. */
mc_prepared_restore *mc_case_prepare_restore(mc_restore_request request, const mc_list *exported,
                                             GError **error);
void mc_prepared_restore_free(mc_prepared_restore *prepared);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_prepared_restore, mc_prepared_restore_free)
