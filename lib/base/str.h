/* Bytes with a length. They need not be UTF-8, may hold NULs, and are always lent. */
#pragma once
#include "base/order.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* A NULL `ptr` means unknown, which differs from empty. */
typedef struct {
    const char *ptr;
    size_t len;
} mc_str;

#define MC_STR(literal) ((mc_str){"" literal, sizeof(literal) - 1})
#define MC_STR_NONE ((mc_str){NULL, 0})
/* The arguments for "%.*s", cut to a length that suits a message. */
#define MC_STR_ARG(s) (int)MIN((s).len, 200), (s).ptr ? (s).ptr : ""

static inline mc_str mc_str_of(const char *text)
{
    return (mc_str){text, text ? strlen(text) : 0};
}

static inline mc_str mc_str_of_string(const GString *string)
{
    return (mc_str){string->str, string->len};
}

static inline mc_str mc_str_of_bytes(GBytes *bytes)
{
    gsize len = 0;
    const char *ptr = g_bytes_get_data(bytes, &len);
    return (mc_str){ptr ? ptr : "", len};
}

static inline mc_str mc_str_between(const char *start, const char *end)
{
    return (mc_str){start, (size_t)(end - start)};
}

static inline const char *mc_str_end(mc_str s)
{
    return s.ptr ? s.ptr + s.len : NULL;
}

/* `s` without its first `count` bytes. */
static inline mc_str mc_str_skip(mc_str s, size_t count)
{
    return count < s.len ? (mc_str){s.ptr + count, s.len - count} : (mc_str){mc_str_end(s), 0};
}

/* Unknown equals empty here. */
static inline bool mc_str_equal(mc_str a, mc_str b)
{
    if (a.len != b.len || a.len == 0)
        return a.len == b.len;
    /* Most strings are names, for which two overlapping words cost less than a call. */
    if (a.len >= 8 && a.len <= 16)
        return !memcmp(a.ptr, b.ptr, 8) && !memcmp(a.ptr + a.len - 8, b.ptr + a.len - 8, 8);
    if (a.len >= 4 && a.len < 8)
        return !memcmp(a.ptr, b.ptr, 4) && !memcmp(a.ptr + a.len - 4, b.ptr + a.len - 4, 4);
    return memcmp(a.ptr, b.ptr, a.len) == 0;
}

static inline bool mc_str_is(mc_str s, const char *text)
{
    return mc_str_equal(s, mc_str_of(text));
}

static inline bool mc_str_has_prefix(mc_str s, mc_str prefix)
{
    return s.len >= prefix.len && mc_str_equal((mc_str){s.ptr, prefix.len}, prefix);
}

static inline GString *mc_str_append(GString *out, mc_str s)
{
    /* GLib inlines this much only from 2.76 on. */
    if (out->len + s.len >= out->allocated_len)
        return g_string_append_len(out, s.ptr, (gssize)s.len);
    if (s.len)
        memcpy(out->str + out->len, s.ptr, s.len);
    out->str[out->len += s.len] = '\0';
    return out;
}

int mc_str_compare(mc_str a, mc_str b);

/* The first place of `needle` in `s`, or NULL. */
const char *mc_str_find(mc_str s, mc_str needle);

/* Without ASCII white space at either end. */
static inline mc_str mc_str_trim(mc_str s)
{
    while (s.len && g_ascii_isspace(s.ptr[0]))
        s = mc_str_skip(s, 1);
    while (s.len && g_ascii_isspace(s.ptr[s.len - 1]))
        s.len--;
    return s;
}

/* Takes the part before the next `separator` off `rest`. False once nothing is left. */
bool mc_str_next(mc_str *rest, char separator, mc_str *part);

/* Whether `word` is among `words`, which are parted by spaces. */
bool mc_is_one_of(mc_str word, const char *words);

/* A NUL-terminated copy, or NULL for unknown. */
char *mc_str_dup(mc_str s);
