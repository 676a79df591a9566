/* BSON, as at bsonspec.org. Ids, decimals, patterns and the like are bytes whose `integer` is not
 * 0, and times are integers. */
#pragma once
#include "format/tree_edit.h"

/* NULL unless all of `bytes` is one document. The tree lives as long as `bytes` and `arena`. */
mc_value *mc_bson_parse(mc_str bytes, mc_arena *arena);

extern const mc_tree_format mc_bson_format;
