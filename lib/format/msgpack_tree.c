#include "format/msgpack_tree.h"

#include "base/limits.h"
#include "format/bytes.h"

enum { FIXMAP = 0x80, FIXARRAY = 0x90, FIXSTR = 0xa0, NIL = 0xc0, BIN8 = 0xc4, EXT8 = 0xc7 };
enum { FIXEXT1 = 0xd4, STR8 = 0xd9, ARRAY16 = 0xdc, MAP16 = 0xde, NEGATIVE = 0xe0 };

typedef struct {
    mc_value_type type; /* null for a number or any other value that has no length */
    uint64_t length;
    bool extension;
} header;

static header take_header(mc_cursor *in)
{
    uint64_t tag = mc_take_be(in, 1);
    if (tag >= FIXMAP && tag < FIXSTR)
        return (header){tag < FIXARRAY ? MC_VALUE_OBJECT : MC_VALUE_ARRAY, tag & 0x0f, false};
    if (tag >= FIXSTR && tag < NIL)
        return (header){MC_VALUE_STRING, tag & 0x1f, false};
    if (tag >= BIN8 && tag < EXT8 + 3)
        return (header){MC_VALUE_BYTES, mc_take_be(in, (size_t)1 << (tag - BIN8) % 3), tag >= EXT8};
    if (tag >= FIXEXT1 && tag < STR8)
        return (header){MC_VALUE_BYTES, (uint64_t)1 << (tag - FIXEXT1), true};
    if (tag >= STR8 && tag < ARRAY16)
        return (header){MC_VALUE_STRING, mc_take_be(in, (size_t)1 << (tag - STR8)), false};
    if (tag >= ARRAY16 && tag < NEGATIVE)
        return (header){tag < MAP16 ? MC_VALUE_ARRAY : MC_VALUE_OBJECT,
                        mc_take_be(in, tag % 2 ? 4 : 2), false};
    return (header){MC_VALUE_NULL, 0, false};
}

typedef struct {
    mc_arena *arena;
    bool too_deep;
} parser;

static mc_value *take_value(parser *p, mc_cursor *in, int depth);

static void take_extension(parser *p, mc_cursor *in, mc_value *value, uint64_t length, int depth)
{
    value->integer = MC_MSGPACK_EXT(mc_take_signed_le(in, 1));
    value->text = mc_take(in, length);
    mc_cursor inner = {.rest = value->text};
    mc_value *held = take_value(p, &inner, depth + 1);
    if (!inner.failed && !inner.rest.len)
        value->first = held;
}

static mc_value *take_value(parser *p, mc_cursor *in, int depth)
{
    mc_str start = in->rest;
    header head = take_header(in);
    mc_value *value = mc_value_new(p->arena, head.type);
    p->too_deep |= depth > MC_MAX_DEPTH;
    in->failed |= p->too_deep;
    if (in->failed)
        return value;
    if (head.extension) {
        take_extension(p, in, value, head.length, depth);
    } else if (head.type == MC_VALUE_STRING || head.type == MC_VALUE_BYTES) {
        value->text = mc_take(in, head.length);
    } else if (head.type != MC_VALUE_NULL) {
        for (uint64_t i = 0; i < head.length && !in->failed; i++) {
            mc_str name = head.type == MC_VALUE_OBJECT
                              ? mc_value_text(take_value(p, in, depth + 1), p->arena)
                              : MC_STR_NONE;
            mc_value_add(value, name, take_value(p, in, depth + 1));
        }
    } else if ((uint8_t)start.ptr[0] != NIL) {
        in->rest = start;
        const mc_value *scalar = mc_msgpack_take(&in->rest, p->arena, NULL);
        in->failed = !scalar;
        *value = scalar ? *scalar : *value;
    }
    value->raw = mc_str_between(start.ptr, in->rest.ptr);
    return value;
}

const mc_value *mc_msgpack_tree(mc_str bytes, mc_arena *arena, GError **error)
{
    parser p = {.arena = arena};
    mc_cursor in = {.rest = bytes};
    const mc_value *root = take_value(&p, &in, 0);
    if (p.too_deep)
        mc_fail(error, MC_ERROR_LIMIT, "the msgpack is nested more than %d deep", MC_MAX_DEPTH);
    else if (in.failed || in.rest.len)
        mc_fail(error, MC_ERROR_CORRUPT, "the msgpack is damaged at byte %zu",
                bytes.len - in.rest.len);
    else
        return root;
    return NULL;
}

static void append_extension(GString *out, int64_t type, mc_str body)
{
    size_t width = body.len <= UINT8_MAX ? 1 : body.len <= UINT16_MAX ? 2 : 4;
    mc_append_be(out, EXT8 + width / 2, 1);
    mc_append_be(out, body.len, width);
    mc_append_be(out, (uint64_t)(type - MC_MSGPACK_EXT(0)), 1);
    mc_str_append(out, body);
}

void mc_msgpack_replace(GString *out, const mc_value *root, const mc_value *node, mc_str bytes)
{
    const mc_value *way = root->first;
    while (way && mc_str_end(way->raw) <= node->raw.ptr)
        way = way->next;
    if (root == node || !way) {
        mc_str_append(out, bytes);
    } else if (root->type == MC_VALUE_BYTES) {
        g_autoptr(GString) body = g_string_new(NULL);
        mc_msgpack_replace(body, way, node, bytes);
        append_extension(out, root->integer, mc_str_of_string(body));
    } else {
        mc_str_append(out, mc_str_between(root->raw.ptr, way->raw.ptr));
        mc_msgpack_replace(out, way, node, bytes);
        mc_str_append(out, mc_str_between(mc_str_end(way->raw), mc_str_end(root->raw)));
    }
}

/* Without `bytes` it removes. */
static void change_array(GString *out, const mc_value *root, const mc_value *array, size_t index,
                         mc_str bytes)
{
    g_autoptr(GString) changed = g_string_new(NULL);
    mc_msgpack_begin_array(changed, bytes.ptr ? array->count + 1 : array->count - 1);
    size_t at = 0;
    mc_value_each (child, array) {
        if (at == index)
            mc_str_append(changed, bytes);
        if (at++ != index || bytes.ptr)
            mc_str_append(changed, child->raw);
    }
    if (index >= at)
        mc_str_append(changed, bytes);
    mc_msgpack_replace(out, root, array, mc_str_of_string(changed));
}

void mc_msgpack_remove(GString *out, const mc_value *root, const mc_value *array, size_t index)
{
    change_array(out, root, array, index, MC_STR_NONE);
}

void mc_msgpack_insert(GString *out, const mc_value *root, const mc_value *array, size_t index,
                       mc_str bytes)
{
    change_array(out, root, array, index, bytes);
}
