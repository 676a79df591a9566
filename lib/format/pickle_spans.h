/* A pickle refers back to values that it has written before, so none can be cut out of it. This
 * writes those out in full. Then each value is a run of bytes that means the same anywhere. */
#pragma once
#include "base/error.h"
#include "format/value.h"

/* Gives the tree of those runs, each in its node's `raw`; the root's is the whole but for the
 * protocol and the final stop. A node's children are all that went into it, in order: keys and
 * values, a class, its arguments and its state. A string also has its `text`. A value that was
 * referred to has no children in that place. Fails with MC_ERROR_CORRUPT or MC_ERROR_LIMIT. */
const mc_value *mc_pickle_spans(mc_str pickle, mc_arena *arena, GError **error);

/* The pickle of one such run. */
mc_str mc_pickle_of_span(mc_str run, mc_arena *arena);

/* Appends the run of a dict whose keys and values are the runs in `items`, or of a number. */
void mc_pickle_put_dict(GString *out, mc_str items);
void mc_pickle_put_number(GString *out, uint32_t number);
