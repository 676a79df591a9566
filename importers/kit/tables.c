#include "importers/kit/tables.h"
#include "format/json.h"
#include "format/rows.h"
#include "importers/kit/payload.h"
#include "importers/kit/reword.h"

static bool reword_anywhere(const mc_record *record, mc_value *rows, mc_str text, mc_str vector,
                            GString *native, GError **error)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    mc_rewording change = {.record = record, .text = text, .vector = vector, .arena = arena};
    mc_reword_value(&change, rows);
    mc_value_each (row, rows)
        mc_rows_append(native, row->name, row);
    return mc_reword_finish(&change, error);
}

static bool reword_column(const mc_record *record, const mc_value *row, const char *column,
                          mc_str text, GString *native, GError **error)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    mc_str held = mc_value_get_str(row, column);
    g_autoptr(GString) changed = g_string_new(NULL);
    if (mc_str_equal(held, record->text)) {
        mc_str_append(changed, text);
    } else {
        g_autoptr(mc_splices) splices = mc_splices_new(held);
        const mc_value *json = mc_json_parse(held, arena, error);
        if (!json || !mc_splice_reworded(splices, json, record->text, text, error))
            return false;
        mc_splices_write(splices, changed);
    }
    return mc_rows_set(native, record->native, mc_arena_copy(arena, row->name).ptr, column,
                       mc_str_of_string(changed), error);
}

bool mc_tables_reword(const mc_record *record, mc_str text, mc_str vector, GString *native,
                      GError **error)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    mc_value *rows = mc_rows_parse(record->native, arena, error);
    if (!rows)
        return false;
    const mc_cell_parts *parts = mc_cell_parts_of(&mc_all_products, rows);
    if (parts && parts->reword)
        return parts->reword(record, text, native, error);
    const mc_value *row = parts || record->rewriter ? NULL : rows->first;
    const mc_layout *layout = row ? mc_layout_of_row(&mc_all_products, row->name, row) : NULL;
    if (layout && layout->reword)
        return layout->reword(record, rows, text, vector, native, error);
    if (layout && layout->text_column)
        return reword_column(record, row, layout->text_column, text, native, error);
    return reword_anywhere(record, rows, text, vector, native, error);
}
