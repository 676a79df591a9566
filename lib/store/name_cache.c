#include "store/name_cache.h"
#include "store/reader_state.h"

const mc_name_sense *mc_reader_name_meaning(mc_reader *reader, mc_str name)
{
    if (name.len < 2 || name.len > MC_CACHED_NAME_SIZE)
        return mc_name_meaning(name);
    const uint8_t *bytes = (const uint8_t *)name.ptr;
    size_t slot = (name.len * 37 + bytes[0] * 11u + bytes[1] + bytes[name.len - 1] * 5u +
                   bytes[name.len / 2] * 3u) %
                  MC_NAME_CACHE_SIZE;
    __typeof__(&reader->state->names[0]) cached = &reader->state->names[slot];
    if (mc_str_equal(name, (mc_str){cached->name, cached->len}))
        return cached->meaning;
    /* Two columns of one table would otherwise evict each other in every row. */
    if (cached->len)
        cached = &reader->state->names[slot ^ 1];
    if (!mc_str_equal(name, (mc_str){cached->name, cached->len})) {
        memcpy(cached->name, name.ptr, name.len);
        cached->len = (uint8_t)name.len;
        cached->meaning = mc_name_meaning(name);
    }
    return cached->meaning;
}
