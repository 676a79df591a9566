#include "store/table/changes.h"
#include "base/error.h"
#include "base/hash.h"
#include "format/column_type.h"
#include "format/rows.h"
#include "format/sql_array.h"
#include "store/table/cells.h"

static void free_planned(void *data)
{
    g_clear_pointer(&((mc_planned_row *)data)->parts, g_ptr_array_unref);
    g_free(data);
}

void mc_row_changes_free(mc_row_changes *changes)
{
    if (!changes)
        return;
    g_hash_table_unref(changes->by_row);
    g_hash_table_unref(changes->by_place);
    g_ptr_array_unref(changes->rows);
    mc_arena_free(changes->arena);
    g_free(changes);
}

static mc_str spelled_out(const mc_table *table, const mc_value *cells, mc_arena *arena)
{
    g_autoptr(GString) name = g_string_new(NULL);
    mc_rows_append(name, table->name, cells);
    return mc_arena_copy(arena, mc_str_of_string(name));
}

mc_str mc_row_name(const mc_table *table, const mc_value *cells, mc_arena *arena)
{
    mc_value *key = mc_value_new(arena, MC_VALUE_OBJECT);
    for (guint i = 0; i < table->key->len; i++) {
        const mc_value *cell = mc_cell_of(cells, table->key->pdata[i]);
        if (!cell || cell->type == MC_VALUE_NULL)
            return spelled_out(table, cells, arena);
        mc_value_share(key, cell->name, cell, arena);
    }
    return spelled_out(table, key->count ? key : cells, arena);
}

static const GPtrArray *planned_for(const mc_row_changes *changes, const mc_table *table,
                                    const mc_value *cells)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    mc_str name = mc_row_name(table, cells, arena);
    return g_hash_table_lookup(changes->by_row, &name);
}

mc_planned_row *mc_row_changes_find(const mc_row_changes *changes, const mc_row *row, guint twin)
{
    const GPtrArray *twins = planned_for(changes, row->table, row->cells);
    return twins && twin < twins->len ? twins->pdata[twin] : NULL;
}

static mc_planned_row *add(mc_row_changes *changes, mc_row_change change)
{
    mc_planned_row *planned = g_new0(mc_planned_row, 1);
    g_autoptr(mc_arena) arena = mc_arena_new();
    planned->change = change;
    g_ptr_array_add(changes->rows, planned);
    mc_str_lists_add(changes->by_row,
                     mc_row_name(change.table, change.before ?: change.after, arena), planned);
    return planned;
}

mc_planned_row *mc_row_changes_add(mc_row_changes *changes, const mc_row *row)
{
    return add(changes, (mc_row_change){.table = row->table,
                                        .before = mc_cells_copy(row->cells, changes->arena),
                                        .after = mc_cells_copy(row->cells, changes->arena),
                                        .position = row->position,
                                        .leads = true});
}

bool mc_row_change_is_real(const mc_row_change *change)
{
    return change->before && change->after ? !mc_cells_hold(change->before, change->after)
                                           : change->before || change->after;
}

static const mc_table *table_of(const mc_row_changes *changes, const mc_value *row, GError **error)
{
    const mc_table *table = mc_schema_table(changes->database->schema, row->name);
    if (!table)
        mc_fail(error, MC_ERROR_CONFLICT, "its table, %.*s, is gone", MC_STR_ARG(row->name));
    return table;
}

/* The store would fill in a column that it has gained, and the row would not be the saved one. */
static bool check_columns(const mc_table *table, const mc_value *row, GError **error)
{
    for (guint i = 0; i < table->columns->len; i++) {
        const mc_column *column = table->columns->pdata[i];
        if (!mc_cell_of(row, column))
            return mc_fail(error, MC_ERROR_UNSUPPORTED,
                           "the table %s has gained the column %s since it was saved; "
                           "'memcase show' gives the record, to write through the application",
                           table->name.ptr, column->name.ptr);
    }
    return row->count == table->columns->len ||
           mc_fail(error, MC_ERROR_CONFLICT, "the table %s has other columns now", table->name.ptr);
}

static mc_value *saved_rows(const mc_row_changes *changes, const mc_record *record, GError **error)
{
    return record ? mc_rows_parse(record->native, changes->arena, error)
                  : mc_value_new(changes->arena, MC_VALUE_OBJECT);
}

static mc_row_change change_for(const mc_edit *edit, const mc_table *table, bool leads)
{
    return (mc_row_change){.table = table,
                           .position = leads ? mc_edit_subject(edit)->position : -1,
                           .leads = leads,
                           .record = mc_edit_subject(edit)};
}

