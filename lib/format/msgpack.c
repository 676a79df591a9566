#include "format/msgpack.h"

#include <msgpack.h>

enum { TIMESTAMP_TYPE = -1, ZONE_SIZE = 2048 };

static mc_str span(const char *ptr, uint32_t size)
{
    return (mc_str){ptr ? ptr : "", size};
}

static void take_extension(mc_value *value, const msgpack_object *object, mc_arena *arena)
{
    msgpack_timestamp stamp;
    if (object->via.ext.type == TIMESTAMP_TYPE && msgpack_object_to_timestamp(object, &stamp) &&
        stamp.tv_sec >= 0 && stamp.tv_sec < INT64_C(253402300800)) {
        value->type = MC_VALUE_STRING;
        mc_time time = stamp.tv_sec * MC_SECOND + stamp.tv_nsec / 1000;
        value->text = mc_arena_copy(arena, mc_str_of(MC_TIME_TEXT(time)));
    } else {
        value->type = MC_VALUE_BYTES;
        value->text = span(object->via.ext.ptr, object->via.ext.size);
        value->integer = MC_MSGPACK_EXT(object->via.ext.type);
    }
}

static mc_value *convert(const msgpack_object *object, mc_arena *arena)
{
    const msgpack_object_union *via = &object->via;
    mc_value *value = mc_value_new(arena, MC_VALUE_NULL);
    switch (object->type) {
    case MSGPACK_OBJECT_BOOLEAN:
        *value = (mc_value){.type = MC_VALUE_BOOL, .integer = via->boolean};
        break;
    case MSGPACK_OBJECT_POSITIVE_INTEGER:
    case MSGPACK_OBJECT_NEGATIVE_INTEGER:
        *value = (mc_value){.type = MC_VALUE_INTEGER, .integer = via->i64};
        if (object->type == MSGPACK_OBJECT_POSITIVE_INTEGER && via->i64 < 0)
            *value = (mc_value){.type = MC_VALUE_NUMBER,
                                .text = mc_arena_printf(arena, "%" G_GUINT64_FORMAT, via->u64)};
        break;
    case MSGPACK_OBJECT_FLOAT32:
    case MSGPACK_OBJECT_FLOAT64:
        *value = (mc_value){.type = MC_VALUE_REAL, .real = via->f64};
        break;
    case MSGPACK_OBJECT_STR:
        *value = (mc_value){.type = MC_VALUE_STRING, .text = span(via->str.ptr, via->str.size)};
        break;
    case MSGPACK_OBJECT_BIN:
        *value = (mc_value){.type = MC_VALUE_BYTES, .text = span(via->bin.ptr, via->bin.size)};
        break;
    case MSGPACK_OBJECT_EXT:
        take_extension(value, object, arena);
        break;
    case MSGPACK_OBJECT_ARRAY:
        value->type = MC_VALUE_ARRAY;
        for (uint32_t i = 0; i < via->array.size; i++)
            mc_value_add(value, MC_STR_NONE, convert(&via->array.ptr[i], arena));
        break;
    case MSGPACK_OBJECT_MAP:
        value->type = MC_VALUE_OBJECT;
        for (uint32_t i = 0; i < via->map.size; i++)
            mc_value_add(value, mc_value_text(convert(&via->map.ptr[i].key, arena), arena),
                         convert(&via->map.ptr[i].val, arena));
        break;
    case MSGPACK_OBJECT_NIL:
        break;
    }
    return value;
}

/* msgpack-c allocates for as many items as a header claims, so a few hostile bytes could ask for
 * gigabytes. This walks the headers alone, and sees that every item has at least a byte. */
static bool claims_hold(mc_str bytes)
{
    /* For codes from 0xc4: bytes of the length, then fixed bytes that follow it. */
    static const uint8_t lengths[] = {1, 2, 4, 1, 2, 4, 0, 0, 0, 0, 0, 0, 0, 0,
                                      0, 0, 0, 0, 0, 0, 0, 1, 2, 4, 2, 4, 2, 4};
    static const uint8_t fixed[] = {0, 0, 0, 1, 1, 1, 4,  8, 1, 2, 4, 8, 1, 2,
                                    4, 8, 2, 3, 5, 9, 17, 0, 0, 0, 0, 0, 0, 0};
    const uint8_t *at = (const uint8_t *)bytes.ptr;
    uint64_t left = bytes.len;
    for (uint64_t items = 1; items > 0; items--) {
        if (items > left)
            return false;
        uint8_t code = *at;
        uint64_t size = 1, count = 0;
        if (code >= 0xc4 && code <= 0xdf) {
            for (; size <= lengths[code - 0xc4] && size < left; size++)
                count = count << 8 | at[size];
            size = 1u + lengths[code - 0xc4] + fixed[code - 0xc4] + (code < 0xdc ? count : 0);
            items += code >= 0xde ? 2 * count : code >= 0xdc ? count : 0;
        } else if (code >= 0xa0 && code < 0xc0) {
            size += code & 0x1fu;
        } else if (code >= 0x80 && code < 0xa0) {
            items += (uint64_t)(code & 0x0fu) * (code < 0x90 ? 2 : 1);
        }
        if (size > left)
            return false;
        at += size;
        left -= size;
    }
    return true;
}

