/* SQLite's binary JSON, as jsonb() writes it. */
#pragma once
#include "format/tree_edit.h"

/* NULL unless all of `bytes` is one element. The tree lives as long as `bytes` and `arena`. */
mc_value *mc_jsonb_parse(mc_str bytes, mc_arena *arena);

extern const mc_tree_format mc_jsonb_format;