/* A row that comes under the key of one that goes is a change to that row. */
static bool plan_arrival(mc_row_changes *changes, mc_edit *edit, mc_value *row, bool leads,
                         GError **error)
{
    if (changes->database->engine->add_table)
        changes->database->engine->add_table(changes->database, row->name);
    const mc_table *table = table_of(changes, row, error);
    bool has_columns = changes->database->schema->dialect != MC_DIALECT_DOCUMENTS;
    if (!table || (leads && has_columns && !check_columns(table, row, error)))
        return false;
    const GPtrArray *twins = planned_for(changes, table, row);
    mc_planned_row *planned = twins ? twins->pdata[twins->len - 1] : NULL;
    if (planned && !planned->change.after) {
        planned->change.after = row;
        return true;
    }
    mc_row_change change = change_for(edit, table, leads);
    change.after = row;
    add(changes, change)->whole = edit;
    return true;
}

static bool plan_whole(mc_row_changes *changes, mc_edit *edit, GError **error)
{
    mc_value *before = saved_rows(changes, edit->before, error);
    mc_value *after = before ? saved_rows(changes, edit->after, error) : NULL;
    if (!after)
        return false;
    mc_value *arriving = after->first;
    for (mc_value *row = before->first; row; row = row->next) {
        mc_row_change change =
            change_for(edit, table_of(changes, row, error), row == before->first);
        if (!change.table)
            return false;
        change.before = row;
        if (change.leads && arriving && mc_str_equal(arriving->name, row->name) &&
            arriving->count == row->count) {
            change.after = arriving;
            arriving = arriving->next;
        }
        add(changes, change)->whole = edit;
    }
    for (; arriving; arriving = arriving->next) {
        if (!plan_arrival(changes, edit, arriving, arriving == after->first, error))
            return false;
    }
    return true;
}

/* Sets `*planned` to the change to the row that has these cells, or to NULL if it is gone. */
static bool plan_row_with(mc_row_changes *changes, const mc_table *table, const mc_value *cells,
                          mc_planned_row **planned, GError **error)
{
    mc_str place = spelled_out(table, cells, changes->arena);
    mc_row row = {.table = table, .cells = (mc_value *)cells};
    if ((*planned = g_hash_table_lookup(changes->by_place, &place)) ||
        ((*planned = mc_row_changes_find(changes, &row, 0)) && !(*planned)->change.before))
        return true;
    g_autoptr(mc_arena) arena = mc_arena_new();
    if (!mc_database_find_one(changes->database, table, cells, arena, &row, error))
        return false;
    *planned = row.cells
                   ? mc_row_changes_find(changes, &row, 0) ?: mc_row_changes_add(changes, &row)
                   : NULL;
    g_hash_table_insert(changes->by_place, mc_str_key(place), *planned);
    return true;
}

static bool plan_clearing(mc_row_changes *changes, mc_edit *edit, GError **error)
{
    const mc_value *before = saved_rows(changes, edit->before, error);
    const mc_value *after = before ? saved_rows(changes, edit->after, error) : NULL;
    const mc_table *table = after && before->first ? table_of(changes, before->first, error) : NULL;
    mc_planned_row *planned;
    if (!table || !plan_row_with(changes, table, before->first, &planned, error))
        return false;
    if (!planned)
        return mc_fail(error, MC_ERROR_CONFLICT, "its row has just been changed");
    if (planned->clears && !mc_cells_id(table, before->first, changes->arena).ptr)
        planned = mc_row_changes_add(changes, &(mc_row){table, planned->change.before, -1, 0});
    planned->clears = edit;
    planned->change.record = planned->change.record ?: edit->before;
    mc_value_each (cell, planned->change.after ? after->first : NULL)
        mc_cells_set(planned->change.after, cell->name, cell);
    return true;
}

/* An array is edited as JSON. */
static bool edit_cell(mc_row_changes *changes, const mc_cell_parts *parts, const mc_edit *edit,
                      const mc_column *column, mc_value *cells, GError **error)
{
    mc_value *cell = (mc_value *)mc_cell_of(cells, column);
    mc_str json =
        column->is_array ? mc_sql_array_to_json(cell->text, false, changes->arena) : MC_STR_NONE;
    g_autoptr(GString) edited = g_string_new(NULL), array = g_string_new(NULL);
    bool changed;
    if (!parts->edit(cells, json.ptr ? json : mc_value_str(cell), edit, edited, &changed, error))
        return false;
    if (!changed)
        return true;
    mc_str text = mc_str_of_string(edited);
    if (column->is_array && mc_sql_array_from_json(text, array))
        text = mc_str_of_string(array);
    bool bytes = cell->type == MC_VALUE_BYTES || column->kind == MC_COLUMN_BYTES;
    const mc_value *nothing = text.len ? NULL : mc_column_nothing(column, changes->arena);
    mc_cells_set(cells, cell->name,
                 nothing
                     ?: &(mc_value){.type = bytes ? MC_VALUE_BYTES : MC_VALUE_STRING,
                                    .text = mc_arena_copy(changes->arena, text)});
    return true;
}

