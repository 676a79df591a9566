/* Rebuilding derived indexes from the surviving records, and scrubbing free space. */
#pragma once
#include "recover/plan/plan.h"

typedef struct {
    const char *store; /* NULL for all */
    bool trusted_only; /* first quarantine what has no trusted source */
    /* Optional: recomputes stale vectors, which are otherwise listed. See recover/embed.h. */
    const char *embed_url, *embed_model;
    bool embed_all; /* every vector counts as stale */
    bool dry_run;   /* so the endpoint is not asked */
} mc_reindex_request;

mc_plan *mc_reindex_plan(const mc_plan_context *context, const mc_reindex_request *request,
                         GError **error);
