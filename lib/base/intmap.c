#include "base/intmap.h"

#include "base/hash.h"

typedef struct {
    size_t width;    /* of a value */
    size_t quarters; /* how full the table may get */
} shape;

static const shape MAP = {.width = sizeof(uint64_t), .quarters = 2};
static const shape TALLY = {.width = sizeof(uint32_t), .quarters = 3};

/* Each shape gets its own copy of the code, in which its numbers are constants. */
#define FOR_EACH_SHAPE static inline __attribute__((always_inline))

FOR_EACH_SHAPE void grow(mc_intmap *map, shape s)
{
    const size_t stride = sizeof(uint64_t) + s.width;
    mc_intmap old = *map;

    map->size = MAX(2 * old.size, 64);
    map->shift = 64 - (unsigned)__builtin_ctzll(map->size);
    /* With the same seed the keys keep their order, so the new slots are filled front to back. */
    map->seed = old.seed ? old.seed : mc_hash(MC_STR("intmap")) | 1;
    /* A fresh page that is read before it is written costs two faults, so all are written now. */
    map->slots = memset(g_malloc_n(map->size, stride), 0, map->size * stride);
    for (size_t i = 0; i < old.size; i++) {
        const char *slot = old.slots + i * stride;
        if (mc_intmap_slot_value(slot, s.width))
            memcpy(mc_intmap_probe(map, mc_intmap_slot_key(slot), s.width), slot, stride);
    }
    g_free(old.slots);
}

FOR_EACH_SHAPE char *claim(mc_intmap *map, uint64_t key, shape s)
{
    if (4 * map->count >= s.quarters * map->size)
        grow(map, s);
    char *slot = mc_intmap_probe(map, key, s.width);
    map->count += !mc_intmap_slot_value(slot, s.width);
    memcpy(slot, &key, sizeof key);
    return slot;
}

FOR_EACH_SHAPE uint64_t store(char *slot, uint64_t value, shape s)
{
    uint64_t bytes = GUINT64_TO_LE(value);
    memcpy(slot + sizeof(uint64_t), &bytes, s.width);
    return value;
}

void mc_intmap_clear(mc_intmap *map)
{
    g_free(map->slots);
    *map = (mc_intmap){0};
}

void mc_intmap_set(mc_intmap *map, uint64_t key, uint64_t value)
{
    store(claim(map, key, MAP), value, MAP);
}

uint64_t mc_intmap_add(mc_intmap *map, uint64_t key, uint64_t amount)
{
    char *slot = claim(map, key, MAP);
    return store(slot, mc_intmap_slot_value(slot, MAP.width) + amount, MAP);
}

mc_tally *mc_tally_new(void)
{
    return g_new0(mc_tally, 1);
}

void mc_tally_free(mc_tally *tally)
{
    if (tally)
        mc_intmap_clear(&tally->map);
    g_free(tally);
}

uint32_t mc_tally_add(mc_tally *tally, uint64_t hash)
{
    char *slot = claim(&tally->map, hash, TALLY);
    return (uint32_t)store(slot, mc_intmap_slot_value(slot, TALLY.width) + 1, TALLY);
}
