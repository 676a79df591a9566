/* For rules that need history: each change to a live record, up to the state that is audited.
 * What memcase's own operations did is left out. */
#pragma once
#include "analyze/rule.h"
#include "archive/snapshot/snapshot.h"

typedef struct {
    const mc_record *before, *after; /* one may be NULL */
    const mc_snapshot *from, *to;    /* `to` is NULL for the store as it is now */
    const mc_record *latest;         /* as it is audited; NULL if it is gone */
} mc_step;

typedef void (*mc_step_visitor)(const mc_step *step, void *data);

/* Whether the audit has history to go by. If not, reports the gap. */
bool mc_timeline_applies(mc_run *run);

/* NULL if the snapshot does not cover the store. */
const mc_coverage *mc_timeline_coverage(const mc_run *run, const mc_snapshot *snapshot,
                                        const mc_store *store);

/* The snapshots that read all of one of the audit's stores, oldest first. */
GPtrArray *mc_timeline_points(mc_run *run, const mc_store *store, GError **error);

/* Visits one of the audit's stores, and reports a gap if it has no history. */
bool mc_timeline_each(mc_run *run, mc_store *store, mc_step_visitor visit, void *data,
                      GError **error);

/* Whether the field was taken from another place after the step than before it. */
bool mc_step_remaps(const mc_run *run, const mc_step *step, mc_field field);

/* "between TIME and TIME", or "since TIME". */
char *mc_timeline_span(const mc_snapshot *from, const mc_snapshot *to);
