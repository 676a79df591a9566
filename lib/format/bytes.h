/* Numbers in binary formats. A cursor that runs out yields zeros and remembers it, so a parser may
 * read a whole structure and check once. */
#pragma once
#include "base/str.h"

typedef struct {
    mc_str rest;
    bool failed;
} mc_cursor;

static inline mc_str mc_take(mc_cursor *in, uint64_t len)
{
    if (in->failed || len > in->rest.len) {
        in->failed = true;
        return MC_STR("");
    }
    mc_str taken = {in->rest.ptr, len};
    in->rest = mc_str_skip(in->rest, len);
    return taken;
}

/* Up to and including the next `last`. */
static inline mc_str mc_take_through(mc_cursor *in, char last)
{
    const char *found = in->rest.len ? memchr(in->rest.ptr, last, in->rest.len) : NULL;
    return mc_take(in, found ? (size_t)(found - in->rest.ptr) + 1 : UINT64_MAX);
}

/* `width` is at most 8 in all of these. */
static inline uint64_t mc_take_le(mc_cursor *in, size_t width)
{
    mc_str bytes = mc_take(in, width);
    uint64_t number = 0;
    for (size_t i = bytes.len; i--;)
        number = number << 8 | (uint8_t)bytes.ptr[i];
    return number;
}

static inline uint64_t mc_take_be(mc_cursor *in, size_t width)
{
    mc_str bytes = mc_take(in, width);
    uint64_t number = 0;
    for (size_t i = 0; i < bytes.len; i++)
        number = number << 8 | (uint8_t)bytes.ptr[i];
    return number;
}

static inline int64_t mc_take_signed_le(mc_cursor *in, size_t width)
{
    uint64_t sign = width ? (uint64_t)1 << (8 * width - 1) : 0;
    return (int64_t)((mc_take_le(in, width) ^ sign) - sign);
}

static inline void mc_append_le(GString *out, uint64_t number, size_t width)
{
    for (size_t i = 0; i < width; i++)
        g_string_append_c(out, (char)(number >> 8 * i));
}

static inline void mc_append_be(GString *out, uint64_t number, size_t width)
{
    while (width--)
        g_string_append_c(out, (char)(number >> 8 * width));
}

/* Little-endian float32, at any alignment. */
static inline float mc_get_float(const char *bytes)
{
    uint32_t bits;
    float real;
    memcpy(&bits, bytes, sizeof bits);
    bits = GUINT32_FROM_LE(bits);
    memcpy(&real, &bits, sizeof real);
    return real;
}

static inline float mc_float_at(mc_str floats, size_t index)
{
    return mc_get_float(floats.ptr + index * sizeof(float));
}

static inline void mc_put_float(char *bytes, float real)
{
    uint32_t bits;
    memcpy(&bits, &real, sizeof bits);
    bits = GUINT32_TO_LE(bits);
    memcpy(bytes, &bits, sizeof bits);
}
