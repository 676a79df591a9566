/* What memcase's own operations turned records into, so that an audit does not suspect that. */
#pragma once
#include "archive/archive.h"
#include "base/hash.h"
#include "store/record.h"

/* `after` is NULL if `subject` was removed. */
uint64_t mc_outcome_hash(const mc_record *subject, const mc_record *after);
/* That hash for each edit in the ledger. It is read once, and lent until the next commit. */
const mc_tally *mc_outcomes(mc_archive *archive, GError **error);
