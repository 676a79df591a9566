#include "format/mongo/extended_json.h"
#include "base/hash.h"
#include "format/bytes.h"
#include "format/json_out.h"

#include <math.h>

enum { SIZE = 4, ID_SIZE = 12, OLD_BINARY = 2, MICROSECONDS = 1000 };
#define YEAR_10000 INT64_C(253402300800000)

static unsigned type_of(const mc_value *value)
{
    return (uint8_t)value->key[0];
}

/* `out` has room for an ObjectId too. */
static const char *spell(const mc_value *value, char out[MC_TIME_SIZE])
{
    if (type_of(value) == MC_BSON_OBJECT_ID)
        return mc_hex(value->text.ptr, ID_SIZE, out);
    bool is_date =
        type_of(value) == MC_BSON_DATE && value->integer >= 0 && value->integer < YEAR_10000;
    return is_date ? mc_time_format(value->integer * MICROSECONDS, out) : NULL;
}

mc_str mc_bson_spell(const mc_value *value, mc_arena *arena)
{
    return mc_arena_copy(arena, mc_str_of(spell(value, (char[MC_TIME_SIZE]){0})));
}

bool mc_bson_append_spelled(GString *out, unsigned type, mc_str text)
{
    char id[ID_SIZE];
    if (type == MC_BSON_OBJECT_ID)
        return mc_unhex(text, id, sizeof id) && g_string_append_len(out, id, sizeof id);
    mc_time time = type == MC_BSON_DATE ? mc_time_parse(text) : MC_TIME_NONE;
    if (time != MC_TIME_NONE)
        mc_append_le(out, (uint64_t)(time / MICROSECONDS), sizeof time);
    return time != MC_TIME_NONE;
}

void mc_bson_append_double(GString *out, double real)
{
    uint64_t bits;
    memcpy(&bits, &real, sizeof bits);
    mc_append_le(out, bits, sizeof bits);
}

void mc_bson_append_string(GString *out, mc_str text)
{
    mc_append_le(out, text.len + 1, SIZE);
    g_string_append_c(mc_str_append(out, text), '\0');
}

void mc_bson_append_binary(GString *out, mc_str bytes, unsigned subtype)
{
    mc_append_le(out, bytes.len + (subtype == OLD_BINARY ? SIZE : 0), SIZE);
    g_string_append_c(out, (char)subtype);
    if (subtype == OLD_BINARY)
        mc_append_le(out, bytes.len, SIZE);
    mc_str_append(out, bytes);
}

size_t mc_bson_begin_document(GString *out)
{
    mc_append_le(out, 0, SIZE);
    return out->len - SIZE;
}

void mc_bson_end_document(GString *out, size_t start)
{
    uint32_t size = GUINT32_TO_LE((uint32_t)(g_string_append_c(out, '\0')->len - start));
    memcpy(out->str + start, &size, sizeof size);
}

size_t mc_bson_begin_element(GString *out, mc_str name)
{
    size_t start = out->len;
    name.len = name.len ? strnlen(name.ptr, name.len) : 0;
    g_string_append_c(mc_str_append(g_string_append_c(out, '\0'), name), '\0');
    return start;
}

void mc_bson_end_element(GString *out, size_t start, unsigned type)
{
    out->str[start] = (char)type;
}

/* Bytes that are not UTF-8 stay as they are, which our parser allows. */
static void quote(GString *out, mc_str text)
{
    if (mc_json_is_lossless(text)) {
        mc_json_quote(out, text, false);
        return;
    }
    g_string_append_c(out, '"');
    for (size_t i = 0; i < text.len; i++) {
        if ((uint8_t)text.ptr[i] < ' ' || text.ptr[i] == '"' || text.ptr[i] == '\\')
            g_string_append_printf(out, "\\u%04x", text.ptr[i]);
        else
            g_string_append_c(out, text.ptr[i]);
    }
    g_string_append_c(out, '"');
}

