/* Takes one wrapping off a value. Nothing is executed. */
#pragma once
#include "format/value.h"

typedef struct {
    const char *kind;     /* "base64", "compressed", "json", "msgpack"... */
    const mc_value *tree; /* what was inside, if it has a structure; or else */
    mc_str bytes;
    bool is_partial; /* damaged, or larger than allowed: `bytes` is what could be had */
} mc_layer;

/* Whether `bytes` are a wrapping of something else, of which `layer` gets about `most` bytes at
 * most. It points into `bytes` and `arena`. */
bool mc_layer_open(mc_str bytes, size_t most, mc_arena *arena, mc_layer *layer);
