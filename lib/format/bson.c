#include "format/bson.h"
#include "base/limits.h"
#include "format/bytes.h"

enum { SIZE = 4, ID_SIZE = 12, DECIMAL_SIZE = 16 };
/* A subtype of binary whose bytes start with their length once more. */
enum { OLD_BINARY = 2 };

/* `bytes` less the NUL that must end them. */
static mc_str without_end(mc_cursor *in, mc_str bytes)
{
    in->failed |= !bytes.len || bytes.ptr[bytes.len - 1];
    bytes.len -= !in->failed;
    return bytes;
}

static mc_value *take_value(mc_cursor *in, unsigned type, int depth, mc_arena *arena);

static void take_elements(mc_cursor *outer, mc_value *parent, int depth, mc_arena *arena)
{
    mc_cursor in = {.rest = without_end(outer, mc_take(outer, mc_take_le(outer, SIZE) - SIZE))};
    in.failed = outer->failed || depth > MC_MAX_DEPTH;
    while (in.rest.len && !in.failed) {
        const char *key = in.rest.ptr;
        unsigned type = (unsigned)mc_take_le(&in, 1);
        mc_str name = without_end(&in, mc_take_through(&in, '\0'));
        mc_value *child = take_value(&in, type, depth + 1, arena);
        mc_value_add(parent, parent->type == MC_VALUE_OBJECT ? name : MC_STR_NONE, child)->key =
            key;
    }
    outer->failed |= in.failed;
}

static void pass_over(mc_cursor *in, unsigned type)
{
    if (type == MC_BSON_PATTERN) {
        mc_take_through(in, '\0');
        mc_take_through(in, '\0');
    } else if (type == MC_BSON_POINTER) {
        mc_take(in, mc_take_le(in, SIZE) + ID_SIZE);
    } else if (type == MC_BSON_CODE_WITH_SCOPE) {
        mc_take(in, mc_take_le(in, SIZE) - SIZE);
    } else {
        in->failed |= type != MC_BSON_OBJECT_ID && type != MC_BSON_DECIMAL;
        mc_take(in, type == MC_BSON_DECIMAL ? DECIMAL_SIZE : ID_SIZE);
    }
}

static mc_value *take_value(mc_cursor *in, unsigned type, int depth, mc_arena *arena)
{
    const char *start = in->rest.ptr;
    mc_value *value = mc_value_new(arena, MC_VALUE_NULL);
    if (type == MC_BSON_DOCUMENT || type == MC_BSON_ARRAY) {
        value->type = type == MC_BSON_ARRAY ? MC_VALUE_ARRAY : MC_VALUE_OBJECT;
        take_elements(in, value, depth, arena);
    } else if (type == MC_BSON_STRING || type == MC_BSON_CODE || type == MC_BSON_SYMBOL) {
        value->type = MC_VALUE_STRING;
        value->text = without_end(in, mc_take(in, mc_take_le(in, SIZE)));
    } else if (type == MC_BSON_BINARY) {
        uint64_t len = mc_take_le(in, SIZE);
        size_t repeated = mc_take_le(in, 1) == OLD_BINARY ? SIZE : 0;
        value->type = MC_VALUE_BYTES;
        value->text = mc_str_skip(mc_take(in, len), repeated);
    } else if (type == MC_BSON_DOUBLE) {
        uint64_t bits = mc_take_le(in, sizeof bits);
        value->type = MC_VALUE_REAL;
        memcpy(&value->real, &bits, sizeof bits);
    } else if (type == MC_BSON_BOOLEAN || type == MC_BSON_DATE ||
               (type >= MC_BSON_INT32 && type <= MC_BSON_INT64)) {
        value->type = type == MC_BSON_BOOLEAN ? MC_VALUE_BOOL : MC_VALUE_INTEGER;
        value->integer = mc_take_signed_le(in, type == MC_BSON_BOOLEAN ? 1
                                               : type == MC_BSON_INT32 ? 4
                                                                       : 8);
    } else if (type != MC_BSON_NONE && type != MC_BSON_UNDEFINED && type != MC_BSON_MIN_KEY &&
               type != MC_BSON_MAX_KEY) {
        pass_over(in, type);
        *value = (mc_value){
            .type = MC_VALUE_BYTES, .integer = type, .text = mc_str_between(start, in->rest.ptr)};
    }
    value->raw = mc_str_between(start, in->rest.ptr);
    return value;
}

mc_value *mc_bson_parse(mc_str bytes, mc_arena *arena)
{
    mc_cursor in = {.rest = bytes};
    if (mc_take_le(&(mc_cursor){.rest = bytes}, SIZE) != bytes.len)
        return NULL;
    mc_value *root = take_value(&in, MC_BSON_DOCUMENT, 0, arena);
    return in.failed ? NULL : root;
}

static bool put_string(GString *out, const mc_value *old, mc_str text)
{
    if (old->type == MC_VALUE_STRING) {
        mc_append_le(out, text.len + 1, SIZE);
        return g_string_append_c(mc_str_append(out, text), '\0');
    }
    if (old->integer)
        return false;
    char subtype = old->raw.ptr[SIZE];
    mc_append_le(out, text.len + (subtype == OLD_BINARY ? SIZE : 0), SIZE);
    g_string_append_c(out, subtype);
    if (subtype == OLD_BINARY)
        mc_append_le(out, text.len, SIZE);
    return mc_str_append(out, text);
}

static bool put_container(GString *out, const mc_value *old G_GNUC_UNUSED,
                          size_t count G_GNUC_UNUSED, mc_str children)
{
    mc_append_le(out, SIZE + children.len + 1, SIZE);
    return g_string_append_c(mc_str_append(out, children), '\0');
}

/* An array is a document whose names count from 0. */
static bool put_label(GString *out, const mc_value *old, mc_str name, size_t index)
{
    mc_str_append(g_string_append_c(out, old->key[0]), name);
    if (!name.ptr)
        g_string_append_printf(out, "%zu", index);
    g_string_append_c(out, '\0');
    return !name.len || !memchr(name.ptr, '\0', name.len);
}

const mc_tree_format mc_bson_format = {put_string, put_container, put_label};
