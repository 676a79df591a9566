/* Sixteen bytes at a time, in the compiler's portable vectors. */
#pragma once
#include <glib.h>
#include <stdint.h>
#include <string.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

/* Signed, so that bytes outside ASCII compare below zero. */
typedef int8_t mc_block __attribute__((vector_size(16)));

static inline mc_block mc_block_load(const char *bytes)
{
    mc_block block;
    memcpy(&block, bytes, sizeof block);
    return block;
}

/* One bit for each lane of a comparison's result, the first lane lowest. */
static inline uint32_t mc_block_bits(mc_block lanes)
{
#ifdef __SSE2__
    return (uint32_t)_mm_movemask_epi8((__m128i)lanes);
#else
    uint64_t halves[2];
    memcpy(halves, &lanes, sizeof halves);
    const uint64_t tops = 0x8080808080808080, gather = 0x0002040810204081;
    uint64_t low = (GUINT64_FROM_LE(halves[0]) & tops) * gather >> 56;
    uint64_t high = (GUINT64_FROM_LE(halves[1]) & tops) * gather >> 56;
    return (uint32_t)(high << 8 | low);
#endif
}
