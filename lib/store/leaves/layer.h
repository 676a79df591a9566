/* Takes one wrapping off a value, and puts it on again. This is the one place that knows them all.
 * Nothing is executed. */
#pragma once
#include "format/tree_edit.h"
#include "format/wrapping.h"

typedef struct {
    const char *kind;     /* "base64", "compressed", "json", "msgpack"... */
    const mc_value *tree; /* what was inside, if it has a structure; or else */
    mc_str bytes;
    bool is_partial; /* damaged, or larger than allowed: `bytes` is what could be had */
    bool is_plain;   /* it is JSON or the like, whose strings can be read as it stands */
    bool is_fixed;   /* its lists cannot lose items */
    const struct mc_wrapping *wrapping;
} mc_layer;

/* Whether `bytes` are a wrapping of something else, of which `layer` gets about `most` bytes at
 * most. It points into `bytes` and `arena`. Base64 or hex of unknown bytes is a token or a digest,
 * and so is none. */
bool mc_layer_open(mc_str bytes, size_t most, mc_arena *arena, mc_layer *layer);

/* A quick test, which most texts fail: whether mc_layer_open() might find more than JSON. */
static inline bool mc_layer_may_be_encoded(mc_str text)
{
    return text.len >= MC_SHORTEST_BASE64 &&
           (mc_base64_may_be(text) || mc_url_may_wrap(text) || mc_hex_may_be(text));
}

/* A quicker one, which most texts pass: whether it is printable ASCII, and certainly no wrapping.
 */
bool mc_layer_is_plain(mc_str text);

/* Both give `old`, which `layer` was opened from, with another content; or unknown if that cannot
 * be done safely. The first is for bytes. The second is for a tree, and `edits` maps its nodes to
 * mc_node_edit. */
mc_str mc_layer_close(const mc_layer *layer, mc_str old, mc_str bytes, mc_arena *arena);
mc_str mc_layer_close_tree(const mc_layer *layer, mc_str old, GHashTable *edits, mc_arena *arena);
