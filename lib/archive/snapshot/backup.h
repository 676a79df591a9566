/* Backups as history: each is recorded as an earlier version of the registered stores in it. */
#pragma once
#include "archive/snapshot/snapshot.h"
#include "store/estate.h"

/* When a backup was made, and how that is known. `newest` is the latest time of a file in it, or
 * MC_TIME_NONE. A date in its name is believed first, since copying resets times. */
mc_time mc_backup_time(const char *path, mc_time newest, const char **time_from);
/* The latest time at which a file of `stores` was modified, or MC_TIME_NONE. */
mc_time mc_stores_modified(const GPtrArray *stores);

/* Has `store` read as the one of `registered` that it is a copy of, under that one's name, role and
 * map. If there is none, or `registered` is NULL, it gets just `map`, which may be NULL too. */
void mc_backup_adopt(mc_store *store, const mc_estate *registered, const mc_map *map);

typedef struct {
    mc_time as_of; /* MC_TIME_NONE to infer it */
    /* Optional: "MEMBER=STORE" takes the member whose path ends so for that registered store, and
     * "MEMBER=" for none. Ends with NULL. */
    const char *const *matches;
    const char *reason;
} mc_backup_options;

typedef struct {
    char *path;
    const mc_snapshot *snapshot; /* NULL if it holds no registered store */
    bool known;                  /* it had been recorded before */
    const char *time_from;
    GPtrArray *stores; /* of mc_store, under their registered names */
    GPtrArray *others; /* of mc_store: unreadable, or matching no registered store */
} mc_backup;

/* Records `backups` (mc_store, from mc_registry_add()) in order of time, and returns an mc_backup
 * for each. One that is known is passed over, unless `options` say something new of it: then its
 * new snapshot takes the old one's place in history. */
GPtrArray *mc_backups_record(mc_archive *archive, mc_importers importers, const GPtrArray *backups,
                             const mc_backup_options *options, GError **error);
