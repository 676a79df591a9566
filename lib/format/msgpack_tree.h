/* msgpack that is to be repaired in place. msgpack-c does not say where a value lies, so this
 * reader gives each node its `raw` bytes. An extension that itself holds msgpack, as LangGraph's
 * objects do, has that value as its only child. */
#pragma once
#include "format/msgpack.h"

/* Fails with MC_ERROR_CORRUPT or MC_ERROR_LIMIT. */
const mc_value *mc_msgpack_tree(mc_str bytes, mc_arena *arena, GError **error);

/* These append the bytes of `root` with one change, and the lengths around it put right. */

/* `node` becomes the encoded value `bytes`. */
void mc_msgpack_replace(GString *out, const mc_value *root, const mc_value *node, mc_str bytes);
/* `array` loses its child number `index`. */
void mc_msgpack_remove(GString *out, const mc_value *root, const mc_value *array, size_t index);
/* `bytes` becomes child number `index` of `array`, or its last. */
void mc_msgpack_insert(GString *out, const mc_value *root, const mc_value *array, size_t index,
                       mc_str bytes);
