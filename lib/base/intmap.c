#include "base/intmap.h"

#include "base/hash.h"

void mc_intmap_clear(mc_intmap *map)
{
    g_free(map->slots);
    *map = (mc_intmap){0};
}

static void grow(mc_intmap *map)
{
    mc_intmap old = *map;

    map->size = MAX(2 * old.size, 64);
    map->shift = 64 - (unsigned)__builtin_ctzll(map->size);
    map->seed = mc_hash((mc_str){(char *)&map->size, sizeof map->size}) | 1;
    map->slots = g_new0(mc_intmap_slot, map->size);
    for (size_t i = 0; i < old.size; i++)
        if (old.slots[i].value != 0)
            *mc_intmap_probe(map, old.slots[i].key) = old.slots[i];
    g_free(old.slots);
}

static mc_intmap_slot *claim(mc_intmap *map, uint64_t key)
{
    if (2 * map->count >= map->size)
        grow(map);
    mc_intmap_slot *slot = mc_intmap_probe(map, key);
    map->count += slot->value == 0;
    slot->key = key;
    return slot;
}

void mc_intmap_set(mc_intmap *map, uint64_t key, uint64_t value)
{
    claim(map, key)->value = value;
}

uint64_t mc_intmap_add(mc_intmap *map, uint64_t key, uint64_t amount)
{
    return claim(map, key)->value += amount;
}
