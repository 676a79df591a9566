#include "store/sqlite_items.h"
#include "store/fields.h"
#include "store/items.h"

GPtrArray *mc_sqlite_locators(mc_sqlite *sqlite, const mc_sqlite_table *table)
{
    GPtrArray *names = g_ptr_array_new();
    for (guint i = 0; i < table->columns->len; i++) {
        char *name = table->columns->pdata[i];
        mc_field field = mc_fields_classify(mc_str_of(name));
        if ((field <= MC_FIELD_SESSION && field != MC_FIELD_TEXT) ||
            g_ptr_array_find_with_equal_func(table->key, name, g_str_equal, NULL))
            g_ptr_array_add(names, name);
    }
    g_autoptr(GString) list = mc_sqlite_append_names(g_string_new(NULL), names, "\"%w\"", ",");
    if (names->len && !table->key_is_rowid &&
        mc_sqlite_integer(sqlite, 0, "SELECT 1 FROM \"%w\" GROUP BY %s HAVING count(*) > 1",
                          table->name, list->str))
        g_ptr_array_set_size(names, 0);
    return names;
}

const mc_value *mc_sqlite_locator(const mc_sqlite_table *table, const GPtrArray *locators,
                                  const mc_value *row, mc_arena *arena)
{
    mc_value *locator = mc_value_new(arena, MC_VALUE_OBJECT);
    bool keyed = table->key->len, whole = true;

    for (guint i = 0; i < locators->len; i++) {
        const mc_value *cell = mc_value_get(row, locators->pdata[i]);
        bool of_key =
            g_ptr_array_find_with_equal_func(table->key, locators->pdata[i], g_str_equal, NULL);
        keyed &= !of_key || cell->type != MC_VALUE_NULL;
        if (of_key || !mc_fields_is_speech(cell))
            mc_value_add(locator, cell->name,
                         memcpy(mc_arena_alloc(arena, sizeof *cell), cell, sizeof *cell));
        else
            whole = false;
    }
    return locator->count && (whole || keyed) ? locator : NULL;
}

typedef struct {
    mc_reader *reader;
    const mc_value *locator;
    mc_str column;
} place;

static bool emit_item(mc_record *record, const mc_item *item, const mc_value *payload, void *data,
                      GError **error)
{
    const place *at = data;
    mc_arena *arena = at->reader->arena;
    g_autoptr(GString) native = NULL;

    if (at->reader->want & MC_WANT_NATIVE) {
        mc_value *where = mc_value_new(arena, MC_VALUE_OBJECT);
        mc_value_add(where, at->column, mc_value_new_string(arena, item->bytes));
        mc_value_add(where, item->path, mc_value_new(arena, MC_VALUE_NULL));
        mc_rows_append(native = g_string_new(NULL), record->container, at->locator);
        mc_rows_append(native, MC_STR(""), where);
        record->native = mc_str_of_string(native);
    }
    return mc_reader_emit(at->reader, record, payload, error);
}

bool mc_sqlite_emit_items(mc_reader *reader, const mc_value *locator, const mc_value *row,
                          const mc_record *whole, GError **error)
{
    mc_record keyed = *whole;

    mc_value_each (cell, whole->key.ptr ? NULL : locator)
        keyed.key =
            mc_arena_join(reader->arena, keyed.key, '|', mc_value_text(cell, reader->arena));
    mc_value_each (cell, row) {
        if (!mc_value_find(locator, cell->name) &&
            !mc_items_each(reader, &keyed, mc_fields_open(cell, reader->arena), emit_item,
                           &(place){reader, locator, cell->name}, error))
            return false;
    }
    return true;
}

/* The saved rows of `record`, which may be NULL, if it is an item. */
static mc_value *parse_item(const mc_record *record, mc_arena *arena, mc_item *item)
{
    mc_value *rows = record ? mc_rows_parse(record->native, arena, NULL) : NULL;
    if (!rows || rows->count != 2 || rows->last->name.len || rows->last->count != 2)
        return NULL;
    *item = (mc_item){rows->last->last->name, rows->last->first->text};
    return rows;
}

bool mc_sqlite_is_item(const mc_record *record)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    return parse_item(record, arena, &(mc_item){0});
}

bool mc_sqlite_edit_item(mc_sqlite *sqlite, const mc_edit *edit, GError **error)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    g_autoptr(GString) text = g_string_new(NULL), old = g_string_new(NULL);
    g_autoptr(GString) new = g_string_new(NULL);
    mc_item before, after;
    mc_value *from = parse_item(edit->before, arena, &before);
    mc_value *to = parse_item(edit->after, arena, &after), *rows = from ? from : to, *cell = NULL;

    if (!rows || (edit->after && !to))
        return mc_fail(error, MC_ERROR_CORRUPT, "a saved row is damaged");
    mc_value *row = rows->first;
    mc_str column = rows->last->first->name;
    if (!mc_rows_cell(sqlite, row, column, arena, &cell, error))
        return false;
    if (!mc_items_edit(mc_value_str(cell), from ? &before : NULL, to ? &after : NULL,
                       mc_edit_subject(edit)->position, text, error))
        return mc_fail_in(error, "%s", sqlite->path);
    bool present = cell;
    cell = mc_value_add(row, column, present ? cell : mc_value_new(arena, MC_VALUE_NULL));
    if (present)
        mc_rows_append(old, row->name, row);
    cell->type = cell->type == MC_VALUE_BYTES ? MC_VALUE_BYTES : MC_VALUE_STRING;
    cell->text = mc_str_of_string(text);
    mc_rows_append(new, row->name, row);
    return mc_rows_replace(sqlite, mc_str_of_string(old), mc_str_of_string(new), -1, error);
}