static void append_base64(GString *out, mc_str bytes)
{
    g_autofree char *text = g_base64_encode((const guchar *)bytes.ptr, bytes.len);
    g_string_append_printf(out, "\"%s\"", text);
}

static void append_real(GString *out, double real)
{
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    if (g_ascii_strtod(g_ascii_formatd(digits, sizeof digits, "%.15g", real), NULL) != real)
        g_ascii_formatd(digits, sizeof digits, "%.17g", real);
    g_string_append(g_string_append(out, digits), strpbrk(digits, ".e") ? "" : ".0");
}

static void append_children(GString *out, const mc_value *parent)
{
    bool is_object = parent->type == MC_VALUE_OBJECT;
    g_string_append_c(out, is_object ? '{' : '[');
    mc_value_each (child, parent) {
        if (child != parent->first)
            g_string_append_c(out, ',');
        if (is_object) {
            quote(out, child->name);
            g_string_append_c(out, ':');
        }
        mc_extended_json_append(out, child);
    }
    g_string_append_c(out, is_object ? '}' : ']');
}

static bool is_form(const mc_value *object)
{
    return object->type == MC_VALUE_OBJECT && object->count == 1 &&
           mc_str_has_prefix(object->first->name, MC_STR("$"));
}

static void append_rare(GString *out, const mc_value *value)
{
    g_string_append_printf(out, "{\"$bson\":[%u,", type_of(value));
    if (value->type == MC_VALUE_OBJECT)
        append_children(out, value);
    else if (value->type == MC_VALUE_STRING)
        quote(out, value->text);
    else
        append_base64(out, value->raw);
    g_string_append(out, "]}");
}

void mc_extended_json_append(GString *out, const mc_value *value)
{
    unsigned type = type_of(value);
    char text[MC_TIME_SIZE];
    if (type == MC_BSON_STRING) {
        quote(out, value->text);
    } else if (type == MC_BSON_DOUBLE && isfinite(value->real)) {
        append_real(out, value->real);
    } else if (type == MC_BSON_ARRAY || (type == MC_BSON_DOCUMENT && !is_form(value))) {
        append_children(out, value);
    } else if (type == MC_BSON_NONE || type == MC_BSON_BOOLEAN) {
        g_string_append(out, type == MC_BSON_NONE ? "null" : value->integer ? "true" : "false");
    } else if (type == MC_BSON_INT32) {
        g_string_append_printf(out, "%" G_GINT64_FORMAT, value->integer);
    } else if (type == MC_BSON_INT64) {
        g_string_append_printf(out, "{\"$numberLong\":\"%" G_GINT64_FORMAT "\"}", value->integer);
    } else if (type == MC_BSON_BINARY) {
        append_base64(g_string_append(out, "{\"$binary\":{\"base64\":"), value->text);
        g_string_append_printf(out, ",\"subType\":\"%02x\"}}", (uint8_t)value->raw.ptr[SIZE]);
    } else if (spell(value, text)) {
        g_string_append_printf(out, "{\"%s\":\"%s\"}", type == MC_BSON_DATE ? "$date" : "$oid",
                               text);
    } else {
        append_rare(out, value);
    }
}

static mc_str from_base64(mc_str text, mc_arena *arena)
{
    guchar *bytes = mc_arena_alloc(arena, text.len / 4 * 3 + 3);
    return (mc_str){(const char *)bytes,
                    g_base64_decode_step(text.ptr ?: "", text.len, bytes, &(int){0}, &(guint){0})};
}

mc_str mc_extended_json_binary(const mc_value *json, mc_arena *arena)
{
    mc_str text = mc_value_get_str(mc_value_get(json, "$binary"), "base64");
    return text.ptr ? from_base64(text, arena) : MC_STR_NONE;
}

