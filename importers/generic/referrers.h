/* Which objects of a file others refer to. A file declares no foreign keys, so this goes by names
 * and values; see memcase-tables(7). */
#pragma once
#include "base/intmap.h"
#include "format/value.h"
#include "store/record.h"

/* Adds all that may be a reference within `value` to `references`. */
void mc_referrers_add(mc_tally *references, const mc_value *value, mc_arena *arena);

/* Whether one of the file's `references` leads from elsewhere to `object`, which is `record` and
 * lies in a list of the name `list`, or of none. */
bool mc_referrers_lead_to(const mc_tally *references, const mc_value *object,
                          const mc_record *record, mc_str list, mc_arena *arena);
