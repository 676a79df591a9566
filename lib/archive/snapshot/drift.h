/* What has happened to a store since its last snapshot. */
#pragma once
#include "archive/snapshot/snapshot.h"
#include "store/edit.h"

enum { MC_DRIFT_MOST = 200000 };

typedef struct {
    const mc_snapshot *since; /* the last that read all of it; NULL if there is none */
    /* mc_edit by identity, of live records and without native bytes. A record that is only read
     * differently, through another --map, has not changed. */
    GHashTable *edits;
    bool overflows; /* there are more than MC_DRIFT_MOST, so `edits` is empty */
} mc_drift;

/* Reads the registered `store`, unless its files are as that snapshot found them. The result is
 * lent until the archive's next change, or the next call for that store with other files. */
const mc_drift *mc_drift_of(mc_archive *archive, mc_store *store, GError **error);

/* No `before` is an addition, and no `after` a removal. Both are lent, with their native bytes. */
typedef bool (*mc_drift_visitor)(const mc_record *before, const mc_record *after, void *data,
                                 GError **error);

/* The same changes as a stream, and since any snapshot that holds the store. */
bool mc_drift_each(mc_archive *archive, mc_store *store, const mc_coverage *since,
                   mc_drift_visitor visit, void *data, GError **error);
