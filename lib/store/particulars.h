/* What sets a record apart from another of the same text: a project, a status, a time of deletion.
 * See mc_record.particulars. */
#pragma once
#include "format/value.h"
#include "store/reader.h"

/* A hash of the members of `value`, in any order, but for those that differ between two savings of
 * one memory. `taken` has, for each field, the member that it was read from, or NULL. */
uint64_t mc_particulars_of(mc_reader *reader, const mc_value *value, mc_str container,
                           const mc_value *const taken[MC_FIELD_COUNT]);
