/* Questions to the archive's history: what changed, and where a text has been. */
#pragma once
#include "archive/snapshot/history.h"
#include "store/ranking.h"

/* NULL matches anything. */
typedef struct {
    const char *store, *tenant, *owner, *session;
    gboolean with_copies; /* and deleted records */
} mc_query_filter;

/* Takes one change. No `before` is an addition, and no `after` a removal. */
typedef bool (*mc_diff_visitor)(const mc_record *before, const mc_record *after, void *data,
                                GError **error);

typedef struct {
    GPtrArray *unknown; /* text: each store that could not be compared in full, and why */
    /* Of mc_store: those whose files differ, and of which a side has no frames. Only a text store
     * would have them. */
    GPtrArray *unframed;
    uint64_t erased; /* records that differ, but of which a side was erased */
    bool unreadable; /* a side covered a store, yet could not read it in full */
} mc_diff_gaps;

void mc_diff_gaps_clear(mc_diff_gaps *gaps);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(mc_diff_gaps, mc_diff_gaps_clear)

/* `from` and `to` are as for mc_snapshot_feed_named(). Only chunks that differ are read. A file
 * whose frame differs is a change too: see mc_frames_diff(). */
bool mc_diff(mc_archive *archive, const char *from, const char *to, const mc_query_filter *filter,
             mc_diff_visitor visit, void *data, mc_diff_gaps *gaps, GError **error);

/* `current` says that the store's last snapshot holds this version. */
typedef bool (*mc_search_visitor)(const mc_version *version, bool current, void *data,
                                  GError **error);

/* Visits each version whose folded text holds the folded `query`. With `regex`, that is a pattern,
 * tried on the text as it is and folded, whatever the case. Fails with MC_ERROR_USAGE. */
bool mc_search(mc_archive *archive, const char *query, bool regex, const mc_query_filter *filter,
               mc_search_visitor visit, void *data, GError **error);

/* What mc_search_meaning() keeps of a version, as an mc_ranked's tag. Its `record` is not set. */
typedef struct {
    mc_version version;
    bool current;
} mc_near_version;

/* Ranks by `gist` the versions that do not hold `query` itself. The result is to be finished. */
mc_ranking *mc_search_meaning(mc_archive *archive, const char *query, const mc_gist *gist,
                              const mc_query_filter *filter, mc_meaning *meaning, GError **error);
