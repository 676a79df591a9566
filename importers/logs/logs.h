/* What the importers of logs share. */
#pragma once
#include "analyze/event.h"
#include "store/source.h"

/* For mc_importer.claim: makes the store a log. */
void mc_log_claim(mc_store *store, const mc_source *source);

/* A value as text: a string as it is, anything else as JSON. Unknown for NULL. */
mc_str mc_log_text(const mc_value *value, mc_arena *arena);
/* A value as JSON; a string that holds an object or array gives that. Unknown for NULL. */
mc_str mc_log_json(const mc_value *value, mc_arena *arena);

/* Gives `event` the ids and texts of `records`, which may be NULL: an id, an object with an id or
 * content, or an array of either, perhaps as JSON in a string. `count` is how many the log says
 * there were, or -1. A read is partial unless every one of them shows. */
void mc_log_take_records(mc_event *event, const mc_value *records, int64_t count, mc_arena *arena);
