#include "format/rows.h"
#include "format/msgpack.h"

void mc_rows_append(GString *rows, mc_str table, const mc_value *row)
{
    mc_msgpack_begin_array(rows, 2);
    mc_msgpack_append_str(rows, table);
    mc_msgpack_append(rows, row);
}

mc_value *mc_rows_parse(mc_str rows, mc_arena *arena, GError **error)
{
    mc_value *all = mc_value_new(arena, MC_VALUE_OBJECT);
    while (rows.len) {
        mc_value *pair = mc_msgpack_take(&rows, arena, error);
        if (!pair)
            return NULL;
        if (pair->count != 2 || !mc_value_is(pair->last, MC_VALUE_OBJECT) || !pair->last->count) {
            mc_fail(error, MC_ERROR_CORRUPT, "a saved row is damaged");
            return NULL;
        }
        mc_value_add(all, pair->first->text, pair->last);
    }
    return all;
}

bool mc_rows_set(GString *out, mc_str rows, const char *table, const char *column, mc_str value,
                 GError **error)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    const mc_value *all = mc_rows_parse(rows, arena, error);
    mc_value_each (row, all) {
        mc_value *cell = mc_str_is(row->name, table) ? (mc_value *)mc_value_get(row, column) : NULL;
        if (cell) {
            cell->type = cell->type == MC_VALUE_BYTES ? MC_VALUE_BYTES : MC_VALUE_STRING;
            cell->text = value;
            cell->integer = 0;
        }
        mc_rows_append(out, row->name, row);
    }
    return all;
}

enum { TYPES = MC_MSGPACK_EXT('T') };

void mc_row_add_types(mc_value *row, mc_str types, mc_arena *arena)
{
    mc_value *cell = mc_value_add(row, MC_STR("$types"), mc_value_new(arena, MC_VALUE_BYTES));
    cell->text = mc_arena_copy(arena, types);
    cell->integer = TYPES;
}

bool mc_cell_is_types(const mc_value *cell)
{
    return mc_value_is(cell, MC_VALUE_BYTES) && cell->integer == TYPES && !cell->raw.ptr &&
           mc_str_is(cell->name, "$types");
}
