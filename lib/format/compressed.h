/* One value that is compressed: zlib, gzip, zstd, xz, bzip2, or a frame of lz4. */
#pragma once
#include "base/str.h"

/* libarchive 3.6 faults on closing a frame that has had no data. */
#define MC_EMPTY_LZ4_FRAME MC_STR("\x04\x22\x4d\x18\x60\x40\x82\0\0\0\0")

/* Whether `bytes` start as such a value does. */
bool mc_may_be_packed(mc_str bytes);

typedef enum {
    MC_UNPACK_NONE, /* not compressed, though it may start as zlib does */
    MC_UNPACK_WHOLE,
    MC_UNPACK_PART, /* damaged, followed by something else, or larger than allowed */
} mc_unpack_result;

/* Appends about `most` bytes at most to the empty `out`. */
mc_unpack_result mc_unpack(mc_str bytes, size_t most, GString *out);

/* Appends `bytes` to the empty `out`, compressed by the same method as `old`. */
bool mc_pack_like(mc_str old, mc_str bytes, GString *out);
