/* The good records of one backup, as hashes, to tell what a restore of it would lose. */
#pragma once
#include "archive/list/matcher.h"

typedef struct {
    GArray *hashes; /* of uint64_t; the same in every process */
    /* Past four million it keeps a sample: the hashes that end in so many zero bits. */
    unsigned level;
} mc_census;

mc_census *mc_census_new(void);
mc_census *mc_census_ref(mc_census *census);
/* Takes NULL too. */
void mc_census_unref(mc_census *census);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_census, mc_census_unref)

/* An mc_sink. */
bool mc_census_add(const mc_record *record, void *census, GError **error);

typedef struct {
    int64_t records;
    bool is_estimate;
} mc_census_loss;

/* What `later` has, and `census` lacks. */
mc_census_loss mc_census_lacks(const mc_census *census, const mc_census *later);
/* The same for the live records of `stores` (mc_store) that are not invalidated. Fails only on
 * cancellation. */
bool mc_census_lacks_of(const mc_census *census, GPtrArray *stores, const mc_list_matcher *matcher,
                        mc_census_loss *loss, GError **error);
