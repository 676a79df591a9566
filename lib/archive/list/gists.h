/* What the list's entries mean. Such a match is only ever for review. */
#pragma once
#include "archive/list/matcher.h"
#include "store/ranking.h"

/* The standing entries that have a gist, each distinct text and holder once. */
typedef struct {
    const mc_list_matcher *matcher;
    GPtrArray *entries; /* of mc_invalidation */
    GArray *gists;      /* of mc_gist, in the same order */
    size_t lacking;     /* texts on the list that have none */
} mc_list_gists;

mc_list_gists *mc_list_gists_new(const mc_list_matcher *matcher);
void mc_list_gists_free(mc_list_gists *gists);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_list_gists, mc_list_gists_free)

/* mc_meaning_so_far(), with the entries that have no gist as what is unknown. */
mc_meaning_progress mc_list_meaning_so_far(const mc_list_matcher *matcher,
                                           const mc_meaning *meaning);

/* One whose queries are those entries, each within its scope. */
mc_ranking *mc_list_gists_ranking(const mc_list_gists *gists, mc_meaning *meaning, float least);
