/* The codes are those of the MessagePack specification. Archives hold saved rows as this writes
 * them, and digests cover those bytes, so the choice of encodings must never change. */
#include "format/msgpack.h"

#include "base/limits.h"
#include "format/bytes.h"

/* Where a type has several widths, they have consecutive codes from the one named. */
enum {
    FIXMAP = 0x80,
    FIXARRAY = 0x90,
    FIXSTR = 0xa0,
    NIL = 0xc0,
    BOOL_FALSE = 0xc2,
    BOOL_TRUE = 0xc3,
    BIN8 = 0xc4,
    EXT8 = 0xc7,
    FLOAT32 = 0xca,
    FLOAT64 = 0xcb,
    UINT8 = 0xcc,
    INT8 = 0xd0,
    FIXEXT1 = 0xd4,
    STR8 = 0xd9,
    ARRAY16 = 0xdc,
    MAP16 = 0xde,
    NEGATIVE_FIXINT = 0xe0,
};

enum { TIMESTAMP_TYPE = -1 };
#define YEAR_10000 UINT64_C(253402300800)

typedef struct {
    mc_arena *arena;
    bool for_repair; /* as mc_msgpack_tree() */
    bool too_deep;
} parser;

static mc_value *take_value(parser *p, mc_cursor *in, int depth);

/* A number of 1, 2, 4 or 8 bytes, for a `rank` of 0 to 3. */
static uint64_t take_number(mc_cursor *in, unsigned rank)
{
    return mc_take_be(in, (size_t)1 << rank);
}

static void take_unsigned(parser *p, mc_cursor *in, mc_value *value, unsigned rank)
{
    uint64_t number = take_number(in, rank);
    value->type = number > INT64_MAX ? MC_VALUE_NUMBER : MC_VALUE_INTEGER;
    if (number > INT64_MAX)
        value->text = mc_arena_printf(p->arena, "%" G_GUINT64_FORMAT, number);
    else
        value->integer = (int64_t)number;
}

static void take_signed(mc_cursor *in, mc_value *value, unsigned rank)
{
    uint64_t sign = (uint64_t)1 << ((8u << rank) - 1);
    value->type = MC_VALUE_INTEGER;
    value->integer = (int64_t)((take_number(in, rank) ^ sign) - sign);
}

static void take_real(mc_cursor *in, mc_value *value, unsigned code)
{
    union {
        uint32_t bits;
        float real;
    } narrow;
    value->type = MC_VALUE_REAL;
    if (code == FLOAT64) {
        uint64_t bits = mc_take_be(in, 8);
        memcpy(&value->real, &bits, sizeof bits);
    } else {
        narrow.bits = (uint32_t)mc_take_be(in, 4);
        value->real = narrow.real;
    }
}

static void take_text(mc_cursor *in, mc_value *value, mc_value_type type, uint64_t len)
{
    value->type = type;
    value->text = mc_take(in, len);
}

/* MC_TIME_NONE unless it lies between 1970 and 9999. */
static mc_time read_timestamp(mc_str body)
{
    if (body.len != 4 && body.len != 8 && body.len != 12)
        return MC_TIME_NONE;
    mc_cursor in = {.rest = body};
    uint64_t nanoseconds = body.len == 12 ? mc_take_be(&in, 4) : 0;
    uint64_t seconds = mc_take_be(&in, in.rest.len);
    if (body.len == 8) {
        nanoseconds = seconds >> 34;
        seconds &= (UINT64_C(1) << 34) - 1;
    }
    return seconds < YEAR_10000 ? (mc_time)(seconds * MC_SECOND + nanoseconds / 1000)
                                : MC_TIME_NONE;
}

static void take_extension(parser *p, mc_cursor *in, mc_value *value, uint64_t len, int depth)
{
    int64_t type = mc_take_signed_le(in, 1);
    take_text(in, value, MC_VALUE_BYTES, len);
    value->integer = MC_MSGPACK_EXT(type);
    if (p->for_repair) {
        mc_cursor inner = {.rest = value->text};
        mc_value *held = take_value(p, &inner, depth + 1);
        held->key = held->raw.ptr;
        if (!inner.failed && !inner.rest.len)
            value->first = held;
        return;
    }
    mc_time time = type == TIMESTAMP_TYPE ? read_timestamp(value->text) : MC_TIME_NONE;
    if (time != MC_TIME_NONE)
        *value = (mc_value){.type = MC_VALUE_STRING,
                            .text = mc_arena_copy(p->arena, mc_str_of(MC_TIME_TEXT(time)))};
}

static void take_children(parser *p, mc_cursor *in, mc_value *value, mc_value_type type,
                          uint64_t count, int depth)
{
    value->type = type;
    /* Each takes a byte at least. This spares building nodes for bytes that are not msgpack. */
    in->failed |= count > in->rest.len;
    for (uint64_t i = 0; i < count && !in->failed; i++) {
        const char *key = p->for_repair ? in->rest.ptr : NULL;
        mc_str name = MC_STR_NONE;
        if (type == MC_VALUE_OBJECT)
            name = mc_value_text(take_value(p, in, depth + 1), p->arena);
        mc_value_add(value, name, take_value(p, in, depth + 1))->key = key;
    }
}

