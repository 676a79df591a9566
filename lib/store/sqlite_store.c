#include "store/sqlite_store.h"
#include "os/file.h"
#include "store/reword.h"
#include "store/sqlite_items.h"

bool mc_sqlite_read_file(mc_reader *reader, const mc_file *file, mc_sqlite_read_fn read,
                         GError **error)
{
    g_autoptr(mc_sqlite) sqlite = mc_sqlite_open(file->location, error);
    if (!sqlite || !read(reader, file, sqlite, error))
        return false;
    g_autoptr(GError) failure = NULL;
    if (mc_sqlite_finish(sqlite, &failure))
        return true;
    if (failure->code == MC_ERROR_CORRUPT)
        return mc_reader_survive(reader, &failure);
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

bool mc_file_is_sqlite(const mc_file *file)
{
    /* Opening a -shm would drop the locks of a connection that is reading it. */
    if (g_str_has_suffix(file->location, "-shm"))
        return false;
    char head[sizeof "SQLite format 3"];
    g_auto(mc_fd) fd = mc_file_open(file->location, NULL, NULL);
    return fd >= 0 && mc_read_at(fd, head, sizeof head, 0) == sizeof head &&
           mc_str_equal((mc_str){head, sizeof head}, MC_SQLITE_MAGIC);
}

/* The store would fill in a column that it has gained, and the row would not be the saved one. */
static bool check_columns(mc_sqlite *sqlite, const mc_record *record, GError **error)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    const mc_value *row = mc_value_first(mc_rows_parse(record->native, arena, NULL));
    const mc_sqlite_table *table = row ? mc_sqlite_table_named(sqlite, row->name, NULL) : NULL;
    for (guint i = 0; table && i < table->columns->len; i++) {
        const char *column = table->columns->pdata[i];
        if (!mc_value_get(row, column))
            return mc_fail(error, MC_ERROR_UNSUPPORTED,
                           "%s: the table %s has gained the column %s since %s was saved; "
                           "'memcase show' gives the record, to write through the application",
                           record->store->path, table->name, column, MC_RECORD_REF(record));
    }
    return true;
}

bool mc_sqlite_apply_edit(mc_sqlite *sqlite, const mc_edit *edit, GError **error)
{
    if (mc_sqlite_is_item(mc_edit_subject(edit)))
        return mc_sqlite_edit_item(sqlite, edit, error);
    if (edit->after && !check_columns(sqlite, edit->after, error))
        return false;
    return mc_rows_replace(sqlite, edit->before ? edit->before->native : MC_STR_NONE,
                           edit->after ? edit->after->native : MC_STR_NONE,
                           mc_edit_subject(edit)->position, error);
}

/* A store of one database takes its records whatever that file was called in a backup. */
static bool is_for(const mc_store *store, const mc_edit *edit, const mc_file *file)
{
    const mc_file *named = mc_store_file(store, mc_edit_subject(edit)->file);
    return named ? named == file : strcmp(store->location, file->location) == 0;
}

static bool apply_to_file(mc_store *store, const mc_file *file, const mc_edit *edits, size_t count,
                          GError **error)
{
    g_autoptr(mc_sqlite) sqlite = NULL;
    /* Removals go first, as they may free a key or a rowid. */
    for (int removing = 1; removing >= 0; removing--) {
        for (size_t i = 0; i < count; i++) {
            if ((edits[i].after == NULL) != removing || !is_for(store, &edits[i], file))
                continue;
            if (!sqlite && !(sqlite = mc_sqlite_edit(file->location, error)))
                return false;
            if (!mc_sqlite_apply_edit(sqlite, &edits[i], error))
                return false;
        }
    }
    return !sqlite || mc_sqlite_commit(sqlite, error);
}

bool mc_sqlite_apply(mc_store *store, const mc_edit *edits, size_t count, GError **error)
{
    for (guint i = 0; i < store->files->len; i++) {
        const mc_file *file = store->files->pdata[i];
        if (mc_file_is_sqlite(file) && !apply_to_file(store, file, edits, count, error))
            return false;
    }
    return true;
}

bool mc_sqlite_reword(const mc_record *record, mc_str text, mc_str vector, GString *native,
                      GError **error)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    mc_value *rows = mc_rows_parse(record->native, arena, error);
    if (!rows)
        return false;
    mc_rewording change = {record, text, vector, arena, false};
    mc_reword_value(&change, rows);
    mc_value_each (row, rows)
        mc_rows_append(native, row->name, row);
    return mc_reword_finish(&change, error);
}

bool mc_sqlite_reindex(mc_store *store, GError **error)
{
    for (guint i = 0; i < store->files->len; i++) {
        const mc_file *file = store->files->pdata[i];
        if (mc_file_is_sqlite(file) && !mc_sqlite_scrub(file->location, error))
            return false;
    }
    return true;
}

static bool guard_tables(const mc_file *file, mc_guards *guards, GError **error)
{
    g_autoptr(mc_sqlite) sqlite = mc_sqlite_open(file->location, error);
    const GPtrArray *tables = sqlite ? mc_sqlite_tables(sqlite, error) : NULL;
    for (guint i = 0; tables && i < tables->len; i++) {
        const mc_sqlite_table *table = tables->pdata[i];
        /* A virtual table can have no trigger, but the one that holds its text can. */
        if (!table->is_virtual && (!table->is_shadow || g_str_has_suffix(table->name, "_content")))
            mc_guard_table(guards, file, table->name, MC_WRITE_ANY, MC_RAISE_ABORT);
    }
    return tables;
}

bool mc_sqlite_guard(const mc_store *store, mc_guards *guards, GError **error)
{
    for (guint i = 0; i < store->files->len; i++) {
        const mc_file *file = store->files->pdata[i];
        if (mc_file_is_sqlite(file) && !guard_tables(file, guards, error))
            return false;
    }
    return true;
}
