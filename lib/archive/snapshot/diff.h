/* What changed between two snapshots, or since one. */
#pragma once
#include "archive/snapshot/query.h"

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

mc_diff_gaps mc_diff_gaps_new(void);
void mc_diff_gaps_clear(mc_diff_gaps *gaps);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(mc_diff_gaps, mc_diff_gaps_clear)

/* `from` and `to` are as for mc_snapshot_feed_named(). Only chunks that differ are read. A file
 * whose frame differs is a change too: see mc_frames_diff(). */
bool mc_diff(mc_archive *archive, const char *from, const char *to, const mc_query_filter *filter,
             mc_diff_visitor visit, void *data, mc_diff_gaps *gaps, GError **error);

/* The same for one store that both snapshots hold. Without `from`, all its records are added. */
bool mc_diff_store(mc_archive *archive, const char *store, const mc_snapshot *from,
                   const mc_snapshot *to, const mc_query_filter *filter, mc_diff_visitor visit,
                   void *data, mc_diff_gaps *gaps, GError **error);

/* The same between `from` and the live records of the registered `stores`. Without `from`, each is
 * compared with the last snapshot that holds it. A store that was registered later, or is in no
 * snapshot, has only added records. One whose files are as they were is not read. */
bool mc_diff_live(mc_archive *archive, const GPtrArray *stores, const char *from,
                  const mc_query_filter *filter, mc_diff_visitor visit, void *data,
                  mc_diff_gaps *gaps, GError **error);

/* How many of the registered `stores` differ from their last snapshot. It leaves out logs, and
 * asks no server. */
bool mc_diff_count_due(mc_archive *archive, const GPtrArray *stores, unsigned *count,
                       GError **error);
