#include "importers/neo4j/properties.h"
#include "format/bytes.h"
#include "format/json.h"
#include "format/json_out.h"
#include "format/rows.h"
#include "importers/kit/payload.h"

/* The types are a word for each cell, and a space. That of a list is its items' after a "[", and
 * that of a cell which is no property is empty. */

static mc_str type_of(const mc_value *typed)
{
    return mc_value_get_str(typed, "$type");
}

static double real_of(const mc_value *text)
{
    char digits[G_ASCII_DTOSTR_BUF_SIZE] = {0};
    if (text && text->text.len)
        memcpy(digits, text->text.ptr, MIN(text->text.len, sizeof digits - 1));
    return g_ascii_strtod(digits, NULL);
}

/* Unknown unless nothing is lost by it. */
static mc_str as_floats(mc_str name, const mc_value *list, mc_arena *arena)
{
    if (!mc_str_find(name, MC_STR("embedding")) || !mc_str_is(type_of(list->first), "Float"))
        return MC_STR_NONE;
    char *floats = mc_arena_alloc(arena, list->count * sizeof(float)), *at = floats;
    mc_value_each (item, list) {
        double real = real_of(mc_typed_value(item));
        if ((float)real != real)
            return MC_STR_NONE;
        mc_put_float(at, (float)real);
        at += sizeof(float);
    }
    return mc_str_between(floats, at);
}

static mc_str as_json(const mc_value *list, mc_arena *arena)
{
    g_autoptr(GString) json = g_string_new(NULL);
    bool are_numbers = mc_is_one_of(type_of(list->first), "Float Integer");
    mc_json_begin_array(json, NULL);
    mc_value_each (item, list) {
        if (are_numbers)
            mc_json_put_raw(json, NULL, mc_value_str(mc_typed_value(item)));
        else
            mc_json_put_value(json, NULL, mc_typed_value(item));
    }
    mc_json_end_array(json);
    return mc_arena_copy(arena, mc_str_of_string(json));
}

static mc_value cell_of(const mc_value *typed, GString *types, mc_arena *arena)
{
    const mc_value *value = mc_typed_value(typed);
    mc_str type = type_of(typed);
    if (mc_value_is(value, MC_VALUE_ARRAY)) {
        mc_str_append(g_string_append_c(types, '['), type_of(value->first));
        mc_str floats = as_floats(typed->name, value, arena);
        return floats.ptr ? (mc_value){.type = MC_VALUE_BYTES, .text = floats}
                          : (mc_value){.type = MC_VALUE_STRING, .text = as_json(value, arena)};
    }
    mc_str_append(types, type);
    mc_value integer = {.type = MC_VALUE_INTEGER};
    if (mc_str_is(type, "Integer") && mc_value_integer(value, &integer.integer))
        return integer;
    if (mc_str_is(type, "Float"))
        return (mc_value){.type = MC_VALUE_REAL, .real = real_of(value)};
    if (mc_value_is(value, MC_VALUE_BOOL))
        return (mc_value){.type = MC_VALUE_BOOL, .integer = value->integer};
    return (mc_value){.type = MC_VALUE_STRING,
                      .text = mc_value_str(value).ptr ? value->text : typed->raw};
}

static int compare_names(const void *a, const void *b)
{
    return mc_str_compare((*(const mc_value *const *)a)->name, (*(const mc_value *const *)b)->name);
}

void mc_properties_add(mc_value *row, const mc_value *map, mc_arena *arena)
{
    g_autoptr(GString) types = g_string_new(NULL);
    g_autoptr(GPtrArray) members = g_ptr_array_new();
    for (uint32_t i = 0; i < row->count; i++)
        g_string_append_c(types, ' ');
    mc_value_each (member, mc_typed_value(map)) {
        if (!mc_str_is(type_of(member), "Null"))
            g_ptr_array_add(members, (void *)member);
    }
    g_ptr_array_sort(members, compare_names);
    for (guint i = 0; i < members->len; i++) {
        const mc_value *member = members->pdata[i];
        mc_value cell = cell_of(member, types, arena);
        mc_value_share(row, member->name, &cell, arena);
        g_string_append_c(types, ' ');
    }
    mc_row_add_types(row, mc_str_of_string(types), arena);
}

