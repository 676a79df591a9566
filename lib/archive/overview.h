/* Where a case stands, from the ledger alone. */
#pragma once
#include "archive/ledger/operation.h"
#include "archive/list/verdict.h"
#include "archive/snapshot/snapshot.h"

typedef struct {
    /* Why the list is not trusted, or NULL. If it is not, verdicts and entries are not counted. */
    const char *distrust;
    unsigned snapshots, backups;
    const mc_snapshot *latest; /* or NULL */
    size_t verdicts[MC_VERDICT_TRUSTED + 1];
    size_t loose_poison; /* marked poison, yet not invalidated */
    size_t invalidations, exceptions;
    const mc_operation *pending; /* or NULL */
    size_t unfinished_forgets;
    bool reindex_due; /* records were taken out since the last reindex */
} mc_overview;

bool mc_overview_load(mc_archive *archive, mc_overview *overview, GError **error);

/* What to do next: a command line, and in `why` the reason. Both are static. */
const char *mc_overview_next(const mc_overview *overview, size_t stores, const char **why);
