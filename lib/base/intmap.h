/* A table from 64-bit hashes to numbers, for lookups made once per token or record. */
#pragma once
#include <glib.h>
#include <stdint.h>

typedef struct {
    uint64_t key;
    uint64_t value; /* 0 in a free slot */
} mc_intmap_slot;

/* All zeros is an empty map. */
typedef struct {
    mc_intmap_slot *slots;
    size_t count, size;
    uint64_t seed; /* random, so that hostile keys cannot be made to pile up */
    unsigned shift;
} mc_intmap;

void mc_intmap_clear(mc_intmap *map);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(mc_intmap, mc_intmap_clear)

static inline mc_intmap_slot *mc_intmap_probe(const mc_intmap *map, uint64_t key)
{
    size_t at = key * map->seed >> map->shift;
    while (map->slots[at].value != 0 && map->slots[at].key != key)
        at = (at + 1) & (map->size - 1);
    return &map->slots[at];
}

/* 0 if `key` is absent. */
static inline uint64_t mc_intmap_get(const mc_intmap *map, uint64_t key)
{
    return map->count ? mc_intmap_probe(map, key)->value : 0;
}

/* `value` must not be 0. */
void mc_intmap_set(mc_intmap *map, uint64_t key, uint64_t value);

/* Adds to the value, which starts at 0, and returns the sum. */
uint64_t mc_intmap_add(mc_intmap *map, uint64_t key, uint64_t amount);
