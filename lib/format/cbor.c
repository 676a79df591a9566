#include "format/cbor.h"
#include "base/limits.h"
#include "format/bytes.h"

#include <math.h>

/* The upper three bits of an item's first byte. */
enum { UNSIGNED, NEGATIVE, BYTES, TEXT, ARRAY, MAP, TAG, SIMPLE };
/* The lower five. From ONE_BYTE on they say that 1, 2, 4 or 8 bytes hold the number. */
enum { NO = 20, YES, ONE_BYTE = 24, HALF, SINGLE, DOUBLE, INDEFINITE = 31 };
enum { BREAK = 0xff };
/* Within the first, a string is known by its number, which depends on the lengths before it. The
 * others are COSE's, whose content is signed. */
enum { STRING_NAMESPACE = 256, COSE_MAC0 = 17, COSE_SIGN1, COSE_MAC = 97, COSE_SIGN };

typedef struct {
    unsigned major, minor;
    uint64_t number;
} head;

static head take_head(mc_cursor *in)
{
    unsigned first = (unsigned)mc_take_be(in, 1);
    head h = {first >> 5, first & 31, first & 31};
    if (h.minor >= ONE_BYTE && h.minor <= DOUBLE)
        h.number = mc_take_be(in, (size_t)1 << (h.minor - ONE_BYTE));
    else if (h.minor > DOUBLE)
        in->failed |= h.minor != INDEFINITE || h.major < BYTES || h.major > MAP;
    return h;
}

static bool take_break(mc_cursor *in)
{
    return in->rest.len && (uint8_t)in->rest.ptr[0] == BREAK && mc_take(in, 1).len;
}

static mc_str take_string(mc_cursor *in, head h, mc_arena *arena)
{
    if (h.minor != INDEFINITE)
        return mc_take(in, h.number);
    g_autoptr(GString) joined = g_string_new(NULL);
    while (!in->failed && !take_break(in)) {
        head chunk = take_head(in);
        in->failed |= chunk.major != h.major || chunk.minor == INDEFINITE;
        mc_str_append(joined, mc_take(in, chunk.number));
    }
    return mc_arena_copy(arena, mc_str_of_string(joined));
}

static double real_of(head h)
{
    union {
        uint64_t bits;
        double real;
    } wide = {h.number};
    union {
        uint32_t bits;
        float real;
    } narrow = {(uint32_t)h.number};
    if (h.minor != HALF)
        return h.minor == DOUBLE ? wide.real : narrow.real;
    int exponent = h.number >> 10 & 31, fraction = h.number & 1023;
    double size = exponent == 31 ? (fraction ? NAN : INFINITY)
                  : exponent     ? ldexp(fraction + 1024, exponent - 25)
                                 : ldexp(fraction, -24);
    return h.number >> 15 ? -size : size;
}

static void set_scalar(mc_value *value, head h, mc_arena *arena)
{
    if (h.major != SIMPLE && h.number > INT64_MAX) {
        value->type = MC_VALUE_NUMBER;
        value->text =
            mc_arena_printf(arena, "%s%" G_GUINT64_FORMAT, h.major ? "-1-" : "", h.number);
    } else if (h.major != SIMPLE) {
        value->type = MC_VALUE_INTEGER;
        value->integer = h.major == NEGATIVE ? -1 - (int64_t)h.number : (int64_t)h.number;
    } else if (h.minor >= HALF) {
        value->type = MC_VALUE_REAL;
        value->real = real_of(h);
    } else if (h.minor == NO || h.minor == YES) {
        value->type = MC_VALUE_BOOL;
        value->integer = h.minor == YES;
    }
}

static mc_value *take_item(mc_cursor *in, int depth, mc_arena *arena)
{
    const char *start = in->rest.ptr;
    mc_value *value = mc_value_new(arena, MC_VALUE_NULL);
    in->failed |= depth > MC_MAX_DEPTH;
    head h = take_head(in);
    while (h.major == TAG && !in->failed)
        h = take_head(in);
    if (h.major == BYTES || h.major == TEXT) {
        value->type = h.major == TEXT ? MC_VALUE_STRING : MC_VALUE_BYTES;
        value->text = take_string(in, h, arena);
    } else if (h.major == ARRAY || h.major == MAP) {
        value->type = h.major == MAP ? MC_VALUE_OBJECT : MC_VALUE_ARRAY;
        in->failed |= h.minor != INDEFINITE && h.number > in->rest.len;
        while (!in->failed && (h.minor == INDEFINITE ? !take_break(in) : value->count < h.number)) {
            const char *key = in->rest.ptr;
            mc_str name = MC_STR_NONE;
            if (h.major == MAP)
                name = mc_value_text(take_item(in, depth + 1, arena), arena);
            mc_value_add(value, name, take_item(in, depth + 1, arena))->key = key;
        }
    } else {
        set_scalar(value, h, arena);
    }
    value->raw = mc_str_between(start, in->rest.ptr);
    return value;
}

mc_value *mc_cbor_parse(mc_str bytes, mc_arena *arena)
{
    mc_cursor in = {.rest = bytes};
    mc_value *root = take_item(&in, 0, arena);
    return in.failed || in.rest.len ? NULL : root;
}

static void put_head(GString *out, unsigned major, uint64_t number)
{
    unsigned rank = number <= UINT8_MAX ? 0 : number <= UINT16_MAX ? 1 : 2;
    mc_append_be(out, major << 5 | (number < ONE_BYTE ? number : ONE_BYTE + rank), 1);
    if (number >= ONE_BYTE)
        mc_append_be(out, number, (size_t)1 << rank);
}

/* Starts an item with the tags and the type of the one at the start of `old`. */
static bool put_like(GString *out, mc_str old, uint64_t number, mc_str content)
{
    mc_cursor in = {.rest = old};
    head h;
    while ((h = take_head(&in)).major == TAG) {
        if (h.number == STRING_NAMESPACE || h.number == COSE_MAC0 || h.number == COSE_SIGN1 ||
            h.number == COSE_MAC || h.number == COSE_SIGN)
            return false;
        mc_str_append(out, mc_str_between(old.ptr, in.rest.ptr));
        old = in.rest;
    }
    if (h.minor == INDEFINITE && h.major >= ARRAY) {
        g_string_append_c(mc_str_append(g_string_append_c(out, old.ptr[0]), content), (char)BREAK);
    } else {
        put_head(out, h.major, number);
        mc_str_append(out, content);
    }
    return true;
}

static bool put_string(GString *out, const mc_value *old, mc_str text)
{
    return put_like(out, old->raw, text.len, text);
}

static bool put_container(GString *out, const mc_value *old, size_t count, mc_str children)
{
    return put_like(out, old->raw, count, children);
}

static bool put_label(GString *out, const mc_value *old, mc_str name, size_t index G_GNUC_UNUSED)
{
    return !name.ptr || put_like(out, mc_str_between(old->key, old->raw.ptr), name.len, name);
}

const mc_tree_format mc_cbor_format = {put_string, put_container, put_label};
