#include "importers/kit/sqlite_store.h"
#include "format/sqlite/rows.h"
#include "os/file.h"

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

mc_tables *mc_sqlite_tables_new(mc_reader *reader, const mc_file *file, mc_sqlite *sqlite,
                                GError **error)
{
    mc_database *database = mc_sqlite_database(sqlite, false, error);
    return database ? mc_tables_new(reader, file, database) : NULL;
}

static void warn_of_unread_vectors(mc_store *store, mc_sqlite *sqlite)
{
    const GPtrArray *tables = mc_sqlite_tables(sqlite, NULL);
    for (guint i = 0; i < tables->len; i++) {
        const mc_sqlite_table *table = tables->pdata[i];
        if (g_strcmp0(table->module, "vec0") == 0 && !table->is_vec0)
            mc_store_warn(store, "the vectors of table %s were not read", table->name);
    }
}

bool mc_sqlite_read_rest(mc_tables *tables, mc_sqlite *sqlite, GError **error)
{
    warn_of_unread_vectors(tables->reader->store, sqlite);
    return mc_tables_read_rest(tables, error) &&
           mc_sqlite_read_deleted(tables->reader, tables->file, sqlite, NULL, error);
}

bool mc_sqlite_read_all(mc_reader *reader, const mc_file *file, mc_sqlite *sqlite, GError **error)
{
    g_autoptr(mc_tables) tables = mc_sqlite_tables_new(reader, file, sqlite, error);
    return tables && mc_sqlite_read_rest(tables, sqlite, error);
}

bool mc_sqlite_read_unknown(mc_reader *reader, const mc_file *file, mc_sqlite *sqlite,
                            const char *product, GError **error)
{
    g_free(reader->store->read_only);
    reader->store->read_only =
        g_strdup_printf("its schema is of a newer %s than this memcase knows", product);
    mc_store_warn(reader->store, "%s, so it is read as any SQLite database and will not be changed",
                  reader->store->read_only);
    g_autoptr(mc_tables) tables = mc_sqlite_tables_new(reader, file, sqlite, error);
    return tables && mc_tables_read_as_unknown(tables, error) &&
           mc_sqlite_read_deleted(reader, file, sqlite, NULL, error);
}

/* Until its first checkpoint, all of a database is in its WAL. */
static bool lacks_its_wal(mc_sqlite *sqlite)
{
    enum { WRITE_VERSION_AT = 18, WAL = 2 };
    const GPtrArray *tables = mc_sqlite_tables(sqlite, NULL);
    uint8_t version = 0;
    g_autofree char *wal = g_strconcat(sqlite->path, "-wal", NULL);
    return tables && !tables->len &&
           mc_read_at(mc_sqlite_fd(sqlite), &version, 1, WRITE_VERSION_AT) == 1 && version == WAL &&
           !g_file_test(wal, G_FILE_TEST_EXISTS);
}

static bool read_any(mc_reader *reader, const mc_file *file, mc_sqlite *sqlite, GError **error)
{
    return lacks_its_wal(sqlite) ? mc_fail(error, MC_ERROR_CORRUPT,
                                           "it has no tables; was it copied without its -wal?")
                                 : mc_sqlite_read_all(reader, file, sqlite, error);
}

bool mc_sqlite_read_store(mc_reader *reader, GError **error)
{
    return mc_sqlite_read_file(reader, mc_store_first_file(reader->store), read_any, error);
}

mc_database *mc_sqlite_open_database(const mc_store *store G_GNUC_UNUSED, const mc_file *file,
                                     bool to_change, GError **error)
{
    if (!mc_file_is_sqlite(file))
        return NULL;
    mc_sqlite *sqlite = (to_change ? mc_sqlite_edit : mc_sqlite_open)(file->location, error);
    return sqlite ? mc_sqlite_database(sqlite, true, error) : NULL;
}

bool mc_sqlite_apply_edit(mc_sqlite *sqlite, const mc_edit *edit, GError **error)
{
    return mc_sqlite_replace_rows(sqlite, edit->before ? edit->before->native : MC_STR_NONE,
                                  edit->after ? edit->after->native : MC_STR_NONE,
                                  mc_edit_subject(edit)->position, error);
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
