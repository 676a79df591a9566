/* What the importers of logs share. */
#pragma once
#include "store/event.h"
#include "store/reader.h"
#include "store/source.h"

/* For mc_importer.claim: makes the store a log. */
void mc_log_claim(mc_store *store, const mc_source *source);

/* The next of a log's objects, which may stand one after another or in an array, and takes it off
 * `rest`. If it is damaged, that is skipped and the result is NULL; `rest` is empty at the end. */
const mc_value *mc_log_next(mc_str *rest, mc_arena *arena);

/* Visits each object in the store's file, resetting `reader->arena` in between. Damage becomes a
 * problem of the store. */
bool mc_log_each(mc_reader *reader,
                 bool (*visit)(const mc_value *object, void *data, GError **error), void *data,
                 GError **error);

/* `text` from its first object on. */
mc_str mc_log_skip(mc_str text);

/* A value as text: a string as it is, anything else as JSON. Unknown for NULL. */
mc_str mc_log_text(const mc_value *value, mc_arena *arena);
/* A value as JSON; a string that holds an object or array gives that. Unknown for NULL. */
mc_str mc_log_json(const mc_value *value, mc_arena *arena);

/* Gives `event` the ids and texts of `records`, which may be NULL: an id, an object with an id or
 * content, or an array of either, perhaps as JSON in a string. `count` is how many the log says
 * there were, or -1. A read is partial unless every one of them shows. */
void mc_log_take_records(mc_event *event, const mc_value *records, int64_t count, mc_arena *arena);

/* The member that has the earliest of `names`, which stand between spaces, whatever its case and
 * punctuation; or else the first such within an envelope like `data` or `context`. */
const mc_value *mc_log_member(const mc_value *object, const char *names);