static void take_body(parser *p, mc_cursor *in, mc_value *value, unsigned code, int depth)
{
    if (code < FIXMAP || code >= NEGATIVE_FIXINT) {
        value->type = MC_VALUE_INTEGER;
        value->integer = code < FIXMAP ? code : (int64_t)code - 256;
    } else if (code < FIXARRAY) {
        take_children(p, in, value, MC_VALUE_OBJECT, code - FIXMAP, depth);
    } else if (code < FIXSTR) {
        take_children(p, in, value, MC_VALUE_ARRAY, code - FIXARRAY, depth);
    } else if (code < NIL) {
        take_text(in, value, MC_VALUE_STRING, code - FIXSTR);
    } else if (code < BOOL_FALSE) {
        in->failed |= code != NIL;
    } else if (code < BIN8) {
        value->type = MC_VALUE_BOOL;
        value->integer = code == BOOL_TRUE;
    } else if (code < EXT8) {
        take_text(in, value, MC_VALUE_BYTES, take_number(in, code - BIN8));
    } else if (code < FLOAT32) {
        take_extension(p, in, value, take_number(in, code - EXT8), depth);
    } else if (code < UINT8) {
        take_real(in, value, code);
    } else if (code < INT8) {
        take_unsigned(p, in, value, code - UINT8);
    } else if (code < FIXEXT1) {
        take_signed(in, value, code - INT8);
    } else if (code < STR8) {
        take_extension(p, in, value, (uint64_t)1 << (code - FIXEXT1), depth);
    } else if (code < ARRAY16) {
        take_text(in, value, MC_VALUE_STRING, take_number(in, code - STR8));
    } else if (code < MAP16) {
        take_children(p, in, value, MC_VALUE_ARRAY, take_number(in, code - ARRAY16 + 1), depth);
    } else {
        take_children(p, in, value, MC_VALUE_OBJECT, take_number(in, code - MAP16 + 1), depth);
    }
}

static mc_value *take_value(parser *p, mc_cursor *in, int depth)
{
    const char *start = in->rest.ptr;
    unsigned code = (unsigned)mc_take_be(in, 1);
    mc_value *value = mc_value_new(p->arena, MC_VALUE_NULL);
    p->too_deep |= depth > MC_MAX_DEPTH;
    in->failed |= p->too_deep;
    if (in->failed)
        return value;
    take_body(p, in, value, code, depth);
    if (p->for_repair)
        value->raw = mc_str_between(start, in->rest.ptr);
    return value;
}

static mc_value *take_root(parser p, mc_str *rest, GError **error)
{
    mc_cursor in = {.rest = *rest};
    mc_value *root = take_value(&p, &in, 0);
    if (p.too_deep) {
        mc_fail(error, MC_ERROR_LIMIT, "the msgpack is nested deeper than the limit of %d",
                MC_MAX_DEPTH);
        return NULL;
    }
    if (in.failed) {
        mc_fail(error, MC_ERROR_CORRUPT, "the msgpack is damaged at byte %zu",
                rest->len - in.rest.len);
        return NULL;
    }
    *rest = in.rest;
    return root;
}

static mc_value *parse_whole(parser p, mc_str bytes, GError **error)
{
    mc_value *root = take_root(p, &bytes, error);
    if (root && bytes.len) {
        mc_fail(error, MC_ERROR_CORRUPT, "the msgpack is damaged: %zu bytes follow its value",
                bytes.len);
        return NULL;
    }
    return root;
}

mc_value *mc_msgpack_take(mc_str *rest, mc_arena *arena, GError **error)
{
    return take_root((parser){.arena = arena}, rest, error);
}

mc_value *mc_msgpack_parse(mc_str bytes, mc_arena *arena, GError **error)
{
    return parse_whole((parser){.arena = arena}, bytes, error);
}

const mc_value *mc_msgpack_tree(mc_str bytes, mc_arena *arena, GError **error)
{
    return parse_whole((parser){.arena = arena, .for_repair = true}, bytes, error);
}

static inline void put_code(GString *out, uint64_t code)
{
    g_string_append_c(out, (char)code);
}

/* The code, and then `number` as take_number() reads it. */
static inline void put_number(GString *out, unsigned code, uint64_t number, unsigned rank)
{
    size_t width = (size_t)1 << rank;
    char bytes[1 + sizeof number] = {(char)code};
    number = GUINT64_TO_BE(number << (64 - 8 * width));
    memcpy(bytes + 1, &number, sizeof number);
    mc_str_append(out, (mc_str){bytes, 1 + width});
}

static inline unsigned rank_of(uint64_t number)
{
    return number <= UINT8_MAX ? 0 : number <= UINT16_MAX ? 1 : number <= UINT32_MAX ? 2 : 3;
}

/* In the narrowest of the widths whose codes start at `first`. */
static inline void put_narrowest(GString *out, unsigned first, uint64_t number)
{
    put_number(out, first + rank_of(number), number, rank_of(number));
}

