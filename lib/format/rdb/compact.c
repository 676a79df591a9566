#include "format/rdb/compact.h"

#include "format/bytes.h"

#include <inttypes.h>

enum { END = 0xff, LONG_LENGTH = 0xfe, ZIPLIST_HEADER = 10, LISTPACK_HEADER = 6 };

static mc_str decimal(int64_t number, mc_arena *arena)
{
    return mc_arena_printf(arena, "%" PRId64, number);
}

static bool at_end(const mc_cursor *in)
{
    return in->failed || !in->rest.len || (uint8_t)in->rest.ptr[0] == END;
}

/* One byte, or a marker and four. */
static uint64_t take_short_length(mc_cursor *in)
{
    uint64_t length = mc_take_le(in, 1);
    return length == LONG_LENGTH ? mc_take_le(in, 4) : length;
}

static mc_str ziplist_element(mc_cursor *in, mc_arena *arena)
{
    static const uint8_t integer_widths[256] = {
        [0xfe] = 1, [0xc0] = 2, [0xf0] = 3, [0xd0] = 4, [0xe0] = 8};
    take_short_length(in); /* of the element before */
    uint64_t tag = mc_take_le(in, 1);
    if (tag < 0x40)
        return mc_take(in, tag);
    if (tag < 0x80)
        return mc_take(in, (tag & 0x3f) << 8 | mc_take_le(in, 1));
    if (tag < 0xc0)
        return mc_take(in, mc_take_be(in, 4));
    if (integer_widths[tag])
        return decimal(mc_take_signed_le(in, integer_widths[tag]), arena);
    in->failed |= tag < 0xf1 || tag > 0xfd;
    return decimal((int64_t)tag - 0xf1, arena);
}

static mc_str listpack_value(mc_cursor *in, mc_arena *arena)
{
    static const uint8_t integer_widths[256] = {[0xf1] = 2, [0xf2] = 3, [0xf3] = 4, [0xf4] = 8};
    uint64_t tag = mc_take_le(in, 1);
    if (tag < 0x80)
        return decimal((int64_t)tag, arena);
    if (tag < 0xc0)
        return mc_take(in, tag & 0x3f);
    if (tag < 0xe0) {
        int64_t bits = (int64_t)((tag & 0x1f) << 8 | mc_take_le(in, 1));
        return decimal((bits ^ 0x1000) - 0x1000, arena);
    }
    if (tag < 0xf0)
        return mc_take(in, (tag & 0x0f) << 8 | mc_take_le(in, 1));
    if (tag == 0xf0)
        return mc_take(in, mc_take_le(in, 4));
    in->failed |= !integer_widths[tag];
    return decimal(mc_take_signed_le(in, integer_widths[tag]), arena);
}

static mc_str listpack_element(mc_cursor *in, mc_arena *arena)
{
    size_t before = in->rest.len;
    mc_str value = listpack_value(in, arena);
    size_t size = before - in->rest.len;
    /* The size follows, for walking backwards. The uneven bounds are Redis's own. */
    mc_take(in, size <= 127 ? 1 : size < 16383 ? 2 : size < 2097151 ? 3 : size < 268435455 ? 4 : 5);
    return value;
}

static mc_str zipmap_element(mc_cursor *in, bool is_value)
{
    uint64_t length = take_short_length(in);
    uint64_t unused = is_value ? mc_take_le(in, 1) : 0;
    mc_str element = mc_take(in, length);
    mc_take(in, unused);
    return element;
}

static bool unpack_intset(mc_cursor *in, GArray *elements, mc_arena *arena)
{
    uint64_t width = mc_take_le(in, 4), count = mc_take_le(in, 4);
    if (in->failed || (width != 2 && width != 4 && width != 8) || count * width != in->rest.len)
        return false;
    while (count--) {
        mc_str element = decimal(mc_take_signed_le(in, width), arena);
        g_array_append_val(elements, element);
    }
    return true;
}

bool mc_rdb_unpack(mc_rdb_pack pack, mc_str bytes, GArray *elements, mc_arena *arena)
{
    mc_cursor in = {.rest = bytes};
    if (pack == MC_RDB_INTSET)
        return unpack_intset(&in, elements, arena);
    mc_take(&in, pack == MC_RDB_ZIPLIST    ? ZIPLIST_HEADER
                 : pack == MC_RDB_LISTPACK ? LISTPACK_HEADER
                                           : 1);
    for (size_t count = 0; !at_end(&in); count++) {
        mc_str element = pack == MC_RDB_ZIPLIST    ? ziplist_element(&in, arena)
                         : pack == MC_RDB_LISTPACK ? listpack_element(&in, arena)
                                                   : zipmap_element(&in, count % 2);
        if (!in.failed)
            g_array_append_val(elements, element);
    }
    return !in.failed && in.rest.len == 1;
}

uint64_t mc_rdb_checksum(uint64_t crc, mc_str bytes)
{
    static const uint64_t jones_polynomial = 0x95ac9329ac4bc9b5;
    static uint64_t table[256];
    static gsize ready;
    if (g_once_init_enter(&ready)) {
        for (unsigned byte = 0; byte < 256; byte++) {
            table[byte] = byte;
            for (int bit = 0; bit < 8; bit++)
                table[byte] = table[byte] >> 1 ^ (table[byte] & 1 ? jones_polynomial : 0);
        }
        g_once_init_leave(&ready, 1);
    }
    for (size_t i = 0; i < bytes.len; i++)
        crc = table[(uint8_t)crc ^ (uint8_t)bytes.ptr[i]] ^ crc >> 8;
    return crc;
}
