#include "store/table/database.h"
#include "base/hash.h"
#include "base/intmap.h"
#include "base/limits.h"
#include "format/msgpack.h"
#include "os/big_arena.h"
#include "store/table/cells.h"

enum { MOST_IN_MEMORY = 64 * MC_MIB };

void mc_database_close(mc_database *database)
{
    if (!database)
        return;
    g_clear_pointer(&database->indexes, g_hash_table_unref);
    database->engine->close(database);
}

bool mc_database_rows(mc_database *database, const mc_table *table, const mc_row_query *query,
                      GError **error)
{
    if (!table->is_partitioned)
        return database->engine->rows(database, table, query, error);
    for (guint i = 0; i < table->parts->len; i++) {
        if (!mc_database_rows(database, table->parts->pdata[i], query, error))
            return false;
    }
    return true;
}

typedef struct held_row {
    const struct held_row *earlier; /* with the same hash */
    const mc_table *table;
    int64_t position;
    size_t size;
    char cells[]; /* as msgpack */
} held_row;

/* A table's rows by the hash of some columns. */
typedef struct {
    const mc_row_index *asked;
    mc_big_arena *rows;
    mc_intmap latest;
    mc_arena *arena;
    GString *bytes;
} held_index;

static void free_index(void *data)
{
    held_index *held = data;
    mc_big_arena_free(held->rows);
    mc_intmap_clear(&held->latest);
    mc_arena_free(held->arena);
    g_string_free(held->bytes, TRUE);
    g_free(held);
}

static mc_str key_in(const mc_row_index *index, const mc_value *cells, const GPtrArray *columns,
                     mc_arena *arena)
{
    return mc_cells_key(cells, columns, index->compared_as ?: index->columns, arena);
}

static const held_row *latest_with(const held_index *held, uint64_t hash)
{
    return GSIZE_TO_POINTER(mc_intmap_get(&held->latest, hash));
}

static bool hold_row(const mc_row *row, void *data, GError **error G_GNUC_UNUSED)
{
    held_index *held = data;
    mc_str key = key_in(held->asked, row->cells, held->asked->columns, held->arena);
    if (!key.ptr)
        return true;
    mc_msgpack_append(g_string_truncate(held->bytes, 0), row->cells);
    held_row *kept = mc_big_arena_take(held->rows, sizeof *kept + held->bytes->len);
    *kept =
        (held_row){latest_with(held, mc_hash(key)), row->table, row->position, held->bytes->len};
    memcpy(kept->cells, held->bytes->str, kept->size);
    mc_intmap_set(&held->latest, mc_hash(key), GPOINTER_TO_SIZE(kept));
    return true;
}

static bool engine_finds(const mc_database *database, const mc_row_index *index)
{
    bool indexed = false;
    for (guint i = 0; i < index->columns->len; i++) {
        const mc_column *column = index->columns->pdata[i];
        if (column->caseless ||
            (index->compared_as && ((const mc_column *)index->compared_as->pdata[i])->caseless))
            return false;
        indexed |= column->indexed;
    }
    return indexed && !(index->for_each_row && database->engine->remote);
}

static GPtrArray *needed_columns(const mc_row_index *index)
{
    if (!index->needed)
        return NULL;
    GPtrArray *needed = g_ptr_array_copy((GPtrArray *)index->columns, NULL, NULL);
    g_ptr_array_extend(needed, (GPtrArray *)index->needed, NULL, NULL);
    return needed;
}

static void append_columns(GString *name, const GPtrArray *columns)
{
    if (columns && columns->len)
        g_string_append_len(name, (const char *)columns->pdata,
                            (gssize)(columns->len * sizeof(void *)));
    g_string_append_len(name, (const char *)&(void *){NULL}, sizeof(void *));
}

static const held_index *held_for(mc_database *database, const mc_row_index *index, GError **error)
{
    g_autoptr(GString) name = g_string_new_len((const char *)&index->table, sizeof(void *));
    append_columns(name, index->columns);
    append_columns(name, index->needed);
    append_columns(name, index->compared_as);
    if (!database->indexes)
        database->indexes = mc_str_table_new(free_index);
    held_index *held = g_hash_table_lookup(database->indexes, &(mc_str){name->str, name->len});
    if (held)
        return held;

    held = g_new(held_index, 1);
    *held = (held_index){.asked = index,
                         .rows = mc_big_arena_new(MOST_IN_MEMORY),
                         .arena = mc_arena_new(),
                         .bytes = g_string_new(NULL)};
    g_autoptr(GPtrArray) needed = needed_columns(index);
    mc_row_query query = {.take = hold_row, .data = held, .arena = held->arena, .columns = needed};
    if (!mc_database_rows(database, index->table, &query, error)) {
        free_index(held);
        return NULL;
    }
    g_hash_table_insert(database->indexes, mc_str_key(mc_str_of_string(name)), held);
    return held;
}

