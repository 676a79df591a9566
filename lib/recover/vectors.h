/* The vectors that a reindex sets: those that a correction has left stale, those that a store has
 * lost, and on request all. Private to lib/recover. */
#pragma once
#include "recover/plan/targets.h"
#include "recover/reindex.h"

/* Plans new vectors for `targets`, from the request's endpoint. Those that get none are listed as
 * stale. */
bool mc_vectors_refresh(const mc_targets *targets, const mc_reindex_request *request,
                        GError **error);

/* Plans vectors for the records (mc_record) of `store` that have lost theirs: each from the latest
 * snapshot that has one for that text, or else from the endpoint. Sets `*missing` to how many still
 * have none. While any do, a store whose index is damaged gets no edit. */
bool mc_vectors_recover(mc_plan *plan, const mc_store *store, const GPtrArray *lost,
                        const mc_reindex_request *request, size_t *missing, GError **error);
