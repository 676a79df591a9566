/* What a check found in one backup or store. */
#pragma once
#include "recover/backup/scan.h"

typedef struct {
    char *path, *location; /* the latter is NULL for a stream */
    bool has_digest;
    mc_digest sha256;
} mc_checked_file;

/* Of one whole backup, one part of it, or one store that is no backup. */
typedef struct {
    char *path;
    bool is_backup;
    bool is_partial;   /* it was named by itself, but belongs to a larger backup */
    bool is_increment; /* it lacks what only earlier backups hold */
    mc_time as_of;     /* of a backup */
    mc_time reused;    /* when it was read, if an earlier check did that; else MC_TIME_NONE */
    mc_scan_result *found;
    GPtrArray *skipped; /* text: members that were passed over, and why */
    GPtrArray *files;   /* of mc_checked_file */
    GPtrArray *stores;  /* of mc_store, whose files may be gone */
    /* Of mc_check_result: for a folder, one for each store or archive in it, which own the
     * sightings and the files. Otherwise empty. */
    GPtrArray *parts;
} mc_check_result;

/* An array that owns them. */
GPtrArray *mc_check_results_new(void);
/* Adds an empty one to such an array. */
mc_check_result *mc_check_results_add(GPtrArray *results, const char *path);

/* `location` may be NULL. */
mc_checked_file *mc_check_result_add_file(mc_check_result *result, const char *path,
                                          const char *location);
/* Gives a folder a part for each of its stores and archives. */
void mc_check_result_split(mc_check_result *whole);
/* Sets its `found`, once the parts have theirs. */
void mc_check_result_sum(mc_check_result *whole);

/* Whether it is a backup that can be restored by itself. */
bool mc_check_result_is_whole(const mc_check_result *result);
