/* A row or entry that holds a JSON list of memories is a record for each, so that one can be taken
 * out and the rest left. Prose beside the list is a record too, whose removal leaves "". */
#pragma once
#include "store/reader.h"

/* Where a record lies within one cell or value. */
typedef struct {
    mc_str path;  /* the names of the members that lead to its list, or to itself */
    mc_str bytes; /* its JSON within brackets; or the cell's text, if that is not JSON */
} mc_item;

/* Fills `whole` as mc_fields_take_any() does, and says whether `value` is to be read as items.
 * `*text` becomes what mc_fields_take() returns. */
bool mc_items_take(mc_reader *reader, const mc_value *value, mc_record *whole,
                   const mc_value **text);

/* Gives `record` its `native`, and emits it. */
typedef bool (*mc_item_fn)(mc_record *record, const mc_item *item, const mc_value *payload,
                           void *data, GError **error);

/* Calls `visit` for each item of `cell`, which is parsed JSON or a string. They inherit from
 * `whole`, which must have its key. */
bool mc_items_each(mc_reader *reader, const mc_record *whole, const mc_value *cell,
                   mc_item_fn visit, void *data, GError **error);

/* Appends `cell`, which is unknown if it has gone, with one edit made; `before` or `after` may be
 * NULL. Fails with MC_ERROR_CONFLICT. */
bool mc_items_edit(mc_str cell, const mc_item *before, const mc_item *after, int64_t position,
                   GString *out, GError **error);
