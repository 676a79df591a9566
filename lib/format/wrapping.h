/* What programs put around one value before they store it: base64, URLs and compression. */
#pragma once
#include "base/arena.h"

enum { MC_SHORTEST_BASE64 = 24 };

/* Turns away words, and ids in hex or in lower case, by their first bytes. */
bool mc_base64_may_be(mc_str text);

/* The bytes of base64 in either alphabet, with or without padding and line breaks, also in Django's
 * signed form "[.]payload:time:signature". Otherwise unknown. */
mc_str mc_base64_unwrap(mc_str text, mc_arena *arena);

typedef enum {
    MC_UNPACK_NONE, /* not compressed, though it may start as zlib does */
    MC_UNPACK_WHOLE,
    MC_UNPACK_PART, /* damaged, followed by something else, or larger than allowed */
} mc_unpack_result;

/* Appends to the empty `out` about `most` bytes at most of zlib, gzip, zstd, xz or bzip2. */
mc_unpack_result mc_unpack(mc_str bytes, size_t most, GString *out);

/* Whether it starts as a data URL does, or as words with percent signs between them. */
static inline bool mc_url_may_wrap(mc_str text)
{
    return memchr(text.ptr, '%', MIN(text.len, MC_SHORTEST_BASE64)) ||
           mc_str_has_prefix(text, MC_STR("data:"));
}

/* The bytes of a data URL in base64, or of a percent-encoded text. Otherwise unknown. */
mc_str mc_url_unwrap(mc_str text, mc_arena *arena);
