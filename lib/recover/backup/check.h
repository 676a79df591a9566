/* Checks backups and stores against the invalidation list. Nothing is changed. */
#pragma once
#include "archive/shard.h"
#include "recover/backup/newest.h"

typedef struct {
    mc_importers importers;
    const mc_map *map; /* may be NULL */
    const mc_list_matcher *matcher;
    const mc_estate *registered; /* may be NULL */
    /* Optional: what the archive knows that tells backups from live stores. */
    const mc_backup_context *context;
    const char *const *set_aside; /* see mc_cover_request */
    mc_meaning *meaning;          /* optional */
    bool strict;
    bool with_digests;
    const char *cache; /* optional: a folder that keeps results from one check to the next */
    bool full;         /* nothing is taken from there */
    /* If it has a count, only that share of the backups is read, and written to `part_folder`. The
     * check then has only `part` and `results`, and gives no verdict on the whole. */
    mc_shard shard;
    const char *part_folder;
    const char *const *merge; /* optional: parts, from which the results of all backups are taken */
} mc_check_options;

typedef struct {
    GPtrArray *results; /* of mc_check_result: backups oldest first, then stores */
    GPtrArray *skipped; /* text */
    mc_newest newest_clean;
    /* How many good records the one for all stores lacks, against the registered stores or else
     * against the newest backup, which `lost_against` then is; -1 if that is not known. */
    int64_t lost;
    const mc_check_result *lost_against;
    bool lost_is_estimate; /* from a sample, which keeps memory bounded */
    mc_meaning_progress meaning;
    char *part;      /* the path of the one that was written, or NULL */
    unsigned merged; /* how many parts */
} mc_check;

/* The backups and other stores at `paths`, unread, as a check takes them. */
mc_estate *mc_check_find(const char *const *paths, const mc_check_options *options, GError **error);

/* `paths` ends with NULL; "-" is standard input. Fails only on cancellation, and over parts. */
mc_check *mc_check_paths(const char *const *paths, const mc_check_options *options, GError **error);
/* The same for `backups` (mc_backup) and `stores` (mc_store, or NULL) that have been found. */
mc_check *mc_check_found(const GPtrArray *backups, const GPtrArray *stores,
                         const mc_check_options *options, GError **error);
void mc_check_free(mc_check *check);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_check, mc_check_free)

/* The results, with each folder's parts in its place. They are lent. */
GPtrArray *mc_check_parts(const mc_check *check);

mc_check_verdict mc_check_worst(const mc_check *check);
