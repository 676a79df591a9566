/* From what a user typed to records: a ref, a bare id where it is unique, or either with @N for
 * the version that snapshot N holds. */
#pragma once
#include "archive/archive.h"
#include "store/feed.h"

/* Picks named records out of a stream, so that the caller can share one read with other work. */
typedef struct mc_selector mc_selector;

/* `names` ends with NULL, and must outlive the selector. */
mc_selector *mc_selector_new(const char *const *names);
void mc_selector_free(mc_selector *selector);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_selector, mc_selector_free)

/* Keeps a copy of `record`, and returns true, if a name may mean it. */
bool mc_selector_offer(mc_selector *selector, const mc_record *record);

/* Returns the mc_record of each name, in their order and without repeats. For an id, a live record
 * goes before copies, and any other before a log's. Fails with MC_ERROR_USAGE if an id is
 * ambiguous, naming the refs, and with MC_ERROR_NOT_FOUND.
 *
 * With `archive`, NAME@N is taken from that snapshot, and a name that the stream lacked is looked
 * for in snapshots, newest first, and among saved records. The store of such a record has no
 * importer. */
GPtrArray *mc_selector_finish(mc_selector *selector, mc_archive *archive, GError **error);

/* All three steps, playing `feed` with copies and `want`. Either source may be NULL. */
GPtrArray *mc_resolve(mc_archive *archive, mc_feed *feed, mc_want want, const char *const *names,
                      GError **error);
