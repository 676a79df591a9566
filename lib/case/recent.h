/* What has changed lately, newest first, and how to take one change back.
 *
 * A record without a key of its own, such as a line of notes, has another identity after each edit.
 * Here a removed one and an added one that are alike, in one file and one step, are one change. */
#pragma once
#include "archive/snapshot/snapshot.h"

typedef struct {
    mc_record *before, *after; /* as for mc_diff_visitor */
    /* A rollback of both records to `from` takes it back. `to` is NULL if no snapshot has it yet.
     */
    const mc_snapshot *from, *to;
    mc_time time;  /* of `to`, or else of its store's last write; may be MC_TIME_NONE */
    bool outdated; /* one of the two has changed again since */
} mc_recent_change;

void mc_recent_change_free(mc_recent_change *change);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_recent_change, mc_recent_change_free)

typedef struct {
    mc_store *store;
    const mc_snapshot *snapshot; /* the last that holds it, or NULL */
    uint64_t records;
    mc_status status;
    uint64_t added, changed, removed; /* since that snapshot */
    mc_time written;                  /* by its files; MC_TIME_NONE without any */
} mc_recent_store;

typedef struct {
    GArray *stores;     /* of mc_recent_store, without logs, the last written first */
    GPtrArray *changes; /* of mc_recent_change */
    bool has_more;      /* than these */
} mc_recent;

/* Of the registered `stores`. The result must outlive neither them nor `archive`. */
mc_recent *mc_recent_load(mc_archive *archive, const GPtrArray *stores, GError **error);
void mc_recent_free(mc_recent *recent);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_recent, mc_recent_free)

/* Finds the change that gave `record` its text: in the snapshot `at`, or with NULL in its live
 * store. `*change` is NULL if no snapshot shows the store before that. */
bool mc_recent_origin(mc_archive *archive, const mc_record *record, const mc_snapshot *at,
                      mc_recent_change **change, GError **error);
