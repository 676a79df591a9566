/* JSON read as evidence. A repair splices bytes, so every value keeps its place in the source;
 * and text must not hide, so duplicate names, number text, lone surrogates (as their three bytes)
 * and invalid UTF-8 are all kept. No JSON library packaged for Debian does that.
 * NaN and Infinity, which Python writes, are numbers. */
#pragma once
#include "base/error.h"
#include "format/value.h"

/* Parses all of `text`. The tree lives as long as both `text` and `arena`.
 * Fails with MC_ERROR_CORRUPT, naming the offset, or with MC_ERROR_LIMIT. */
mc_value *mc_json_parse(mc_str text, mc_arena *arena, GError **error);

/* Parses the first value in `text`; its `raw` says where it ended. On failure `stopped`, which may
 * be NULL, is the offset of the fault. */
mc_value *mc_json_parse_first(mc_str text, mc_arena *arena, size_t *stopped, GError **error);

/* The object or array that a string or bytes hold as JSON; otherwise `value` itself. */
const mc_value *mc_json_open(const mc_value *value, mc_arena *arena);

/* Follows "a.b[2].c" or "$.a.b.2.c", opening JSON held in strings on the way. */
const mc_value *mc_json_path(const mc_value *value, const char *path, mc_arena *arena);
