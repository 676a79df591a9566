/* The prose in a value that is an encoding of it, layer within layer. Nothing is executed. */
#pragma once
#include "store/leaves/layer.h"

typedef struct {
    mc_str prose;    /* its strings of several words, joined by line feeds; or unknown */
    bool is_partial; /* a layer is damaged or past a limit */
    bool is_opaque;  /* the innermost layer of a blob could hold a text unseen */
    bool is_sealed;  /* so could some bytes in any layer, or base64 or hex of them */
} mc_peeled;

/* A quick test, which most values fail. */
static inline bool mc_may_peel(const mc_value *value)
{
    mc_str text = value->text;
    if (value->type == MC_VALUE_BYTES)
        return !value->integer;
    return value->type == MC_VALUE_STRING && text.len >= MC_SHORTEST_BASE64 &&
           (text.ptr[0] == '{' || text.ptr[0] == '[' || text.ptr[0] == '"' ||
            mc_layer_may_be_encoded(text));
}

/* How many bytes all the layers of a value of this size may have together. */
size_t mc_peel_allowance(size_t size);

/* Finds nothing that is plain text already, as a string of bare JSON is. */
mc_peeled mc_peel(const mc_value *value, mc_arena *arena);

/* The prose that `text` wraps, or else that its runs of base64 or hex do. */
mc_str mc_peel_within(mc_str text, mc_arena *arena);

static inline mc_str mc_peel_prose(const mc_value *value, mc_arena *arena)
{
    return mc_may_peel(value) ? mc_peel(value, arena).prose : MC_STR_NONE;
}
