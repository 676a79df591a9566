/* Backups as history: each is recorded as an earlier version of the registered stores in it. */
#pragma once
#include "archive/snapshot/snapshot.h"
#include "store/estate.h"

typedef struct {
    mc_time as_of; /* MC_TIME_NONE to infer it */
    /* Optional: "MEMBER=STORE" takes the member whose path ends so for that registered store, and
     * "MEMBER=" for none. Ends with NULL. */
    const char *const *matches;
    const char *reason;
    const char *const *work_trees; /* live ones, whose commits are recorded too; ends with NULL */
    GPtrArray *commits;            /* gains the mc_backup of each commit, which the results lend */
} mc_backup_options;

typedef struct {
    char *path;
    const mc_backup *backup;     /* lent: what it is, or is a part of */
    const mc_snapshot *snapshot; /* NULL if it holds no registered store */
    bool known;                  /* it had been recorded before */
    const char *time_from;
    GPtrArray *stores; /* of mc_store, under their registered names */
    GPtrArray *others; /* of mc_store: unreadable, or matching no registered store */
} mc_recorded_backup;

/* Records `backups` (mc_backup, from mc_registry_add()) in order of time, and returns an
 * mc_recorded_backup for each. One that is known is passed over, unless `options` say something new
 * of it: then its new snapshot takes the old one's place in history. */
GPtrArray *mc_backups_record(mc_archive *archive, mc_importers importers, const GPtrArray *backups,
                             const mc_backup_options *options, GError **error);
