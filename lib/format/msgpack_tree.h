/* Changes to a tree from mc_msgpack_tree() that leave all other bytes as they were. */
#pragma once
#include "format/msgpack.h"

/* These append the bytes of `root` with one change, and the lengths around it put right. */

/* `node` becomes the encoded value `bytes`. */
void mc_msgpack_replace(GString *out, const mc_value *root, const mc_value *node, mc_str bytes);
/* `array` loses its child number `index`. */
void mc_msgpack_remove(GString *out, const mc_value *root, const mc_value *array, size_t index);
/* `bytes` becomes child number `index` of `array`, or its last. */
void mc_msgpack_insert(GString *out, const mc_value *root, const mc_value *array, size_t index,
                       mc_str bytes);
