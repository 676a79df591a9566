/* Snapshots: the stores as they were at one time, or as a backup held them. */
#pragma once
#include "archive/ledger/ledger.h"
#include "store/feed.h"

typedef struct mc_snapshot mc_snapshot;

/* What a snapshot holds of one store. */
typedef struct {
    unsigned number; /* the store's registration */
    const char *name;
    mc_status status; /* only with MC_STATUS_OK does a record's absence mean that it was absent */
    uint64_t records; /* live ones */
    uint64_t added, changed, removed; /* against the nearest earlier snapshot at that time */
    mc_digest digest;                 /* of its sheet */
    mc_str line;                      /* its whole line in the ledger, with files and fields */
    const mc_snapshot *read_by;       /* an earlier one, if the store has not changed since */
    git_oid sheet;                    /* ask mc_snapshot_sheet() */
} mc_coverage;

/* A hash of all but its files that decides which records a read gives. */
int64_t mc_store_reading(const mc_store *store);
/* Its `line`, parsed. */
const mc_value *mc_coverage_value(const mc_coverage *coverage, mc_arena *arena);
/* Whether reading `store` now is bound to give what `coverage`, which may be NULL, holds: its files
 * are the same by inode, size and both times, and are read in the same way. Never so for a server.
 */
bool mc_coverage_is_current(const mc_coverage *coverage, const mc_store *store);

/* Lent for as long as the archive is open. */
struct mc_snapshot {
    unsigned number; /* from 1, in the order of recording */
    mc_time as_of;
    bool is_backup;
    const mc_entry *entry;
    mc_time taken_by; /* `as_of`, or the end of that day if no more than the day is known */
};

/* By `as_of`, and then by number. */
int mc_snapshot_compare(const mc_snapshot *a, const mc_snapshot *b);

/* Every mc_snapshot in order of `as_of`. The array is lent until the archive's next change. */
const GPtrArray *mc_snapshots(mc_archive *archive);
/* The highest number, which counts a backup that was recorded anew under both. */
unsigned mc_snapshot_count(mc_archive *archive);
/* NULL if there is none. */
const mc_snapshot *mc_snapshot_numbered(mc_archive *archive, unsigned number);
/* The newest that is not a backup, or NULL. */
const mc_snapshot *mc_snapshot_latest(mc_archive *archive);

/* Finds what a user named: a number, "latest", the path or file name of a recorded backup, or a
 * time, which gives the last snapshot as of then. Fails with MC_ERROR_NOT_FOUND. */
const mc_snapshot *mc_snapshot_find(mc_archive *archive, const char *name, GError **error);

/* Its mc_coverage, unreadable stores included; lent for as long as the archive is open. */
const GPtrArray *mc_snapshot_stores(mc_archive *archive, const mc_snapshot *snapshot,
                                    GError **error);
/* One of those, by a registered store's name; NULL if it has none, or if that call fails. */
const mc_coverage *mc_snapshot_store(mc_archive *archive, const mc_snapshot *snapshot,
                                     const char *name);
/* The path of the backup that it was made from, or NULL. */
const char *mc_snapshot_backup_path(mc_archive *archive, const mc_snapshot *snapshot);

/* Plays a snapshot: live records and copies, with vectors and native bytes as wanted, in order of
 * arrival. A record's `position` is where it lay when that version was first seen. The feed's
 * stores have no importer, and the feed must not outlive `archive`. */
mc_feed *mc_snapshot_feed(mc_archive *archive, const mc_snapshot *snapshot, GError **error);

/* The same for what a user named. For a time, each store is played from the last snapshot that
 * covered it as of then. */
mc_feed *mc_snapshot_feed_named(mc_archive *archive, const char *name, GError **error);
/* For one of such a feed's stores: the snapshot that it is played from. */
const mc_snapshot *mc_snapshot_of_store(const mc_feed *feed, const mc_store *store);
/* How many of its records the latest play passed over as erased. */
uint64_t mc_snapshot_erased(const mc_feed *feed, const mc_store *store);
/* Whether `record`, which a store holds now, is one whose versions were erased. Its absence from
 * a snapshot is then no proof that it came later. */
bool mc_snapshot_was_erased(mc_archive *archive, const mc_record *record, bool *erased,
                            GError **error);

typedef struct {
    const char *action; /* for the ledger; NULL is "snapshot" */
    const char *reason; /* may be NULL */
    bool with_deleted;  /* also keeps the records that can be recovered from free space */
    /* All other stores are as the latest snapshot has them, and this one covers them too. */
    bool carries;
    /* With `carries`: if no record or frame differs, records nothing and gives the latest. */
    bool only_if_changed;
    /* Optional: is given each record as it is read, copies, vectors and native bytes included. */
    mc_sink tee;
    void *tee_data;
    /* Optional: called after the last record. Returning false records nothing, so that a plan can
     * be refused or declined without leaving a snapshot. */
    bool (*approve)(void *tee_data, GError **error);

    /* For archive/snapshot/backup.c. */
    const struct mc_backup_file *backup;
} mc_snapshot_request;

/* Reads `stores` (mc_store, from mc_registry_estate()) once and records them. A store that cannot
 * be read is marked so; its `status` tells. `request` may be NULL. */
const mc_snapshot *mc_snapshot_take(mc_archive *archive, const GPtrArray *stores,
                                    const mc_snapshot_request *request, GError **error);

/* Adds to `due` those of the registered `stores` that may not be as the latest snapshot has them.
 * Returns whether that snapshot can be carried, which it cannot if it has other stores too. */
bool mc_snapshot_find_due(mc_archive *archive, const GPtrArray *stores, GPtrArray *due);

/* As mc_snapshot_take() for all registered stores, but it reads only those that are due or were
 * not read cleanly. The others get their counts and fields from the snapshot that read them. */
const mc_snapshot *mc_snapshot_update(mc_archive *archive, const GPtrArray *stores,
                                      const char *reason, GError **error);
