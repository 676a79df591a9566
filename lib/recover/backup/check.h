/* Checks backups and stores against the invalidation list. Nothing is changed. */
#pragma once
#include "recover/backup/scan.h"
#include "store/estate.h"

typedef struct {
    mc_importers importers;
    const mc_map *map; /* may be NULL */
    const mc_list_matcher *matcher;
    const mc_estate *registered; /* may be NULL */
    /* Optional: what the archive knows that tells backups from live stores. */
    const mc_backup_context *context;
    const char *const *set_aside; /* see mc_cover_request */
    bool strict;
    bool with_digests;
} mc_check_options;

typedef struct {
    char *path, *location; /* the latter is NULL for a stream */
    mc_digest sha256;
} mc_checked_file;

/* Of one whole backup, one part of it, or one store that is no backup. */
typedef struct {
    char *path;
    bool is_backup;
    bool is_partial; /* it was named by itself, but belongs to a larger backup */
    mc_time as_of;   /* of a backup */
    mc_scan_result *found;
    GPtrArray *skipped; /* text: members that were passed over, and why */
    GPtrArray *files;   /* of mc_checked_file, with `with_digests` */
    GPtrArray *stores;  /* of mc_store, whose files may be gone */
    /* Of mc_check_result: for a folder, one for each store or archive in it, which own the
     * sightings and the files. Otherwise empty. */
    GPtrArray *parts;
} mc_check_result;

typedef struct {
    GPtrArray *results;                  /* of mc_check_result: backups oldest first, then stores */
    GPtrArray *skipped;                  /* text */
    const mc_check_result *newest_clean; /* a whole backup; or NULL */
    /* How many good records that one lacks, against the registered stores or else against the
     * newest backup, which `lost_against` then is; -1 if there is nothing to compare with. */
    int64_t lost;
    const mc_check_result *lost_against;
    bool lost_is_estimate; /* from a sample, which keeps memory bounded */
    /* Of the registered stores in files, how many there are, and of how many that one has a copy.
     */
    unsigned stores, stores_held;
} mc_check;

/* `paths` ends with NULL; "-" is standard input. Fails only on cancellation. */
mc_check *mc_check_paths(const char *const *paths, const mc_check_options *options, GError **error);
/* The same for `backups` (mc_backup) and `stores` (mc_store, or NULL) that have been found. */
mc_check *mc_check_found(const GPtrArray *backups, const GPtrArray *stores,
                         const mc_check_options *options, GError **error);
void mc_check_free(mc_check *check);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_check, mc_check_free)

/* The results, with each folder's parts in its place. They are lent. */
GPtrArray *mc_check_parts(const mc_check *check);

mc_check_verdict mc_check_worst(const mc_check *check);