bool mc_database_prepare(mc_database *database, const mc_row_index *index, GError **error)
{
    return engine_finds(database, index) || held_for(database, index, error);
}

static bool find_held(const held_index *held, const mc_row_index *index, mc_str key,
                      const mc_row_query *query, GError **error)
{
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    for (const held_row *row = latest_with(held, mc_hash(key)); row; row = row->earlier)
        g_ptr_array_add(rows, (void *)row);
    for (guint i = rows->len; i-- > 0;) {
        const held_row *kept = rows->pdata[i];
        mc_arena_reset(query->arena);
        mc_row row = {kept->table,
                      mc_msgpack_parse((mc_str){kept->cells, kept->size}, query->arena, NULL),
                      kept->position, 0};
        mc_str own = key_in(index, row.cells, index->columns, query->arena);
        if (mc_str_equal(own, key) && !query->take(&row, query->data, error))
            return false;
    }
    return true;
}

bool mc_database_find(mc_database *database, const mc_row_index *index, const mc_value *cells,
                      const GPtrArray *of_columns, mc_row_fn take, void *data, GError **error)
{
    g_autoptr(mc_arena) asked = mc_arena_new(), each = mc_arena_new();
    mc_str key = key_in(index, cells, of_columns, asked);
    if (!key.ptr)
        return true;
    mc_row_query query = {.take = take, .data = data, .arena = each};
    if (!engine_finds(database, index)) {
        const held_index *held = held_for(database, index, error);
        return held && find_held(held, index, key, &query, error);
    }
    mc_value *equal = mc_value_new(asked, MC_VALUE_OBJECT);
    for (guint i = 0; i < of_columns->len; i++)
        mc_value_share(equal, ((const mc_column *)index->columns->pdata[i])->name,
                       mc_cell_of(cells, of_columns->pdata[i]), asked);
    g_autoptr(GPtrArray) needed = needed_columns(index);
    query.equal = equal;
    query.columns = needed;
    return mc_database_rows(database, index->table, &query, error);
}

typedef struct {
    const mc_value *cells;
    mc_row_fn take;
    void *data;
} likeness;

static bool take_if_like(const mc_row *row, void *data, GError **error)
{
    const likeness *like = data;
    return !mc_cells_hold(row->cells, like->cells) || like->take(row, like->data, error);
}

bool mc_database_find_like(mc_database *database, const mc_table *table, const mc_value *cells,
                           mc_row_fn take, void *data, GError **error)
{
    /* By the key where that is given, since an index is kept for each set of columns. */
    g_autoptr(mc_arena) arena = mc_arena_new();
    g_autoptr(GPtrArray) columns = g_ptr_array_new();
    if (mc_cells_key(cells, table->key, table->key, arena).ptr)
        g_ptr_array_extend(columns, table->key, NULL, NULL);
    bool keyed = columns->len;
    mc_value_each (cell, keyed ? NULL : cells) {
        mc_column *column = mc_table_column(table, cell->name);
        if (!column)
            return true;
        if (cell->type != MC_VALUE_NULL)
            g_ptr_array_add(columns, column);
    }
    likeness like = {cells, take, data};
    if (columns->len)
        return mc_database_find(database, &(mc_row_index){.table = table, .columns = columns},
                                cells, columns, take_if_like, &like, error);
    mc_row_query query = {.take = take_if_like, .data = &like, .arena = arena};
    return mc_database_rows(database, table, &query, error);
}

typedef struct {
    mc_row *found;
    mc_arena *arena;
} keeping;

static bool keep_first(const mc_row *row, void *data, GError **error G_GNUC_UNUSED)
{
    const keeping *keep = data;
    if (!keep->found->cells)
        *keep->found = (mc_row){row->table, mc_cells_copy(row->cells, keep->arena), row->position,
                                row->offset};
    return true;
}

bool mc_database_find_one(mc_database *database, const mc_table *table, const mc_value *cells,
                          mc_arena *arena, mc_row *found, GError **error)
{
    *found = (mc_row){.table = table, .position = -1};
    return mc_database_find_like(database, table, cells, keep_first, &(keeping){found, arena},
                                 error);
}
