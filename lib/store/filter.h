/* Picks records by whose they are, where they came from and when. */
#pragma once
#include "store/record.h"

/* NULL and MC_TIME_NONE match anything; all that is given must hold. */
typedef struct {
    const char *store, *tenant, *owner, *session, *source;
    mc_time since, until; /* of its latest write; a record without a time matches neither */
} mc_filter;

#define MC_FILTER_ALL ((mc_filter){.since = MC_TIME_NONE, .until = MC_TIME_NONE})

bool mc_filter_is_set(const mc_filter *filter);
bool mc_filter_matches(const mc_filter *filter, const mc_record *record);
/* Fails with MC_ERROR_USAGE if it names a store that is not among `stores`. */
bool mc_filter_check(const mc_filter *filter, const GPtrArray *stores, GError **error);
