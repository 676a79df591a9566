/* Changing a record's text and vector wherever its native value holds them. A paired message whose
 * new text is MC_NOTICE loses all else that it said, too. A record's `rewriter` takes the place of
 * all that. */
#pragma once
#include "format/value.h"
#include "store/record.h"

typedef struct {
    const mc_record *record;
    mc_str text, vector; /* the new ones; an unknown vector stays as it is */
    mc_arena *arena;
    bool found;          /* the old text, so far */
    const char *refused; /* what holds it, if that cannot be rewritten */
} mc_rewording;

/* Changes a tree that did not come from JSON, and all that is wrapped in its strings. Returns
 * whether `value` is a text of which nothing is left. */
bool mc_reword_value(mc_rewording *change, mc_value *value);

/* Appends `json`, spliced. Returns false if it is not JSON. */
bool mc_reword_json(mc_rewording *change, mc_str json, GString *out);

/* Fails with MC_ERROR_UNSUPPORTED unless the old text was found. */
bool mc_reword_finish(const mc_rewording *change, GError **error);
