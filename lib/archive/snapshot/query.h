/* Questions to the archive's history: where a text has been. */
#pragma once
#include "archive/snapshot/history.h"
#include "store/ranking.h"

/* NULL matches anything. */
typedef struct {
    const char *store, *tenant, *owner, *session;
    gboolean with_copies; /* and deleted records */
} mc_query_filter;

/* `record` may be NULL, and then does not. It leaves the store to its caller. */
bool mc_query_passes(const mc_query_filter *filter, const mc_record *record);
/* Fails with MC_ERROR_USAGE if it names a store that is not registered. */
bool mc_query_check(mc_archive *archive, const mc_query_filter *filter, GError **error);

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
