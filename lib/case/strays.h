/* Known poison in files that are not registered. No list of agents' places is complete, so the
 * files around those places are searched before a case counts as contained. Nothing is written. */
#pragma once
#include "archive/list/waiver.h"
#include "store/discovery.h"
#include "trace/trace.h"

#define MC_STRAY_SECRET "that would archive a secret in it; to avoid this, cut the poison by hand"

typedef struct {
    char *location;
    char *command;     /* that registers it */
    mc_waiver_key key; /* of this file with this text */
    bool has_secret;   /* which registering it would put into the archive */
} mc_stray;

typedef struct {
    GPtrArray *files; /* of mc_stray, less those that are waived */
    size_t waived;
    char *cut_short; /* a sentence if a bound did so, otherwise NULL */
    bool searched;   /* only an archive that discovers is */
} mc_strays;

/* `found` is from mc_case_unregistered(). */
mc_strays *mc_strays_find(mc_archive *archive, const mc_estate *registered,
                          const mc_discovery *found, GError **error);
void mc_strays_free(mc_strays *strays);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_strays, mc_strays_free)

/* Adds the files, and what the search leaves unchecked, to the blind spots of `trace`. */
void mc_strays_tell(const mc_strays *strays, mc_trace *trace);

/* The keys (mc_waiver_key) of the files at `paths`. Fails with MC_ERROR_USAGE if one is none of
 * `strays`, which may be NULL. */
GArray *mc_strays_keys(const mc_strays *strays, const char *const *paths, GError **error);
