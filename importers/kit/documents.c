#include "importers/kit/documents.h"
#include "format/rows.h"
#include "importers/kit/dump.h"

enum { MOST_COLUMNS = 200 };

mc_table *mc_documents_table(mc_schema *schema, mc_str name, const char *key)
{
    mc_table *table = mc_schema_add_table(schema, name, name);
    if (!table->key->len)
        g_ptr_array_add(table->key, mc_table_add_column(schema, table, mc_str_of(key)));
    return table;
}

void mc_documents_sample(mc_schema *schema, mc_table *table, const mc_value *cells)
{
    mc_value_each (cell, cells) {
        if (table->columns->len < MOST_COLUMNS && !mc_cell_is_types(cell))
            mc_table_add_column(schema, table, cell->name);
    }
}

bool mc_documents_read(mc_reader *reader, GError **error)
{
    const mc_store *store = reader->store;
    bool is_server = mc_store_is_server(store);
    mc_file file = is_server ? (mc_file){.name = "", .path = store->path} : mc_dump_file(store);
    mc_database *database =
        store->importer->open_database(store, is_server ? NULL : &file, false, error);
    if (!database)
        return false;
    g_autoptr(mc_tables) tables = mc_tables_new(reader, &file, database);
    if (database->damage)
        mc_reader_problem(reader, "%s", database->damage);
    tables->is_partial = database->damage;
    return mc_tables_read_rest(tables, error);
}

bool mc_documents_only_lose(mc_database *database, const mc_row_change *change, GError **error)
{
    if (database->damage)
        return mc_fail(error, MC_ERROR_CORRUPT, "%s", database->damage);
    return change->before || mc_fail(error, MC_ERROR_UNSUPPORTED,
                                     "a dump or export can lose records, but not gain them");
}

GHashTable *mc_documents_due(const mc_row_change *changes, size_t count)
{
    GHashTable *due = mc_str_lists_new();
    g_autoptr(GString) saved = g_string_new(NULL);
    for (const mc_row_change *change = changes; change < changes + count; change++) {
        mc_rows_append(g_string_truncate(saved, 0), change->table->name, change->before);
        mc_str_lists_add(due, mc_str_of_string(saved), change);
    }
    return due;
}

const mc_row_change *mc_documents_take_due(GHashTable *due, const mc_table *table,
                                           const mc_value *cells)
{
    g_autoptr(GString) saved = g_string_new(NULL);
    mc_rows_append(saved, table->name, cells);
    GPtrArray *twins = g_hash_table_lookup(due, &(mc_str){saved->str, saved->len});
    return twins && twins->len ? g_ptr_array_remove_index(twins, twins->len - 1) : NULL;
}