static void begin_typed(GString *out, const char *name, mc_str type)
{
    mc_json_begin_object(out, name);
    mc_json_put_str(out, "$type", type);
}

static void put_text(GString *out, const char *name, mc_str type, mc_str text)
{
    begin_typed(out, name, type);
    mc_json_put_str(out, "_value", text);
    mc_json_end_object(out);
}

void mc_typed_put_string(GString *out, const char *name, mc_str text)
{
    put_text(out, name, MC_STR("String"), text);
}

static void put_real(GString *out, const char *name, double real)
{
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    const char *text = real != real          ? "NaN"
                       : real > G_MAXDOUBLE  ? "Infinity"
                       : real < -G_MAXDOUBLE ? "-Infinity"
                                             : g_ascii_dtostr(digits, sizeof digits, real);
    put_text(out, name, MC_STR("Float"), mc_str_of(text));
}

static void put_scalar(GString *out, const char *name, mc_str type, const mc_value *value,
                       mc_arena *arena)
{
    if (value->type == MC_VALUE_REAL) {
        put_real(out, name, value->real);
    } else if (value->type == MC_VALUE_NULL || value->type == MC_VALUE_BOOL) {
        begin_typed(out, name, value->type == MC_VALUE_NULL ? MC_STR("Null") : MC_STR("Boolean"));
        mc_json_put_value(out, "_value", value);
        mc_json_end_object(out);
    } else {
        put_text(out, name, type.len ? type : MC_STR("String"), mc_value_text(value, arena));
    }
}

static void put_list(GString *out, const char *name, mc_str type, const mc_value *cell,
                     mc_arena *arena)
{
    const mc_value *list = cell->type == MC_VALUE_BYTES ? NULL : mc_json_open(cell, arena);
    begin_typed(out, name, MC_STR("List"));
    mc_json_begin_array(out, "_value");
    for (size_t i = 0; !list && i < cell->text.len / sizeof(float); i++)
        put_real(out, NULL, mc_float_at(cell->text, i));
    mc_str numbers = mc_value_is(list, MC_VALUE_NUMBERS)
                         ? (mc_str){list->raw.ptr + 1, list->raw.len - 2}
                         : MC_STR_NONE;
    for (mc_str number; mc_str_next(&numbers, ',', &number);)
        put_text(out, NULL, type, mc_str_trim(number));
    /* A notice may stand in the place of the whole list. */
    if (list == cell && cell->text.len)
        mc_typed_put_string(out, NULL, cell->text);
    mc_value_each (item, list)
        put_scalar(out, NULL, type, item, arena);
    mc_json_end_array(out);
    mc_json_end_object(out);
}

void mc_properties_put(GString *out, const char *name, const mc_value *row, const mc_value *unless)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    begin_typed(out, name, MC_STR("Map"));
    mc_json_begin_object(out, "_value");
    mc_str types = mc_value_get_str(row, "$types"), type;
    for (const mc_value *cell = row->first; cell && mc_str_next(&types, ' ', &type);
         cell = cell->next) {
        if (!type.len || mc_value_same(cell, mc_value_find(unless, cell->name)))
            continue;
        const char *key = mc_arena_copy(arena, cell->name).ptr;
        if (*type.ptr == '[')
            put_list(out, key, mc_str_skip(type, 1), cell, arena);
        else
            put_scalar(out, key, type, cell, arena);
    }
    mc_value_each (cell, unless) {
        if (!mc_value_find(row, cell->name))
            put_scalar(out, mc_arena_copy(arena, cell->name).ptr, MC_STR_NONE, &(mc_value){0},
                       arena);
    }
    mc_json_end_object(out);
    mc_json_end_object(out);
}