static unsigned children_to_bson(GString *out, const mc_value *parent, mc_arena *arena)
{
    bool is_object = parent->type == MC_VALUE_OBJECT;
    size_t start = mc_bson_begin_document(out), index = 0;
    mc_value_each (child, parent) {
        size_t element = mc_bson_begin_element(
            out, is_object ? child->name : mc_arena_printf(arena, "%zu", index++));
        mc_bson_end_element(out, element, mc_extended_json_to_bson(out, child, arena));
    }
    mc_bson_end_document(out, start);
    return is_object ? MC_BSON_DOCUMENT : MC_BSON_ARRAY;
}

static unsigned rare_to_bson(GString *out, const mc_value *pair, mc_arena *arena)
{
    int64_t type = 0;
    mc_value_integer(pair->first, &type);
    if (pair->last->type == MC_VALUE_OBJECT)
        return children_to_bson(out, pair->last, arena);
    if (type == MC_BSON_CODE || type == MC_BSON_SYMBOL)
        mc_bson_append_string(out, pair->last->text);
    else
        mc_str_append(out, from_base64(pair->last->text, arena));
    return (uint8_t)type;
}

static unsigned form_to_bson(GString *out, const mc_value *json, mc_arena *arena)
{
    const mc_value *inner = json->first;
    mc_str bytes = mc_extended_json_binary(json, arena);
    uint8_t subtype;
    int64_t integer;
    if (bytes.ptr && mc_unhex(mc_value_get_str(inner, "subType"), &subtype, 1)) {
        mc_bson_append_binary(out, bytes, subtype);
        return MC_BSON_BINARY;
    }
    if (mc_str_is(inner->name, "$numberLong") && mc_value_integer(inner, &integer)) {
        mc_append_le(out, (uint64_t)integer, sizeof integer);
        return MC_BSON_INT64;
    }
    if (mc_str_is(inner->name, "$bson") && inner->type == MC_VALUE_ARRAY && inner->count == 2)
        return rare_to_bson(out, inner, arena);
    unsigned type = mc_str_is(inner->name, "$oid")    ? MC_BSON_OBJECT_ID
                    : mc_str_is(inner->name, "$date") ? MC_BSON_DATE
                                                      : 0;
    return mc_bson_append_spelled(out, type, inner->text) ? type
                                                          : children_to_bson(out, json, arena);
}

static unsigned number_to_bson(GString *out, const mc_value *json)
{
    int64_t integer;
    if (!memchr(json->text.ptr, '.', json->text.len) &&
        !memchr(json->text.ptr, 'e', json->text.len) && mc_value_integer(json, &integer) &&
        integer == (int32_t)integer) {
        mc_append_le(out, (uint64_t)integer, SIZE);
        return MC_BSON_INT32;
    }
    g_autofree char *digits = mc_str_dup(json->text);
    mc_bson_append_double(out, g_ascii_strtod(digits, NULL));
    return MC_BSON_DOUBLE;
}

static const mc_value *parse_numbers(const mc_value *numbers, mc_arena *arena)
{
    mc_value *array = mc_value_new(arena, MC_VALUE_ARRAY);
    for (mc_str rest = {numbers->raw.ptr + 1, numbers->raw.len - 2}, part;
         mc_str_next(&rest, ',', &part);)
        mc_value_add(array, MC_STR_NONE, mc_value_new(arena, MC_VALUE_NUMBER))->text =
            mc_str_trim(part);
    return array;
}

unsigned mc_extended_json_to_bson(GString *out, const mc_value *json, mc_arena *arena)
{
    switch (json->type) {
    case MC_VALUE_STRING:
        mc_bson_append_string(out, json->text);
        return MC_BSON_STRING;
    case MC_VALUE_BOOL:
        g_string_append_c(out, (char)json->integer);
        return MC_BSON_BOOLEAN;
    case MC_VALUE_NUMBER:
        return number_to_bson(out, json);
    case MC_VALUE_NUMBERS:
        return children_to_bson(out, parse_numbers(json, arena), arena);
    case MC_VALUE_ARRAY:
    case MC_VALUE_OBJECT:
        return (is_form(json) ? form_to_bson : children_to_bson)(out, json, arena);
    default:
        return MC_BSON_NONE;
    }
}