mc_value *mc_msgpack_take(mc_str *rest, mc_arena *arena, GError **error)
{
    msgpack_zone zone;
    if (!claims_hold(*rest) || !msgpack_zone_init(&zone, ZONE_SIZE)) {
        mc_fail(error, MC_ERROR_CORRUPT, "msgpack is cut short");
        return NULL;
    }
    msgpack_object object;
    size_t used = 0;
    msgpack_unpack_return status = msgpack_unpack(rest->ptr, rest->len, &used, &zone, &object);
    mc_value *value = status > 0 ? convert(&object, arena) : NULL;
    msgpack_zone_destroy(&zone);
    if (value)
        *rest = mc_str_skip(*rest, used);
    else if (status == MSGPACK_UNPACK_NOMEM_ERROR)
        mc_fail(error, MC_ERROR_LIMIT, "msgpack is nested deeper than the limit of 32");
    else
        mc_fail(error, MC_ERROR_CORRUPT, "not msgpack");
    return value;
}

mc_value *mc_msgpack_parse(mc_str bytes, mc_arena *arena, GError **error)
{
    mc_value *value = mc_msgpack_take(&bytes, arena, error);
    if (value && bytes.len) {
        mc_fail(error, MC_ERROR_CORRUPT, "%zu bytes follow the msgpack value", bytes.len);
        return NULL;
    }
    return value;
}

static int write_bytes(void *out, const char *bytes, size_t len)
{
    mc_str_append(out, (mc_str){bytes, len});
    return 0;
}

#define PACKER(out) (&(msgpack_packer){(out), write_bytes})

void mc_msgpack_begin_array(GString *out, size_t count)
{
    msgpack_pack_array(PACKER(out), count);
}

void mc_msgpack_append_str(GString *out, mc_str text)
{
    /* Every column's name comes this way, in every row. */
    size_t end = out->len + 1 + text.len;
    if (text.len && text.len < 32 && end < out->allocated_len) {
        char *at = out->str + out->len;
        out->len = end;
        at[0] = (char)(0xa0 | text.len);
        at[1 + text.len] = '\0';
        memmove(at + 1, text.ptr, text.len);
        return;
    }
    msgpack_pack_str(PACKER(out), text.len);
    mc_str_append(out, text);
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
    msgpack_packer *packer = PACKER(out);
    int64_t integer;
    double real;
    switch (value ? value->type : MC_VALUE_NULL) {
    case MC_VALUE_NULL:
        msgpack_pack_nil(packer);
        break;
    case MC_VALUE_BOOL:
        (value->integer ? msgpack_pack_true : msgpack_pack_false)(packer);
        break;
    case MC_VALUE_INTEGER:
    case MC_VALUE_REAL:
    case MC_VALUE_NUMBER:
        if (mc_value_integer(value, &integer))
            msgpack_pack_int64(packer, integer);
        else if (mc_value_real(value, &real))
            msgpack_pack_double(packer, real);
        else
            mc_msgpack_append_str(out, value->text);
        break;
    case MC_VALUE_STRING:
        mc_msgpack_append_str(out, value->text);
        break;
    case MC_VALUE_BYTES:
        if (value->integer)
            msgpack_pack_ext(packer, value->text.len, (int8_t)(value->integer - MC_MSGPACK_EXT(0)));
        else
            msgpack_pack_bin(packer, value->text.len);
        mc_str_append(out, value->text);
        break;
    case MC_VALUE_NUMBERS:
        append_numbers(out, value);
        break;
    case MC_VALUE_ARRAY:
    case MC_VALUE_OBJECT:
        (value->type == MC_VALUE_ARRAY ? msgpack_pack_array : msgpack_pack_map)(packer,
                                                                                value->count);
        mc_value_each (child, value) {
            if (value->type == MC_VALUE_OBJECT)
                mc_msgpack_append_str(out, child->name);
            mc_msgpack_append(out, child);
        }
    }
}
