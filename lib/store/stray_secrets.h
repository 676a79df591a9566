/* Secrets outside prose, in metadata, short members and names. They are sought only in a store with
 * `wants_secrets`, and never archived. One within a record is in its `secrets`. Any other comes as
 * a copy with MC_RECORD_STRAY, whatever the stream was asked to carry. */
#pragma once
#include "format/value.h"
#include "store/record.h"

/* Appends "name: text" to `secrets` as a line, if that holds one. */
void mc_secrets_note(mc_str *secrets, mc_str name, mc_str text, mc_arena *arena);

/* Sets the record's `secrets` from all of `value` but its text. */
void mc_secrets_take(mc_record *record, const mc_value *value, mc_arena *arena);
