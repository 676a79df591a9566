/* msgpack, read into a value tree and written from one. */
#pragma once
#include "base/error.h"
#include "format/tree_edit.h"

/* mc_value.integer of the bytes of an extension. Timestamps, type -1, become RFC 3339 strings. */
#define MC_MSGPACK_EXT(type) (256 + (type))

/* Parses one value off the front of `rest`; strings point into it. A map's keys become names.
 * Fails with MC_ERROR_CORRUPT, or MC_ERROR_LIMIT past MC_MAX_DEPTH. */
mc_value *mc_msgpack_take(mc_str *rest, mc_arena *arena, GError **error);
/* The same, for bytes that hold just one value. */
mc_value *mc_msgpack_parse(mc_str bytes, mc_arena *arena, GError **error);
/* The same, for a repair with format/msgpack_tree.h. Each node has its `raw` bytes. Timestamps stay
 * extensions, and one that itself holds msgpack, as LangGraph's objects do, has that value as its
 * only child. */
const mc_value *mc_msgpack_tree(mc_str bytes, mc_arena *arena, GError **error);

/* These write the shortest encoding, except that a real is always a float64. */
void mc_msgpack_append(GString *out, const mc_value *value);
void mc_msgpack_append_str(GString *out, mc_str text);
/* Just the header: `count` values must follow. */
void mc_msgpack_begin_array(GString *out, size_t count);

/* For a tree from mc_msgpack_tree(). */
extern const mc_tree_format mc_msgpack_format;
