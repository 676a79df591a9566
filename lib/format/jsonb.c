#include "format/jsonb.h"
#include "base/limits.h"
#include "format/json.h"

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

static mc_value *take_element(mc_str *rest, int depth, mc_arena *arena)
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
        const mc_value *name = type == OBJECT ? take_element(&payload, depth + 1, arena) : NULL;
        if (type == OBJECT && !mc_value_is(name, MC_VALUE_STRING))
            return NULL;
        mc_value *child = take_element(&payload, depth + 1, arena);
        if (!child)
            return NULL;
        mc_value_add(parent, mc_value_str(name), child);
    }
    return parent;
}

mc_value *mc_jsonb_parse(mc_str bytes, mc_arena *arena)
{
    mc_str rest = bytes, payload;
    if (!bytes.len || !take_payload(&rest, &payload) || rest.len)
        return NULL;
    return take_element(&bytes, 0, arena);
}
