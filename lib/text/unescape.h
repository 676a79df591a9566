/* The escapes in which stores, dumps and web pages keep text. Part of the fingerprint scheme. */
#pragma once
#include <stddef.h>
#include <stdint.h>

/* Reads one character from `len` > 0 bytes, decoding a backslash escape, an HTML entity or a
 * percent escape if one starts there, and returns the number of bytes used. A run of backslashes
 * counts as one, so JSON within JSON needs no second pass. */
size_t mc_unescape_next(const char *bytes, size_t len, int32_t *code);
