/* BSON, as at bsonspec.org. Ids, decimals, patterns and the like are bytes whose `integer` is not
 * 0, and times are integers. */
#pragma once
#include "format/tree_edit.h"

/* The byte at a node's `key`. */
enum {
    MC_BSON_DOUBLE = 1,
    MC_BSON_STRING,
    MC_BSON_DOCUMENT,
    MC_BSON_ARRAY,
    MC_BSON_BINARY,
    MC_BSON_UNDEFINED,
    MC_BSON_OBJECT_ID,
    MC_BSON_BOOLEAN,
    MC_BSON_DATE,
    MC_BSON_NONE,
    MC_BSON_PATTERN,
    MC_BSON_POINTER,
    MC_BSON_CODE,
    MC_BSON_SYMBOL,
    MC_BSON_CODE_WITH_SCOPE,
    MC_BSON_INT32,
    MC_BSON_TIMESTAMP,
    MC_BSON_INT64,
    MC_BSON_DECIMAL,
    MC_BSON_MAX_KEY = 0x7f,
    MC_BSON_MIN_KEY = 0xff,
};

/* NULL unless all of `bytes` is one document. The tree lives as long as `bytes` and `arena`. */
mc_value *mc_bson_parse(mc_str bytes, mc_arena *arena);

extern const mc_tree_format mc_bson_format;
