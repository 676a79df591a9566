/* Keeps what a check found in a local backup, for as long as neither that backup nor anything else
 * that bears on its verdict changes. The cache only saves time, so nothing here fails.
 *
 * A result holds records. It is therefore sealed with a key that is made of the backup's own bytes
 * and times, and tells nothing to whoever lacks the backup. */
#pragma once
#include "recover/backup/census.h"
#include "recover/backup/check.h"

typedef struct mc_check_cache mc_check_cache;

/* In the folder `options->cache`. NULL if that cannot be made, or another user can write there. */
mc_check_cache *mc_check_cache_open(const mc_check_options *options);
void mc_check_cache_free(mc_check_cache *cache);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_check_cache, mc_check_cache_free)

/* One backup's place there. Take it before the backup is read. */
typedef struct mc_cache_slot mc_cache_slot;

/* NULL if a change to the backup could go unseen. */
mc_cache_slot *mc_cache_slot_for(const mc_check_cache *cache, const mc_backup *backup);
void mc_cache_slot_free(mc_cache_slot *slot);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_cache_slot, mc_cache_slot_free)

/* Fills an empty `result` and `census`, or returns false and leaves them so. */
bool mc_cache_slot_load(const mc_cache_slot *slot, mc_check_result *result, mc_census *census);
/* A backup that was not read in full is not kept, since the cause may pass. */
void mc_cache_slot_save(const mc_cache_slot *slot, const mc_check_result *result,
                        const mc_census *census);