static mc_planned_row *make_row(mc_row_changes *changes, const mc_part_place *place)
{
    mc_planned_row *planned =
        add(changes, (mc_row_change){.table = place->table,
                                     .after = mc_cells_copy(place->cells, changes->arena),
                                     .position = -1,
                                     .leads = true});
    g_hash_table_insert(changes->by_place,
                        mc_str_key(spelled_out(place->table, place->cells, changes->arena)),
                        planned);
    return planned;
}

static bool plan_part(mc_row_changes *changes, const mc_cell_parts *parts, mc_edit *edit,
                      GError **error)
{
    const mc_record *record = mc_edit_subject(edit);
    mc_part_place place;
    mc_planned_row *planned = NULL;
    if (!parts->locate(changes->database, record, saved_rows(changes, record, NULL), changes->arena,
                       &place, error) ||
        (place.table && !plan_row_with(changes, place.table, place.cells, &planned, error)))
        return false;
    mc_schema *schema = changes->database->schema;
    bool is_document = place.table && schema->dialect == MC_DIALECT_DOCUMENTS;
    const mc_column *column =
        is_document   ? mc_table_add_column(schema, (mc_table *)place.table, place.column)
        : place.table ? mc_table_column(place.table, place.column)
                      : NULL;
    if (!planned && column && place.makes_row && !is_document && !edit->before)
        planned = make_row(changes, &place);
    if (!planned || !column)
        return !edit->after ||
               mc_fail(error, MC_ERROR_CONFLICT, "the row that it belongs in has changed or gone");

    if (!planned->parts)
        planned->parts = g_ptr_array_new();
    g_ptr_array_add(planned->parts, edit);
    if (planned->whole)
        return true;
    planned->change.record = planned->change.record ?: record;
    if (!mc_cell_of(planned->change.after, column))
        mc_value_set(planned->change.after, column->name.ptr, MC_STR_NONE, changes->arena);
    return edit_cell(changes, parts, edit, column, planned->change.after, error);
}

/* Removals go first, as they may free a key, and so that what comes back finds its old place. */
typedef enum { ROWS_GO, ROWS_COME, REFERENCES, PARTS_GO, PARTS_COME, TURNS } turn;

static turn turn_of(const mc_row_changes *changes, const mc_edit *edit, const mc_cell_parts **parts)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    const mc_record *record = mc_edit_subject(edit);
    const mc_value *saved = mc_rows_parse(record->native, arena, NULL);
    if ((*parts = mc_cell_parts_of(changes->database->products, saved)))
        return edit->after ? PARTS_COME : PARTS_GO;
    if (record->flags & MC_RECORD_REFERENCES)
        return REFERENCES;
    return edit->after ? ROWS_COME : ROWS_GO;
}

mc_row_changes *mc_row_changes_of(mc_database *database, const GPtrArray *edits, GError **error)
{
    g_autoptr(mc_row_changes) changes = g_new(mc_row_changes, 1);
    *changes = (mc_row_changes){.database = database,
                                .arena = mc_arena_new(),
                                .rows = g_ptr_array_new_with_free_func(free_planned),
                                .by_row = mc_str_lists_new(),
                                .by_place = mc_str_table_new(NULL)};
    g_autofree turn *turns = g_new(turn, edits->len);
    g_autofree const mc_cell_parts **parts = g_new(const mc_cell_parts *, edits->len);
    for (guint i = 0; i < edits->len; i++)
        turns[i] = turn_of(changes, edits->pdata[i], &parts[i]);
    for (turn now = 0; now < TURNS; now++) {
        for (guint i = 0; i < edits->len; i++) {
            mc_edit *edit = edits->pdata[i];
            if (turns[i] != now || (parts[i]            ? plan_part(changes, parts[i], edit, error)
                                    : now == REFERENCES ? plan_clearing(changes, edit, error)
                                                        : plan_whole(changes, edit, error)))
                continue;
            mc_fail_in(error, "record %s", MC_RECORD_REF(mc_edit_subject(edit)));
            return NULL;
        }
    }
    return g_steal_pointer(&changes);
}
