#include "store/table/list_items.h"
#include "base/error.h"
#include "format/rows.h"
#include "store/fields.h"
#include "store/items.h"
#include "store/table/cells.h"

void mc_locator_clear(mc_locator *locator)
{
    g_clear_pointer(&locator->columns, g_ptr_array_unref);
}

static GPtrArray *locating_columns(const mc_table *table)
{
    GPtrArray *columns = g_ptr_array_new();
    for (guint i = 0; i < table->columns->len; i++) {
        mc_column *column = table->columns->pdata[i];
        mc_field field = mc_fields_classify(column->name);
        if ((field <= MC_FIELD_SESSION && field != MC_FIELD_TEXT) ||
            g_ptr_array_find(table->key, column, NULL))
            g_ptr_array_add(columns, column);
    }
    return columns;
}

typedef struct {
    mc_locator *locator;
    mc_tally *seen;
    mc_arena *arena;
} counting;

static bool count_row(const mc_row *row, void *data, GError **error G_GNUC_UNUSED)
{
    const counting *c = data;
    uint64_t hash = 0;
    for (guint i = 0; i < c->locator->columns->len; i++) {
        mc_str part =
            mc_cell_spelling(mc_cell_of(row->cells, c->locator->columns->pdata[i]), c->arena);
        hash = hash * 31 + (part.ptr ? mc_hash(part) : 0);
    }
    if (mc_tally_add(c->seen, hash) > 1)
        c->locator->without_key = MC_LOCATOR_REPEATS;
    return true;
}

static bool tells_rows_apart(mc_locator *locator)
{
    if (locator->without_key == MC_LOCATOR_UNTRIED) {
        g_autoptr(mc_tally) seen = mc_tally_new();
        g_autoptr(mc_arena) arena = mc_arena_new();
        mc_row_query query = {.take = count_row,
                              .data = &(counting){locator, seen, arena},
                              .arena = arena,
                              .columns = locator->columns};
        locator->without_key = MC_LOCATOR_UNIQUE;
        if (!mc_database_rows(locator->database, locator->table, &query, NULL))
            locator->without_key = MC_LOCATOR_REPEATS;
    }
    return locator->without_key == MC_LOCATOR_UNIQUE;
}

const mc_value *mc_locator_cells(mc_locator *locator, const mc_row *row, mc_arena *arena)
{
    const mc_table *table = locator->table;
    if (!locator->columns)
        locator->columns = locating_columns(table);
    mc_value *located = mc_value_new(arena, MC_VALUE_OBJECT);
    bool whole = true;
    for (guint i = 0; i < locator->columns->len; i++) {
        const mc_value *cell = mc_cell_of(row->cells, locator->columns->pdata[i]);
        if (cell && (g_ptr_array_find(table->key, locator->columns->pdata[i], NULL) ||
                     !mc_fields_is_speech(cell)))
            mc_value_share(located, cell->name, cell, arena);
        else
            whole = false;
    }
    bool keyed = mc_cells_id(table, row->cells, arena).ptr;
    return keyed || (located->count && whole && tells_rows_apart(locator)) ? located : NULL;
}

typedef struct {
    mc_reader *reader;
    const mc_value *located, *view;
    mc_str column;
    const mc_table *table;
} place;

static uint32_t room_in(const mc_column *column)
{
    if (!column || column->holds == MC_HOLDS_JSON || column->holds == MC_HOLDS_ENCODED)
        return 0;
    return column->holds == MC_HOLDS_TEXT && !column->is_padded ? column->most_chars : 1;
}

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
        mc_rows_append(native = g_string_new(NULL), record->container, at->located);
        mc_rows_append(native, MC_STR(""), where);
        record->native = mc_str_of_string(native);
        record->room = room_in(mc_table_column(at->table, at->column));
    }
    return mc_reader_emit_within(at->reader, record, payload, at->view, error);
}

bool mc_list_items_emit(mc_reader *reader, const mc_table *table, const mc_value *located,
                        const mc_value *view, const mc_record *whole, GError **error)
{
    mc_record keyed = *whole;
    mc_value_each (cell, whole->key.ptr ? NULL : located)
        keyed.key =
            mc_arena_join(reader->arena, keyed.key, '|', mc_value_text(cell, reader->arena));
    mc_value_each (cell, view) {
        if (!mc_value_find(located, cell->name) &&
            !mc_items_each(reader, &keyed, mc_fields_open(cell, reader->arena), emit_item,
                           &(place){reader, located, view, cell->name, table}, error))
            return false;
    }
    return true;
}

static mc_value *item_bytes(const mc_value *saved)
{
    bool is_item = saved && saved->count == 2 && !saved->last->name.len && saved->last->count == 2;
    return is_item ? saved->last->first : NULL;
}

static bool locate(mc_database *database, const mc_record *record G_GNUC_UNUSED,
                   const mc_value *saved, mc_arena *arena G_GNUC_UNUSED, mc_part_place *found,
                   GError **error G_GNUC_UNUSED)
{
    *found = (mc_part_place){.table = mc_schema_table(database->schema, saved->first->name),
                             .cells = saved->first,
                             .column = item_bytes(saved)->name,
                             .makes_row = true};
    return true;
}

/* NULL if `record` is NULL or no item. */
static const mc_item *item_of(const mc_record *record, mc_arena *arena)
{
    const mc_value *saved = record ? mc_rows_parse(record->native, arena, NULL) : NULL;
    if (!item_bytes(saved))
        return NULL;
    mc_item *item = mc_arena_alloc(arena, sizeof *item);
    *item = (mc_item){saved->last->last->name, item_bytes(saved)->text};
    return item;
}

static bool edit_item(const mc_value *cells G_GNUC_UNUSED, mc_str cell, const mc_edit *edit,
                      GString *out, bool *changed, GError **error)
{
    *changed = true;
    g_autoptr(mc_arena) arena = mc_arena_new();
    const mc_item *before = item_of(edit->before, arena), *after = item_of(edit->after, arena);
    if (!before != !edit->before || !after != !edit->after)
        return mc_fail(error, MC_ERROR_CORRUPT, "a saved row is damaged");
    return mc_items_edit(cell, before, after, mc_edit_subject(edit)->position, out, error);
}

const mc_cell_parts mc_list_items = {.bytes = item_bytes, .locate = locate, .edit = edit_item};
