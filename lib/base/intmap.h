/* The table from 64-bit hashes to numbers, for lookups made once per token or record. As an
 * mc_intmap it is tuned for speed, and as an mc_tally for size. */
#pragma once
#include <glib.h>
#include <stdint.h>
#include <string.h>

/* All zeros is an empty map. */
typedef struct {
    char *slots; /* each is a key and then a value, which is 0 in a free slot */
    size_t count, size;
    uint64_t seed; /* random, so that hostile keys cannot be made to pile up */
    unsigned shift;
} mc_intmap;

void mc_intmap_clear(mc_intmap *map);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(mc_intmap, mc_intmap_clear)

/* These three are here only so that a lookup costs no call. `width` is a value's size, 4 or 8. */

static inline uint64_t mc_intmap_slot_key(const char *slot)
{
    uint64_t key;
    memcpy(&key, slot, sizeof key);
    return key;
}

static inline uint64_t mc_intmap_slot_value(const char *slot, size_t width)
{
    uint64_t value = 0;
    memcpy(&value, slot + sizeof(uint64_t), width);
    return GUINT64_FROM_LE(value);
}

/* The slot that has `key`, or else the free one where it would go. */
static inline char *mc_intmap_probe(const mc_intmap *map, uint64_t key, size_t width)
{
    for (size_t at = key * map->seed >> map->shift;; at = (at + 1) & (map->size - 1)) {
        char *slot = map->slots + at * (sizeof key + width);
        if (!mc_intmap_slot_value(slot, width) || mc_intmap_slot_key(slot) == key)
            return slot;
    }
}

/* 0 if `key` is absent. */
static inline uint64_t mc_intmap_get(const mc_intmap *map, uint64_t key)
{
    const size_t width = sizeof(uint64_t);
    return map->count ? mc_intmap_slot_value(mc_intmap_probe(map, key, width), width) : 0;
}

/* `value` must not be 0. */
void mc_intmap_set(mc_intmap *map, uint64_t key, uint64_t value);

/* Adds to the value, which starts at 0, and returns the sum. */
uint64_t mc_intmap_add(mc_intmap *map, uint64_t key, uint64_t amount);

/* Counts how often each hash has been seen. Its values have 32 bits, and it is kept fuller. */
typedef struct mc_tally {
    mc_intmap map;
} mc_tally;

mc_tally *mc_tally_new(void);
void mc_tally_free(mc_tally *tally);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_tally, mc_tally_free)

/* Returns the count, this time included. */
uint32_t mc_tally_add(mc_tally *tally, uint64_t hash);

static inline uint32_t mc_tally_get(const mc_tally *tally, uint64_t hash)
{
    const size_t width = sizeof(uint32_t);
    if (!tally->map.count)
        return 0;
    return (uint32_t)mc_intmap_slot_value(mc_intmap_probe(&tally->map, hash, width), width);
}
