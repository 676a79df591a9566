/* Of a stream of records, those that are nearest in meaning to each of some texts. No threshold
 * suits every text, so each gets its few best. Records that say the same take one place. */
#pragma once
#include "meaning/meaning.h"
#include "store/record.h"

typedef struct {
    const mc_gist *queries;
    size_t count;
    size_t best;  /* how many places a query has, */
    float least;  /* for those at least so near; */
    float plenty; /* and up to ten times as many, for those at least this near */
    /* Optional: whether the query concerns the record. */
    bool (*applies)(size_t query, const mc_record *record, void *data);
    void *data;
} mc_ranking_options;

typedef struct {
    mc_record *record;
    void *tag;
    size_t query; /* the nearest of those that placed it */
    float nearness;
    mc_str passage; /* its nearest sentence, within `record` */
} mc_ranked;

typedef struct mc_ranking mc_ranking;

/* `options` is copied, but not what it points to. */
mc_ranking *mc_ranking_new(mc_meaning *meaning, const mc_ranking_options *options);
void mc_ranking_free(mc_ranking *ranking);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_ranking, mc_ranking_free)

/* Copies `record`, and takes `tag`, which is NULL or from g_malloc(). */
bool mc_ranking_add(mc_ranking *ranking, const mc_record *record, void *tag, GError **error);
/* Of mc_ranked, nearest first; lent by the ranking, to which nothing more may be added. */
const GPtrArray *mc_ranking_finish(mc_ranking *ranking, GError **error);
