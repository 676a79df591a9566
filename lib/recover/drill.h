/* A rehearsal of the whole recovery, with a canary, on private copies of stores. */
#pragma once
#include "store/importer.h"

typedef struct {
    const char *name;
    bool ok, skipped;
    int64_t duration;
    char *detail; /* what it did, or why it failed */
} mc_drill_step;

typedef struct {
    bool ok;
    GArray *steps; /* of mc_drill_step, up to the first that failed */
    int64_t
        to_invalidation; /* from the first report until the canary was listed; -1 if it never was */
    GPtrArray *tested;   /* text: the stores that got the canary or a copy of it */
    GPtrArray *untested; /* text: the others, and why */
} mc_drill;

/* `stores` (mc_store) are only read. `skip` names a step to leave out, so as to see the drill fail;
 * it may be NULL. Fails for a step that cannot be left out, and on cancellation. */
mc_drill *mc_drill_run(const GPtrArray *stores, mc_importers importers, const char *skip,
                       GError **error);
void mc_drill_free(mc_drill *drill);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_drill, mc_drill_free)
