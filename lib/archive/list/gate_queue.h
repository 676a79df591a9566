/* What the gate has stopped, as the ledger keeps it: counts, and each held record for review. */
#pragma once
#include "archive/list/verdict.h"

/* The store that such records claim; it is registered nowhere. */
#define MC_STORE_GATE "gate"

typedef struct {
    int64_t denied, held;
} mc_gate_counts;

/* Makes one ledger entry. `records` are mc_record, which `mark` then finds by their refs. */
bool mc_gate_queue_add(mc_archive *archive, mc_gate_counts counts, const GPtrArray *records,
                       GError **error);

/* The sums over the whole ledger. */
mc_gate_counts mc_gate_queue_counts(const mc_archive *archive);

/* The review queue: each held mc_record that has no verdict yet, oldest first. */
GPtrArray *mc_gate_queue_waiting(mc_archive *archive, GError **error);
