/* Takes what is invalidated out of a staged backup, and proves that it is gone. */
#pragma once
#include "recover/backup/scan.h"
#include "recover/proof/losses.h"
#include "store/backup/unpack.h"
#include "store/table/count.h"

typedef struct {
    const mc_list_matcher *matcher;
    const char *const *set_aside; /* see mc_cover_request */
    mc_meaning *meaning;          /* optional: lists more for review, and takes nothing out */
    bool strict;                  /* what is for review goes too */
    bool excise;                  /* a record loses only the passage that is listed */
    bool allow_unchecked;         /* goes on past what cannot be read */
    mc_time expired_by;           /* what has expired by then goes too; or MC_TIME_NONE */
} mc_backup_filter_options;

typedef struct {
    GPtrArray *withheld;    /* of mc_sighting, whose records have their native bytes */
    mc_scan_result *result; /* of what is left */
    GPtrArray *notes;       /* text */
    mc_table_counts *tables;
    mc_losses *losses;
    mc_meaning_progress meaning;
} mc_filtered;

/* Fails with MC_ERROR_CORRUPT if a member cannot be checked, and with MC_ERROR_CONFLICT if
 * invalidated content cannot be removed; the message names the members. */
mc_filtered *mc_backup_filter(mc_stage *stage, const mc_backup_filter_options *options,
                              GError **error);
void mc_filtered_free(mc_filtered *filtered);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_filtered, mc_filtered_free)
