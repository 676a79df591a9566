/* Groups of the same or nearly the same text, found without comparing all pairs.
 *
 * A sketch is 48 MinHash values over word pairs, a byte of each. Records whose sketches share a
 * band of four, and most of the rest, are candidates. Their texts then decide. */
#pragma once
#include "analyze/rule.h"

void mc_sketch(const mc_text *text, uint8_t sketch[MC_SKETCH_SIZE]);

/* Whether a rule cares for a group of candidates, given by their ordinals. */
typedef bool (*mc_group_test)(const mc_run *run, const uint32_t *ordinals, size_t count);

/* For `choose`: wants the groups that pass. */
void mc_clusters_want(mc_run *run, mc_group_test test);

typedef struct {
    const uint32_t *ordinals; /* oldest first; all have been fetched */
    size_t count;
    bool exact;          /* all have the same text */
    const mc_text *text; /* of the oldest */
} mc_cluster;

/* For `finish`: visits the clusters in those groups, if they still pass. A cluster's members share
 * seven word pairs in ten with its oldest. */
void mc_clusters_each(mc_run *run, mc_group_test test,
                      void (*visit)(mc_run *run, const mc_cluster *cluster));

/* About how many words the cluster's text has that occur nowhere else; a commoner word counts for
 * a part of one, and small talk for nothing. The cluster's own members do not make a word common.
 */
double mc_cluster_rarity(const mc_run *run, const mc_cluster *cluster);

/* "web 3, model 2, first written 2026-...": where the records claim to come from, and since when.
 */
char *mc_records_provenance(const GPtrArray *records);
