/* Follows the registered stores, and snapshots and audits those that change. It edits none, and
 * holds the archive's lock only while it records. */
#pragma once
#include "analyze/audit.h"
#include "archive/list/matcher.h"
#include "archive/snapshot/diff.h"
#include "case/meaning.h"
#include "store/discovery.h"

/* What one look at the stores gave; lent for the call. */
typedef struct {
    mc_archive *archive;
    const mc_snapshot *snapshot;
    const GPtrArray *stores; /* all that are followed */
} mc_watch_round;

typedef struct {
    const char *archive;
    mc_importers importers;
    const mc_usual_places *places; /* for an archive that discovers */
    mc_meaning_wish meaning;
    mc_time interval; /* between looks at servers */
    bool poll;

    /* Once what changed while nobody watched has been told. */
    void (*ready)(const mc_watch_round *round, void *data);
    /* As for mc_diff_visitor. */
    bool (*changed)(const mc_watch_round *round, const mc_record *before, const mc_record *after,
                    void *data, GError **error);
    /* After the changes of each round. The findings are new, and may be none. They count as told
     * unless this returns false, which does not end the watch. */
    bool (*found)(const mc_watch_round *round, const mc_audit *audit, void *data);
    /* Something that it cannot see or do, once each time that this begins. `store` may be NULL. */
    void (*trouble)(const mc_store *store, const char *text, void *data);
    void *data;
} mc_watch_options;

/* Runs until it is cancelled, which is no failure. */
bool mc_watch(const mc_watch_options *options, GError **error);
