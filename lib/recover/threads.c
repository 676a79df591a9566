#include "recover/threads.h"
#include "store/message.h"
#include "store/table/attached.h"
#include "store/table/row_record.h"

typedef struct {
    mc_store *store;
    GHashTable *threads;
    mc_arena *arena;
    const mc_thread_choice *choice;
    mc_sink sink;
    void *data;
    const mc_file *file;
    mc_database *database;
} sweep;

static bool is_of_saver(const mc_table *table)
{
    return table->kind == MC_TABLE_ORDINARY && !table->is_partitioned &&
           mc_is_one_of(mc_table_root(table)->base,
                        "checkpoints writes checkpoint_writes checkpoint_blobs") &&
           mc_table_has_columns(table, "thread_id checkpoint_ns");
}

static bool each_row(sweep *s, mc_database *database, mc_row_fn take, const char *needed,
                     GError **error)
{
    for (guint i = 0; i < database->schema->tables->len; i++) {
        const mc_table *table = database->schema->tables->pdata[i];
        if (!is_of_saver(table))
            continue;
        g_autoptr(GPtrArray) columns = needed ? mc_table_columns(table, needed) : NULL;
        mc_row_query query = {.take = take, .data = s, .arena = s->arena, .columns = columns};
        if (!database->engine->rows(database, table, &query, error))
            return false;
    }
    return true;
}

static bool note_thread(const mc_row *row, void *data, GError **error G_GNUC_UNUSED)
{
    const sweep *s = data;
    mc_str thread = mc_value_get_str(row->cells, "thread_id");
    if (!g_hash_table_contains(s->threads, &thread) &&
        s->choice->is_wanted(thread, s->choice->data))
        g_hash_table_add(s->threads, mc_str_key(thread));
    return true;
}

static bool find_threads(mc_database *database, const mc_file *file G_GNUC_UNUSED, void *data,
                         GError **error)
{
    return each_row(data, database, note_thread, "thread_id", error);
}

static bool spare_used(const mc_record *record, void *data, GError **error G_GNUC_UNUSED)
{
    const sweep *s = data;
    bool is_placeholder = mc_is_notice(record->text) &&
                          (!record->owner.len || s->choice->may_go(record, s->choice->data));
    if (record->session.len && !is_placeholder)
        g_hash_table_remove(s->threads, &record->session);
    return true;
}

GHashTable *mc_threads_emptied(mc_store *store, const mc_thread_choice *choice, GError **error)
{
    g_autoptr(GHashTable) threads = mc_str_table_new(NULL);
    if (store->status != MC_STATUS_OK || !store->importer->open_database)
        return g_steal_pointer(&threads);
    g_autoptr(mc_arena) arena = mc_arena_new();
    sweep s = {.store = store, .threads = threads, .arena = arena, .choice = choice};
    if (!mc_tables_each_database(store, find_threads, &s, error))
        return NULL;
    if (g_hash_table_size(threads) && !mc_store_read(store, MC_WANT_COPIES, spare_used, &s, error))
        return NULL;
    if (store->status != MC_STATUS_OK)
        g_hash_table_remove_all(threads);
    return g_steal_pointer(&threads);
}

static bool give_row(const mc_row *row, void *data, GError **error)
{
    const sweep *s = data;
    mc_str thread = mc_value_get_str(row->cells, "thread_id");
    if (!g_hash_table_contains(s->threads, &thread))
        return true;
    mc_record beside = mc_record_blank(s->store);
    beside.file = mc_str_of(s->file ? s->file->name : NULL);
    beside.path = mc_str_of(s->file ? s->file->path : s->store->path);
    mc_record record = mc_row_record(s->database, row, row->cells, &beside, s->arena);
    record.session = thread;
    return s->sink(&record, s->data, error);
}

static bool give_rows(mc_database *database, const mc_file *file, void *data, GError **error)
{
    sweep *s = data;
    s->database = database;
    s->file = file;
    return each_row(s, database, give_row, NULL, error);
}

bool mc_threads_each_row(mc_store *store, GHashTable *threads, mc_sink sink, void *data,
                         GError **error)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    sweep s = {.store = store, .threads = threads, .arena = arena, .sink = sink, .data = data};
    return !g_hash_table_size(threads) || mc_tables_each_database(store, give_rows, &s, error);
}
