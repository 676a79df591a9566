#include "importers/kit/assign.h"
#include "format/json.h"
#include "format/json_out.h"
#include "format/rows.h"
#include "format/splice.h"
#include "store/table/database.h"

/* The dotted path of the owner; empty where that is a part of a key or of another value. */
static mc_str owner_path(const mc_record *record)
{
    const GPtrArray *fields = record->store->fields;
    for (guint i = 0; i < fields->len; i++) {
        const mc_field_use *use = fields->pdata[i];
        if (use->field == MC_FIELD_OWNER && !strpbrk(use->where, "@#") &&
            mc_str_equal(record->container, mc_str_of(use->container ?: "")))
            return mc_str_of(use->where);
    }
    return MC_STR_NONE;
}

static bool refuse(const mc_record *record, GError **error)
{
    return mc_fail(error, MC_ERROR_UNSUPPORTED,
                   "%s in %s has no column or member of its own for an owner",
                   MC_RECORD_REF(record), record->store->name);
}

static bool set_in_json(mc_str json, mc_str path, mc_str owner, GString *out)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    const mc_value *object = mc_json_parse(json, arena, NULL);
    mc_str name = MC_STR_NONE;
    while (path.len && mc_str_next(&path, '.', &name) && path.len)
        object = mc_value_find(object, name);
    if (!name.len || !mc_value_is(object, MC_VALUE_OBJECT))
        return false;
    const mc_value *old = mc_value_find(object, name);
    g_autoptr(mc_splices) splices = mc_splices_new(json);
    g_autoptr(GString) bytes = g_string_new(NULL);
    if (!old) {
        mc_json_quote(bytes, name, false);
        g_string_append(bytes, ": ");
    }
    mc_json_quote(bytes, owner, false);
    if (old)
        mc_splice(splices, old->raw, mc_str_of_string(bytes));
    else
        mc_splice_json_insert(splices, object, object->count, mc_str_of_string(bytes));
    mc_splices_write(splices, out);
    return true;
}

bool mc_assign_json(const mc_record *record, mc_str json, mc_str owner, GString *out,
                    GError **error)
{
    return set_in_json(json, owner_path(record), owner, out) || refuse(record, error);
}

/* SQLite turns digits into a number in a column of such a type, and the row must read back as it
 * was planned. */
static bool takes_numbers(const mc_record *record, mc_str table_name, mc_str name)
{
    const mc_store *store = record->store;
    const mc_file *file = mc_store_file(store, record->file);
    g_autoptr(mc_database) database = mc_store_engine_of(store, file)
                                          ? store->importer->open_database(store, file, false, NULL)
                                          : NULL;
    const mc_table *table = database ? mc_schema_table(database->schema, table_name) : NULL;
    for (guint i = 0; table && i < table->columns->len; i++) {
        const mc_column *column = table->columns->pdata[i];
        if (mc_str_equal(name, column->name))
            return column->type && *column->type &&
                   !g_regex_match_simple("char|clob|text|blob|any", column->type, G_REGEX_CASELESS,
                                         0);
    }
    return false;
}

bool mc_tables_assign(const mc_record *record, mc_str owner, GString *native, GError **error)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    mc_value *rows = mc_rows_parse(record->native, arena, error);
    if (!rows)
        return false;
    mc_str path = owner_path(record), column;
    mc_value *cell = path.len && mc_str_next(&path, '.', &column)
                         ? (mc_value *)mc_value_find(rows->first, column)
                         : NULL;
    g_autoptr(GString) json = g_string_new(NULL);
    if (!cell || (path.len && !set_in_json(cell->text, path, owner, json)))
        return refuse(record, error);
    gint64 number;
    if (path.len) {
        cell->text = mc_str_of_string(json);
    } else if (g_ascii_string_to_signed(mc_arena_copy(arena, owner).ptr, 10, G_MININT64, G_MAXINT64,
                                        &number, NULL) &&
               takes_numbers(record, rows->first->name, column)) {
        cell->type = MC_VALUE_INTEGER;
        cell->integer = number;
        cell->text = MC_STR_NONE;
    } else {
        cell->type = MC_VALUE_STRING;
        cell->text = owner;
    }
    mc_value_each (row, rows)
        mc_rows_append(native, row->name, row);
    return true;
}
