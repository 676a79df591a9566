/* Records through time, across snapshots and backups in order of `as_of`. */
#pragma once
#include "archive/snapshot/snapshot.h"

/* One state of a record, over the run of snapshots that held it. */
typedef struct {
    const mc_record *record; /* with vector and native bytes; NULL if it was erased */
    const mc_snapshot *first, *last;
    /* The last snapshot before `first` that read the whole store; NULL if there is none. */
    const mc_snapshot *before;
    /* The first one after `last` that shows the record gone; NULL if a next version follows at
     * once, or if it is still there. */
    const mc_snapshot *gone;
    uint32_t line; /* its number in the store's sheet */
} mc_version;

/* Is given all the versions of one record, oldest first; they are lent for the call. */
typedef bool (*mc_history_visitor)(const mc_version *versions, size_t count, void *data,
                                   GError **error);

typedef struct {
    const char *store;        /* NULL for all */
    const mc_snapshot *until; /* leaves out those after it; may be NULL */
    /* Leaves out each record that is the same in every snapshot of its store. Far quicker. */
    bool changed_only;
    bool with_frames; /* also the text between the records of a file: see frame.h */
    /* Optional: looks at just these two snapshots, in this order whatever their times. */
    const mc_snapshot *between[2];
} mc_history_options;

/* Visits each record that any snapshot has held, copies included. `options` may be NULL. */
bool mc_history_each(mc_archive *archive, const mc_history_options *options,
                     mc_history_visitor visit, void *data, GError **error);

/* Whether `snapshot` lies in the version's run. */
bool mc_version_spans(const mc_version *version, const mc_snapshot *snapshot);

/* Visits the records, or texts of a frame, with these refs or ids, found through the index. `names`
 * ends with NULL. */
bool mc_history_of(mc_archive *archive, const char *const *names, mc_history_visitor visit,
                   void *data, GError **error);

/* Whether two records are the same version: alike in all but `path` and `position`. */
bool mc_same_version(const mc_record *a, const mc_record *b);
