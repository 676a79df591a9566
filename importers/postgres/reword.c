#include "modules.h"
#ifdef MC_HAVE_libpq
#include "format/rows.h"
#include "importers/kit/payload.h"
#include "importers/postgres/postgres.h"
#include "store/fields.h"
#include "store/table/cells.h"

/* The server spells JSON and numbers its own way, and the row must read back as it was planned. */
static bool respell(mc_pg *pg, const mc_column *column, mc_value *value, mc_arena *arena,
                    GError **error)
{
    g_autoptr(GPtrArray) values = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *sql = g_strdup_printf("SELECT format('%%s', $%u::%s)",
                                           mc_pg_add_parameter(values, value), column->type);
    g_autoptr(PGresult) result = mc_pg_query(pg, sql, values, error);
    if (result)
        value->text = mc_arena_copy(arena, mc_str_of(PQgetvalue(result, 0, 0)));
    return result;
}

bool mc_pg_reword(const mc_record *record, mc_str text, mc_str vector, GString *native,
                  GError **error)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    g_autoptr(GString) reworded = g_string_new(NULL), numbers = g_string_new(NULL);
    if (mc_str_equal(text, record->text) && !record->rewriter)
        mc_str_append(reworded, record->native);
    else if (!mc_tables_reword(record, text, MC_STR_NONE, reworded, error))
        return false;
    const mc_value *saved = mc_rows_parse(record->native, arena, error);
    const mc_value *changed =
        saved ? mc_rows_parse(mc_str_of_string(reworded), arena, error) : NULL;
    if (!changed)
        return false;
    if (mc_cell_parts_of(&mc_all_products, saved))
        return mc_str_append(native, mc_str_of_string(reworded));
    const mc_value *before = saved->first, *after = changed->first;
    g_autoptr(mc_pg) pg = mc_pg_open(record->store, NULL, error);
    if (!pg)
        return false;
    const mc_table *table = after ? mc_schema_table(pg->base.schema, after->name) : NULL;
    if (!table)
        return mc_fail(error, MC_ERROR_CONFLICT, "its table is gone");
    mc_vector_append_json(numbers, vector);
    for (guint i = 0; i < table->columns->len; i++) {
        const mc_column *column = table->columns->pdata[i];
        mc_value *value = (mc_value *)mc_cell_of(after, column);
        if (!mc_value_is(value, MC_VALUE_STRING))
            continue;
        if (vector.len && record->vector.len &&
            mc_str_equal(mc_fields_vector(value, arena), record->vector))
            value->text = mc_str_of_string(numbers);
        if (!mc_value_same(value, mc_cell_of(before, column)) &&
            !respell(pg, column, value, arena, error))
            return false;
    }
    mc_rows_append(native, after->name, after);
    return true;
}
#endif
