#include "format/mongo/row.h"
#include "format/bytes.h"
#include "format/json.h"
#include "format/mongo/extended_json.h"
#include "format/rows.h"

#include <math.h>

/* The types are a byte for each cell: BSON's own, or one of these. A binary's is followed by its
 * subtype, and a vector's by its length and its doubles. */
enum { AS_JSON = 0x40, AS_VECTOR };
enum { SIZE = 4, SHORTEST_VECTOR = 3 };

/* Writing these as JSON would be most of the cost of a read. */
static bool is_vector(const mc_value *field)
{
    /* In BSON a name ends with a NUL. */
    if (field->type != MC_VALUE_ARRAY || field->count < SHORTEST_VECTOR ||
        (!strcasestr(field->name.ptr, "embed") && !strcasestr(field->name.ptr, "vector")))
        return false;
    mc_value_each (item, field) {
        if (item->type != MC_VALUE_REAL || !isfinite(item->real))
            return false;
    }
    return true;
}

static mc_value vector_cell(const mc_value *field, GString *types, mc_arena *arena)
{
    mc_append_le(g_string_append_c(types, AS_VECTOR), field->count, SIZE);
    mc_value_each (item, field)
        mc_str_append(types, item->raw);
    return (mc_value){.type = MC_VALUE_BYTES, .text = mc_value_vector(field, arena)};
}

static mc_value cell_of(const mc_value *field, GString *types, GString *scratch, mc_arena *arena)
{
    if (is_vector(field))
        return vector_cell(field, types, arena);
    char type = field->key[0];
    mc_str spelled = mc_bson_spell(field, arena);
    bool is_plain = type == MC_BSON_STRING || type == MC_BSON_BINARY || type == MC_BSON_DOUBLE ||
                    type == MC_BSON_INT32 || type == MC_BSON_INT64 || type == MC_BSON_BOOLEAN ||
                    type == MC_BSON_NONE;
    g_string_append_c(types, is_plain || spelled.ptr ? type : AS_JSON);
    if (type == MC_BSON_BINARY)
        g_string_append_c(types, field->raw.ptr[SIZE]);
    if (is_plain)
        return (mc_value){.type = field->type, .text = field->text, .integer = field->integer};
    if (!spelled.ptr) {
        mc_extended_json_append(g_string_truncate(scratch, 0), field);
        spelled = mc_arena_copy(arena, mc_str_of_string(scratch));
    }
    return (mc_value){.type = MC_VALUE_STRING, .text = spelled};
}

mc_value *mc_mongo_row(mc_str document, mc_arena *arena)
{
    mc_value *row = mc_bson_parse(document, arena);
    if (!row)
        return NULL;
    g_autoptr(GString) types = g_string_new(NULL), scratch = g_string_new(NULL);
    for (mc_value *field = row->first; field; field = field->next) {
        mc_value cell = cell_of(field, types, scratch, arena);
        cell.name = field->name;
        cell.next = field->next;
        *field = cell;
    }
    row->raw = MC_STR_NONE;
    mc_row_add_types(row, mc_str_of_string(types), arena);
    return row;
}

/* A float that is no longer that of its double has been given a new value. */
static unsigned append_vector(GString *out, mc_str floats, mc_cursor doubles, mc_arena *arena)
{
    size_t start = mc_bson_begin_document(out);
    for (size_t i = 0; i < floats.len / sizeof(float); i++) {
        uint64_t bits = mc_take_le(&doubles, sizeof bits);
        double real;
        memcpy(&real, &bits, sizeof real);
        size_t element = mc_bson_begin_element(out, mc_arena_printf(arena, "%zu", i));
        mc_bson_append_double(out, (float)real == mc_float_at(floats, i) ? real
                                                                         : mc_float_at(floats, i));
        mc_bson_end_element(out, element, MC_BSON_DOUBLE);
    }
    mc_bson_end_document(out, start);
    return MC_BSON_ARRAY;
}

static unsigned append_text(GString *out, mc_str text, unsigned type, mc_arena *arena)
{
    const mc_value *json = type == AS_JSON ? mc_json_parse(text, arena, NULL) : NULL;
    if (json)
        return mc_extended_json_to_bson(out, json, arena);
    if (mc_bson_append_spelled(out, type, text))
        return type;
    mc_bson_append_string(out, text);
    return MC_BSON_STRING;
}

static unsigned append_cell(GString *out, const mc_value *cell, mc_cursor *types, mc_arena *arena)
{
    unsigned type = (unsigned)mc_take_le(types, 1);
    unsigned subtype = type == MC_BSON_BINARY ? (unsigned)mc_take_le(types, 1) : 0;
    mc_str doubles =
        mc_take(types, type == AS_VECTOR ? mc_take_le(types, SIZE) * sizeof(double) : 0);
    switch (cell->type) {
    case MC_VALUE_STRING:
        return append_text(out, cell->text, type, arena);
    case MC_VALUE_BYTES:
        if (type == AS_VECTOR)
            return append_vector(out, cell->text, (mc_cursor){.rest = doubles}, arena);
        mc_bson_append_binary(out, cell->text, subtype);
        return MC_BSON_BINARY;
    case MC_VALUE_REAL:
        mc_bson_append_double(out, cell->real);
        return MC_BSON_DOUBLE;
    case MC_VALUE_INTEGER:
        mc_append_le(out, (uint64_t)cell->integer, type == MC_BSON_INT32 ? SIZE : sizeof(int64_t));
        return type == MC_BSON_INT32 ? type : MC_BSON_INT64;
    case MC_VALUE_BOOL:
        g_string_append_c(out, (char)cell->integer);
        return MC_BSON_BOOLEAN;
    default:
        return MC_BSON_NONE;
    }
}

bool mc_mongo_document(const mc_value *row, GString *out)
{
    if (!row->count || !mc_cell_is_types(row->last))
        return false;
    g_autoptr(mc_arena) arena = mc_arena_new();
    mc_cursor types = {.rest = row->last->text};
    size_t start = mc_bson_begin_document(out);
    for (const mc_value *cell = row->first; cell != row->last; cell = cell->next) {
        size_t element = mc_bson_begin_element(out, cell->name);
        mc_bson_end_element(out, element, append_cell(out, cell, &types, arena));
    }
    mc_bson_end_document(out, start);
    return !types.failed && !types.rest.len;
}
