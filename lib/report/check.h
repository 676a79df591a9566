/* What a check or a restore found, as users see it. All text is escaped. */
#pragma once
#include "recover/backup/check.h"
#include "recover/backup/restore.h"

/* The member `name`. Without `reveal`, what is invalidated has no text. */
void mc_sightings_json(GString *out, const char *name, const GPtrArray *sightings, bool reveal);
/* A line for each of the first `most`, of `count` in all. */
void mc_sightings_lines(GString *out, const GPtrArray *sightings, uint64_t count, guint most,
                        bool reveal, size_t width);

/* `unlisted` has the refs of live poison that is marked but not on the list; it may be NULL. */
void mc_check_json(GString *out, const mc_check *check, const mc_list *list,
                   const GPtrArray *unlisted, bool reveal);
/* What puts such poison on the list. */
#define MC_UNLISTED_NEXT "memcase quarantine --confirmed"
/* The table and what follows from it. With `details`, each hit and each item for review.
 * `options` are those with which a restore would withhold what this check found. */
void mc_check_lines(GString *out, const mc_check *check, const char *options, bool details,
                    bool reveal, size_t width);

/* What a prepared restore will do, with at most `most` records under each heading. */
void mc_restore_lines(GString *out, const mc_restore *restore, guint most, bool reveal,
                      size_t width);
