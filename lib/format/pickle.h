/* Python pickles of protocols 2 to 5, read as data. Nothing is imported, called or built.
 *
 * Lists, tuples and sets become arrays; a dict's keys become text. An instance becomes an object
 * with the members of its state, and with "args" if its class was given any. */
#pragma once
#include "base/error.h"
#include "format/tree_edit.h"

/* A long list of floats is bytes with this `integer`, holding little-endian float32. */
enum { MC_PICKLE_VECTOR = 1 };

/* The tree lives as long as both `pickle` and `arena`. A value that the pickle refers to again is
 * copied, so the result is always a tree. Fails with MC_ERROR_CORRUPT or MC_ERROR_LIMIT. */
mc_value *mc_pickle_parse(mc_str pickle, mc_arena *arena, GError **error);

/* An array of just the strings in a pickle of protocol 0, as they are written; NULL if it has none.
 */
mc_value *mc_pickle_text_strings(mc_str pickle, mc_arena *arena);

/* A list of numbers from a pickle as little-endian float32; otherwise unknown. */
mc_str mc_pickle_vector(const mc_value *value, mc_arena *arena);

typedef struct {
    const mc_value *value; /* a string, bytes or vector from mc_pickle_parse() of the same pickle */
    mc_str text;           /* for a vector, little-endian float32 */
} mc_pickle_edit;

/* `pickle` with some values replaced, wherever it refers to them. It loses its frames, which are
 * optional; all other bytes are kept. Unknown on failure. */
mc_str mc_pickle_replace(mc_str pickle, const mc_pickle_edit *edits, size_t count, mc_arena *arena,
                         GError **error);
/* mc_tree_write() by that means. Names cannot be changed, and items cannot go. */
bool mc_pickle_edit_all(mc_str pickle, const mc_value *root, GHashTable *edits, GString *out);