static void put_integer(GString *out, int64_t integer)
{
    if (integer >= -32 && integer < FIXMAP) {
        put_code(out, (uint64_t)integer);
    } else if (integer > 0) {
        put_narrowest(out, UINT8, (uint64_t)integer);
    } else {
        unsigned rank = rank_of(~(uint64_t)integer << 1); /* its digits and a sign bit */
        put_number(out, INT8 + rank, (uint64_t)integer, rank);
    }
}

static void put_real(GString *out, double real)
{
    uint64_t bits;
    memcpy(&bits, &real, sizeof bits);
    put_number(out, FLOAT64, bits, 3);
}

static void put_count(GString *out, unsigned fixed, unsigned code16, size_t count)
{
    if (count < 16)
        put_code(out, fixed + count);
    else if (count <= UINT16_MAX)
        put_number(out, code16, count, 1);
    else
        put_number(out, code16 + 1, count, 2);
}

void mc_msgpack_begin_array(GString *out, size_t count)
{
    put_count(out, FIXARRAY, ARRAY16, count);
}

void mc_msgpack_append_str(GString *out, mc_str text)
{
    /* Every column's name comes this way, in every row. */
    size_t end = out->len + 1 + text.len;
    if (text.len && text.len < 32 && end < out->allocated_len) {
        char *at = out->str + out->len;
        out->len = end;
        at[0] = (char)(FIXSTR | text.len);
        at[1 + text.len] = '\0';
        memmove(at + 1, text.ptr, text.len);
        return;
    }
    if (text.len < 32)
        put_code(out, FIXSTR | text.len);
    else
        put_narrowest(out, STR8, text.len);
    mc_str_append(out, text);
}

static void append_bytes(GString *out, const mc_value *value)
{
    size_t len = value->text.len;
    if (!value->integer)
        put_narrowest(out, BIN8, len);
    else if (len == 1 || len == 2 || len == 4 || len == 8 || len == 16)
        put_code(out, FIXEXT1 + (unsigned)__builtin_ctzl(len));
    else
        put_narrowest(out, EXT8, len);
    if (value->integer)
        put_code(out, (uint64_t)(value->integer - MC_MSGPACK_EXT(0)));
    mc_str_append(out, value->text);
}

static void append_numbers(GString *out, const mc_value *numbers)
{
    mc_msgpack_begin_array(out, numbers->count);
    mc_value item = {.type = MC_VALUE_NUMBER};
    for (mc_str rest = {numbers->raw.ptr + 1, numbers->raw.len - 2};
         mc_str_next(&rest, ',', &item.text);)
        mc_msgpack_append(out, &item);
}

void mc_msgpack_append(GString *out, const mc_value *value)
{
    int64_t integer;
    double real;
    switch (value ? value->type : MC_VALUE_NULL) {
    case MC_VALUE_NULL:
        put_code(out, NIL);
        break;
    case MC_VALUE_BOOL:
        put_code(out, value->integer ? BOOL_TRUE : BOOL_FALSE);
        break;
    case MC_VALUE_INTEGER:
    case MC_VALUE_REAL:
    case MC_VALUE_NUMBER:
        if (mc_value_integer(value, &integer))
            put_integer(out, integer);
        else if (mc_value_real(value, &real))
            put_real(out, real);
        else
            mc_msgpack_append_str(out, value->text);
        break;
    case MC_VALUE_STRING:
        mc_msgpack_append_str(out, value->text);
        break;
    case MC_VALUE_BYTES:
        append_bytes(out, value);
        break;
    case MC_VALUE_NUMBERS:
        append_numbers(out, value);
        break;
    case MC_VALUE_ARRAY:
        mc_msgpack_begin_array(out, value->count);
        mc_value_each (item, value)
            mc_msgpack_append(out, item);
        break;
    case MC_VALUE_OBJECT:
        put_count(out, FIXMAP, MAP16, value->count);
        mc_value_each (member, value) {
            mc_msgpack_append_str(out, member->name);
            mc_msgpack_append(out, member);
        }
    }
}

static bool put_string(GString *out, const mc_value *old, mc_str text)
{
    mc_msgpack_append(out, &(mc_value){.type = old->type, .integer = old->integer, .text = text});
    return true;
}

static bool put_container(GString *out, const mc_value *old, size_t count, mc_str children)
{
    if (old->type == MC_VALUE_BYTES)
        return put_string(out, old, children);
    bool is_map = old->type == MC_VALUE_OBJECT;
    put_count(out, is_map ? FIXMAP : FIXARRAY, is_map ? MAP16 : ARRAY16, count);
    return mc_str_append(out, children);
}

static bool put_label(GString *out, const mc_value *old, mc_str name, size_t index G_GNUC_UNUSED)
{
    if (!name.ptr)
        return true;
    uint8_t code = (uint8_t)old->key[0];
    bool is_bytes = code >= BIN8 && code < EXT8;
    return put_string(out, &(mc_value){.type = is_bytes ? MC_VALUE_BYTES : MC_VALUE_STRING}, name);
}

const mc_tree_format mc_msgpack_format = {put_string, put_container, put_label};
