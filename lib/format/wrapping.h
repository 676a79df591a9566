/* What programs put around one value to store it as text: base64, hex, URLs; and UTF-16.
 *
 * Each unwrap gives the bytes within, or unknown. Each wrap appends `bytes` as they would be in the
 * place of those within `old`, and returns false if it cannot. */
#pragma once
#include "base/arena.h"

enum { MC_SHORTEST_BASE64 = 24 };

/* Turns away words, and ids in hex or in lower case, by their first bytes. */
bool mc_base64_may_be(mc_str text);

/* In either alphabet, with or without padding and line breaks. Django's signed form,
 * "[.]payload:time:signature", is unwrapped only. */
mc_str mc_base64_unwrap(mc_str text, mc_arena *arena);
bool mc_base64_wrap(mc_str old, mc_str bytes, GString *out);

/* Turns away words by their first bytes, and digests by those and their length. */
bool mc_hex_may_be(mc_str text);

/* In either letter case, also after "0x" or "\x". */
mc_str mc_hex_unwrap(mc_str text, mc_arena *arena);
bool mc_hex_wrap(mc_str old, mc_str bytes, GString *out);

/* Whether it starts as a data URL does, or as words with percent signs between them. */
static inline bool mc_url_may_wrap(mc_str text)
{
    return memchr(text.ptr, '%', MIN(text.len, MC_SHORTEST_BASE64)) ||
           mc_str_has_prefix(text, MC_STR("data:"));
}

/* A data URL, or a percent-encoded text. */
mc_str mc_url_unwrap(mc_str text, mc_arena *arena);
bool mc_url_wrap(mc_str old, mc_str bytes, GString *out);

/* Printable text in either byte order, as UTF-8. Without a byte-order mark, half of it must be
 * Latin-1. */
mc_str mc_utf16_unwrap(mc_str bytes, mc_arena *arena);
bool mc_utf16_wrap(mc_str old, mc_str text, GString *out);

/* In the alphabet of RFC 1924, as Python and git write it. */
mc_str mc_base85_unwrap(mc_str text, mc_arena *arena);
