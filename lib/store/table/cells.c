#include "store/table/cells.h"
#include "base/hash.h"
#include "format/json.h"
#include "format/sql_array.h"

mc_str mc_cell_spelling(const mc_value *cell, mc_arena *arena)
{
    mc_str text = mc_value_text(cell, arena);
    if (!mc_value_is(cell, MC_VALUE_BYTES))
        return text;
    return mc_str_of(mc_hex(text.ptr, text.len, mc_arena_alloc(arena, 2 * text.len + 1)));
}

static mc_str joined(mc_str first, char separator, mc_str second, mc_arena *arena)
{
    char *both = mc_arena_alloc(arena, first.len + 1 + second.len);
    memcpy(mempcpy(mempcpy(both, first.ptr, first.len), &separator, 1), second.ptr, second.len);
    return (mc_str){both, first.len + 1 + second.len};
}

static mc_str lower_case(mc_str text, mc_arena *arena)
{
    mc_str copy = mc_arena_copy(arena, text);
    for (size_t i = 0; i < copy.len; i++)
        ((char *)copy.ptr)[i] = g_ascii_tolower(copy.ptr[i]);
    return copy;
}

/* 1.50 is 1.5, and 2.0 is 2. */
static mc_str without_zeros(mc_str number)
{
    if (!memchr(number.ptr, '.', number.len) || memchr(number.ptr, 'e', number.len))
        return number;
    while (number.ptr[number.len - 1] == '0')
        number.len--;
    number.len -= number.ptr[number.len - 1] == '.';
    return number;
}

static mc_str join_cells(const mc_value *cells, const GPtrArray *columns,
                         const GPtrArray *compared_as, char separator, mc_arena *arena)
{
    mc_str key = MC_STR_NONE;
    for (guint i = 0; i < columns->len; i++) {
        mc_str part = mc_cell_spelling(mc_cell_of(cells, columns->pdata[i]), arena);
        if (!part.ptr)
            return MC_STR_NONE;
        const mc_column *like = compared_as ? compared_as->pdata[i] : NULL;
        if (like && like->caseless)
            part = lower_case(part, arena);
        else if (like && like->kind == MC_COLUMN_NUMBER)
            part = without_zeros(part);
        key = i ? joined(key, separator, part, arena) : part;
    }
    return key;
}

mc_str mc_cells_key(const mc_value *cells, const GPtrArray *columns, const GPtrArray *compared_as,
                    mc_arena *arena)
{
    return join_cells(cells, columns, compared_as, '\0', arena);
}

mc_str mc_cells_id(const mc_table *table, const mc_value *cells, mc_arena *arena)
{
    return join_cells(cells, table->key, NULL, '|', arena);
}

mc_str mc_cells_record_key(const mc_table *table, const mc_value *cells, mc_dialect dialect,
                           mc_arena *arena)
{
    if (dialect == MC_DIALECT_SQLITE)
        return mc_cells_id(table, cells, arena);
    mc_str key = MC_STR_NONE;
    for (guint i = 0; table->key->len && i < table->columns->len; i++) {
        if (!g_ptr_array_find(table->key, table->columns->pdata[i], NULL))
            continue;
        const mc_value *cell = mc_cell_of(cells, table->columns->pdata[i]);
        mc_str part = mc_cell_spelling(cell, arena);
        if (mc_value_is(cell, MC_VALUE_BYTES))
            part = joined(MC_STR("\\\\"), 'x', part, arena);
        key = mc_arena_join(arena, key, '/', part);
    }
    return key;
}

bool mc_cells_hold(const mc_value *cells, const mc_value *some)
{
    mc_value_each (cell, some) {
        if (!mc_value_same(cell, mc_value_find(cells, cell->name)))
            return false;
    }
    return true;
}

mc_value *mc_cells_copy(const mc_value *cells, mc_arena *arena)
{
    mc_value *copy = mc_value_new(arena, MC_VALUE_OBJECT);
    mc_value_each (cell, cells)
        mc_value_share(copy, mc_arena_copy(arena, cell->name), cell, arena)->text =
            mc_arena_copy(arena, cell->text);
    return copy;
}

void mc_cells_set(mc_value *cells, mc_str name, const mc_value *value)
{
    mc_value *cell = (mc_value *)mc_value_find(cells, name);
    if (cell)
        *cell = (mc_value){.type = value->type,
                           .name = cell->name,
                           .text = value->text,
                           .integer = value->integer,
                           .next = cell->next};
}

static void give_type(mc_value *cell, const mc_column *column, mc_arena *arena)
{
    if (column->is_array && column->kind != MC_COLUMN_BYTES) {
        mc_str json = mc_sql_array_to_json(cell->text, column->kind == MC_COLUMN_NUMBER, arena);
        cell->text = json.ptr ? json : cell->text;
    } else if (column->kind == MC_COLUMN_NUMBER) {
        cell->type = MC_VALUE_NUMBER;
    } else if (column->kind == MC_COLUMN_BOOL) {
        *cell = (mc_value){
            .type = MC_VALUE_INTEGER, .name = cell->name, .integer = mc_str_is(cell->text, "t")};
    }
}

/* In a column of JSON, a text has quotes and escapes. */
static bool is_json_string(const mc_value *cell, const mc_column *column)
{
    return column && column->type && g_ascii_strncasecmp(column->type, "json", 4) == 0 &&
           !column->is_array && cell->type == MC_VALUE_STRING;
}

static bool may_be_quoted(const mc_value *cell)
{
    return cell->text.len && cell->text.ptr[0] == '"';
}

static void unquote(mc_value *cell, mc_arena *arena)
{
    const mc_value *string = mc_json_parse(cell->text, arena, NULL);
    cell->text = string ? string->text : cell->text;
}

const mc_value *mc_cells_view(const mc_table *table, const mc_value *cells, mc_dialect dialect,
                              mc_arena *arena)
{
    bool differs = dialect == MC_DIALECT_POSTGRES || table->is_for_vectors;
    for (const mc_value *cell = mc_value_first(cells); cell && !differs; cell = cell->next)
        differs = may_be_quoted(cell);
    if (!differs)
        return cells;
    mc_value *view = mc_value_new(arena, MC_VALUE_OBJECT);
    mc_value_each (cell, cells) {
        const mc_column *column =
            view->count < table->columns->len ? table->columns->pdata[view->count] : NULL;
        if (!column || !mc_str_equal(column->name, cell->name))
            column = mc_table_column(table, cell->name);
        if (column && column->is_vector)
            continue;
        mc_value *shown = mc_value_share(view, cell->name, cell, arena);
        if (may_be_quoted(cell) && is_json_string(cell, column))
            unquote(shown, arena);
        else if (dialect == MC_DIALECT_POSTGRES && column && cell->type == MC_VALUE_STRING)
            give_type(shown, column, arena);
    }
    return view;
}
