#include "store/table/attached.h"
#include "format/rows.h"
#include "store/fields.h"
#include "store/names.h"
#include "store/table/cells.h"
#include "store/table/links.h"

bool mc_tables_each_database(const mc_store *store, mc_database_fn act, void *data, GError **error)
{
    if (!store->importer || !store->importer->open_database || store->status != MC_STATUS_OK)
        return true;
    for (guint i = 0; i < MAX(store->files->len, 1); i++) {
        const mc_file *file = store->files->len ? store->files->pdata[i] : NULL;
        g_autoptr(mc_database) database = store->importer->open_database(store, file, false, error);
        if (*error || (database && !act(database, file, data, error)))
            return false;
    }
    return true;
}

typedef struct {
    const mc_store *store;
    mc_intmap *attached;
    const mc_table_link *link;
    mc_intmap by_key; /* what the rows of one link attach to each key */
    mc_arena *arena;
    GString *native;
} search;

static uint64_t row_key(const mc_store *store, mc_str native)
{
    return mc_hash_chain((uintptr_t)store, mc_hash(native));
}

static bool is_incidental(const search *s, const mc_table *table, const mc_column *column)
{
    mc_field field = mc_fields_classify(column->name);
    bool is_own_key = table->key->len == 1 && table->key->pdata[0] == column;
    return g_ptr_array_find(s->link->columns, column, NULL) || field == MC_FIELD_CREATED ||
           field == MC_FIELD_UPDATED ||
           (is_own_key &&
            (field == MC_FIELD_ID || mc_name_is_bookkeeping(column->name, table->base)));
}

static bool note_child(const mc_row *row, void *data, GError **error G_GNUC_UNUSED)
{
    search *s = data;
    mc_str key = mc_cells_key(row->cells, s->link->columns, s->link->parent_columns, s->arena);
    uint64_t hash = mc_hash(mc_table_root(row->table)->name);
    for (guint i = 0; key.len && i < row->table->columns->len; i++) {
        const mc_column *column = row->table->columns->pdata[i];
        mc_str cell = is_incidental(s, row->table, column)
                          ? MC_STR_NONE
                          : mc_cell_spelling(mc_cell_of(row->cells, column), s->arena);
        hash = mc_hash_chain(hash, cell.len ? mc_hash(cell) : 0);
    }
    if (key.len)
        mc_intmap_add(&s->by_key, mc_hash(key), hash >> 16 | 1);
    return true;
}

static bool note_parent(const mc_row *row, void *data, GError **error G_GNUC_UNUSED)
{
    search *s = data;
    const GPtrArray *columns = s->link->parent_columns;
    mc_str key = mc_cells_key(row->cells, columns, columns, s->arena);
    uint64_t hash = key.len ? mc_intmap_get(&s->by_key, mc_hash(key)) : 0;
    if (hash) {
        mc_rows_append(g_string_truncate(s->native, 0), row->table->name, row->cells);
        mc_intmap_add(s->attached, row_key(s->store, mc_str_of_string(s->native)), hash);
    }
    return true;
}

static bool follow_link(search *s, mc_database *database, const mc_table *table, GError **error)
{
    const mc_table_link *link = s->link;
    if (link->is_history || link->is_vectors || link->is_pieces || table->unread ||
        table->is_partitioned || link->parent->unread)
        return true;
    mc_row_query children = {.take = note_child, .data = s, .arena = s->arena},
                 parents = {.take = note_parent, .data = s, .arena = s->arena};
    bool read = mc_database_rows(database, table, &children, error) &&
                (!s->by_key.count || mc_database_rows(database, link->parent, &parents, error));
    mc_intmap_clear(&s->by_key);
    return read;
}

static bool search_database(mc_database *database, const mc_file *file G_GNUC_UNUSED, void *data,
                            GError **error)
{
    search *s = data;
    g_autoptr(GArray) facts = mc_table_facts_of(database);
    for (guint i = 0; i < facts->len; i++) {
        const GPtrArray *links = g_array_index(facts, mc_table_facts, i).links;
        for (guint k = 0; k < links->len; k++) {
            s->link = links->pdata[k];
            if (!follow_link(s, database, database->schema->tables->pdata[i], error))
                return false;
        }
    }
    return true;
}

bool mc_tables_find_attached(const mc_store *store, mc_intmap *attached, GError **error)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    g_autoptr(GString) native = g_string_new(NULL);
    search s = {.store = store, .attached = attached, .arena = arena, .native = native};
    return mc_tables_each_database(store, search_database, &s, error);
}

uint64_t mc_tables_attached_to(const mc_intmap *attached, const mc_record *record)
{
    return attached->count && record->is_loose && record->native.len
               ? mc_intmap_get(attached, row_key(record->store, record->native))
               : 0;
}
