/* CBOR, as in RFC 8949. Tags are passed over, and a map's keys become names. */
#pragma once
#include "format/tree_edit.h"

/* NULL unless all of `bytes` is one item. The tree lives as long as `bytes` and `arena`. */
mc_value *mc_cbor_parse(mc_str bytes, mc_arena *arena);

extern const mc_tree_format mc_cbor_format;
