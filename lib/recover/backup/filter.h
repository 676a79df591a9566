/* Takes what is invalidated out of a staged backup, and proves that it is gone. */
#pragma once
#include "recover/backup/scan.h"
#include "recover/backup/unpack.h"

typedef struct {
    const mc_screen *screen;
    bool strict;          /* what is for review goes too */
    bool allow_unchecked; /* goes on past what cannot be read */
    mc_time expired_by;   /* what has expired by then goes too; or MC_TIME_NONE */
} mc_cleanse_options;

typedef struct {
    GPtrArray *withheld;   /* of mc_sighting, whose records have their native bytes */
    mc_inspection *result; /* of what is left */
    GPtrArray *notes;      /* text */
} mc_cleansing;

/* Fails with MC_ERROR_CORRUPT if a member cannot be checked, and with MC_ERROR_CONFLICT if
 * invalidated content cannot be removed; the message names the members. */
mc_cleansing *mc_cleanse(mc_stage *stage, const mc_cleanse_options *options, GError **error);
void mc_cleansing_free(mc_cleansing *cleansing);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_cleansing, mc_cleansing_free)
