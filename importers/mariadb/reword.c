#include "modules.h"
#ifdef MC_HAVE_libmariadb
#include "format/rows.h"
#include "importers/mariadb/mariadb.h"

/* MySQL spells JSON its own way, and the row must read back as it was planned. MariaDB's is text.
 */
static bool respell(mc_maria *db, mc_value *cell, mc_arena *arena, GError **error)
{
    g_autoptr(GPtrArray) cells = g_ptr_array_new();
    g_ptr_array_add(cells, cell);
    if (mc_maria_run(db, "SET @spelled = CAST(CAST(? AS CHAR) AS JSON)", cells, error) < 0)
        return false;
    g_autoptr(MYSQL_RES) result = mc_maria_query(db, "SELECT @spelled", error);
    MYSQL_ROW row = result ? mysql_fetch_row(result) : NULL;
    if (row && row[0])
        cell->text = mc_arena_copy(arena, mc_str_of(row[0]));
    return result;
}

bool mc_maria_reword(const mc_record *record, mc_str text, mc_str vector, GString *native,
                     GError **error)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    g_autoptr(GString) reworded = g_string_new(NULL);
    if (!mc_tables_reword(record, text, vector, reworded, error))
        return false;
    const mc_value *saved = mc_rows_parse(record->native, arena, NULL);
    const mc_value *changed = mc_rows_parse(mc_str_of_string(reworded), arena, NULL);
    if (!saved || !changed || mc_cell_parts_of(&mc_all_products, saved))
        return mc_str_append(native, mc_str_of_string(reworded));
    g_autoptr(mc_maria) db = NULL;
    const mc_value *before = saved->first, *after = changed->first;
    for (mc_value *cell = after ? after->first : NULL; cell; cell = cell->next) {
        if (cell->type != MC_VALUE_STRING || !cell->text.len || !strchr("{[\"", *cell->text.ptr) ||
            mc_value_same(cell, mc_value_find(before, cell->name)))
            continue;
        if (!db && !(db = mc_maria_open(record->store, NULL, false, error)))
            return false;
        const mc_table *table = mc_schema_table(db->base.schema, after->name);
        const mc_column *column = table ? mc_table_column(table, cell->name) : NULL;
        if (column && column->holds == MC_HOLDS_JSON && column->kind != MC_COLUMN_TEXT &&
            !respell(db, cell, arena, error))
            return false;
    }
    mc_value_each (row, changed)
        mc_rows_append(native, row->name, row);
    return true;
}
#endif
