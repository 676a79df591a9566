#include "format/jsonb.h"
#include "base/limits.h"
#include "format/bytes.h"
#include "format/json.h"
#include "format/json_out.h"

/* The lower half of an element's first byte. */
enum { NONE, YES, NO, INT, INT5, FLOAT, FLOAT5, TEXT, TEXTJ, TEXT5, TEXTRAW, ARRAY, OBJECT };
/* The upper half is the size up to this, and beyond it says that 1, 2, 4 or 8 bytes hold it. */
enum { LARGEST_INLINE = 11 };

static bool take_payload(mc_str *rest, mc_str *payload)
{
    uint64_t size = (uint8_t)rest->ptr[0] >> 4;
    size_t header = 1 + (size > LARGEST_INLINE ? 1u << (size - LARGEST_INLINE - 1) : 0);
    if (header > rest->len)
        return false;
    for (size_t i = 1; i < header; i++)
        size = (i > 1 ? size << 8 : 0) | (uint8_t)rest->ptr[i];
    if (size > rest->len - header)
        return false;
    *payload = (mc_str){rest->ptr + header, size};
    *rest = mc_str_skip(*rest, header + size);
    return true;
}

/* A string with an escape that only JSON5 has stays as it was written. */
static mc_str unescaped(mc_str text, mc_arena *arena)
{
    mc_str quoted = mc_arena_printf(arena, "\"%.*s\"", (int)text.len, text.ptr);
    const mc_value *string = quoted.len == text.len + 2 ? mc_json_parse(quoted, arena, NULL) : NULL;
    return string ? string->text : text;
}

static mc_value *take_element(mc_str *rest, int depth, mc_arena *arena);

static mc_value *take_value(mc_str *rest, int depth, mc_arena *arena)
{
    int type = rest->len ? rest->ptr[0] & 0x0f : -1;
    mc_str payload;
    if (type < 0 || type > OBJECT || depth > MC_MAX_DEPTH || !take_payload(rest, &payload))
        return NULL;
    if (type <= NO) {
        mc_value *value = mc_value_new(arena, type == NONE ? MC_VALUE_NULL : MC_VALUE_BOOL);
        value->integer = type == YES;
        return payload.len ? NULL : value;
    }
    if (type < ARRAY) {
        mc_value *value = mc_value_new(arena, type < TEXT ? MC_VALUE_NUMBER : MC_VALUE_STRING);
        value->text = type == TEXTJ || type == TEXT5 ? unescaped(payload, arena) : payload;
        return type >= TEXT || g_utf8_validate_len(payload.ptr, payload.len, NULL) ? value : NULL;
    }
    mc_value *parent = mc_value_new(arena, type == ARRAY ? MC_VALUE_ARRAY : MC_VALUE_OBJECT);
    while (payload.len) {
        const char *key = payload.ptr;
        const mc_value *name = type == OBJECT ? take_element(&payload, depth + 1, arena) : NULL;
        if (type == OBJECT && !mc_value_is(name, MC_VALUE_STRING))
            return NULL;
        mc_value *child = take_element(&payload, depth + 1, arena);
        if (!child)
            return NULL;
        mc_value_add(parent, mc_value_str(name), child)->key = key;
    }
    return parent;
}

static mc_value *take_element(mc_str *rest, int depth, mc_arena *arena)
{
    const char *start = rest->ptr;
    mc_value *value = take_value(rest, depth, arena);
    if (value)
        value->raw = mc_str_between(start, rest->ptr);
    return value;
}

mc_value *mc_jsonb_parse(mc_str bytes, mc_arena *arena)
{
    mc_str rest = bytes, payload;
    if (!bytes.len || !take_payload(&rest, &payload) || rest.len)
        return NULL;
    return take_element(&bytes, 0, arena);
}

static bool put_element(GString *out, unsigned type, mc_str payload)
{
    unsigned rank = payload.len <= UINT8_MAX ? 0 : payload.len <= UINT16_MAX ? 1 : 2;
    bool is_inline = payload.len <= LARGEST_INLINE;
    mc_append_be(out, (is_inline ? payload.len : LARGEST_INLINE + 1 + rank) << 4 | type, 1);
    if (!is_inline)
        mc_append_be(out, payload.len, (size_t)1 << rank);
    return mc_str_append(out, payload);
}

/* `old` is the element's first byte. The escapes of JSON5 may not have been decoded. */
static bool put_text(GString *out, char old, mc_str text)
{
    if ((old & 0x0f) == TEXT5 || !mc_json_is_lossless(text))
        return false;
    g_autoptr(GString) quoted = g_string_new(NULL);
    mc_json_quote(quoted, text, false);
    mc_str escaped = {quoted->str + 1, quoted->len - 2};
    return put_element(out, escaped.len == text.len ? TEXT : TEXTJ, escaped);
}

static bool put_string(GString *out, const mc_value *old, mc_str text)
{
    return put_text(out, old->raw.ptr[0], text);
}

static bool put_container(GString *out, const mc_value *old, size_t count G_GNUC_UNUSED,
                          mc_str children)
{
    return put_element(out, old->type == MC_VALUE_ARRAY ? ARRAY : OBJECT, children);
}

static bool put_label(GString *out, const mc_value *old, mc_str name, size_t index G_GNUC_UNUSED)
{
    return !name.ptr || put_text(out, old->key[0], name);
}

const mc_tree_format mc_jsonb_format = {put_string, put_container, put_label};
