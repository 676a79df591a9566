/* Opening a database for a repair, and keeping its full-text indexes true. */
#include "base/fault.h"
#include "base/rehearsal.h"
#include "format/sqlite/contentless.h"
#include "format/sqlite/libsql.h"
#include "format/sqlite/state.h"
#include "format/sqlite/vec0.h"

#define PIN "memcase_pin_"

/* SQLite's checksum extension knows its files by this many reserved bytes in each page. */
enum { CHECKSUM_SIZE = 8 };

mc_sqlite *mc_sqlite_connect(const char *path, GError **error)
{
    g_autoptr(mc_sqlite) sqlite = mc_sqlite_new(path);
    /* Absolute, since a name that starts with "file:" may be taken for a URI. */
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    if (!mc_rehearsal_admits(absolute, error) ||
        !mc_sqlite_attach(sqlite, absolute, SQLITE_OPEN_READWRITE, error))
        return NULL;
    sqlite3_exec(sqlite->db,
                 mc_rehearsal_is_on() ? "PRAGMA synchronous=OFF" : "PRAGMA synchronous=FULL", NULL,
                 NULL, NULL);
    int reserved = -1;
    sqlite3_file_control(sqlite->db, "main", SQLITE_FCNTL_RESERVE_BYTES, &reserved);
    if (reserved != CHECKSUM_SIZE)
        return g_steal_pointer(&sqlite);
    mc_fail(error, MC_ERROR_UNSUPPORTED,
            "%s: its pages have checksums (cksumvfs), which a write by memcase would break", path);
    return NULL;
}

static mc_sqlite *connect_for_repair(const char *path, GError **error)
{
    g_autoptr(mc_sqlite) sqlite = mc_sqlite_connect(path, error);
    if (!sqlite)
        return NULL;
    /* This leaves TEMP triggers on, which are ours. */
    sqlite3_db_config(sqlite->db, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
    return mc_sqlite_exec(sqlite, error,
                          "PRAGMA secure_delete=ON; PRAGMA foreign_keys=OFF;"
                          "PRAGMA cell_size_check=ON")
               ? g_steal_pointer(&sqlite)
               : NULL;
}

static bool has_columns_of(mc_sqlite *sqlite, const char *table, const mc_sqlite_table *index)
{
    for (guint i = 0; i < index->columns->len; i++) {
        if (!mc_sqlite_has_column(sqlite, table, index->columns->pdata[i]))
            return false;
    }
    return index->columns->len;
}

/* The table whose columns `index` follows: the declared one or, for an index that stores no
 * content, the one that gives its words. NULL where there is none, or it can have no trigger, as
 * a view cannot. */
static const mc_sqlite_table *indexed_table(mc_sqlite *sqlite, const mc_sqlite_table *index)
{
    if (!index->fts_content)
        return NULL;
    if (mc_fts_is_contentless(index))
        return mc_contentless_source(sqlite, index);
    const char *name = index->fts_content;
    const mc_sqlite_table *table = mc_sqlite_table_named(sqlite, mc_str_of(name), NULL);
    return has_columns_of(sqlite, name, index) && !table->is_virtual ? table : NULL;
}

static char *removal_sql(mc_sqlite *sqlite, const mc_sqlite_table *index, const char *columns)
{
    const char *name = index->name, *rowid = index->fts_rowid;
    if (strcmp(index->module, "fts5") != 0)
        return sqlite3_mprintf("DELETE FROM \"%w\" WHERE docid = old.rowid", name);
    g_autoptr(GString) values = g_string_new(NULL);
    mc_sqlite_append_names(values, index->columns, "old.\"%w\"", ",");
    /* Taking out what was never put in would corrupt the index. */
    g_autofree char *sizes = g_strconcat(name, "_docsize", NULL);
    char *present = mc_sqlite_has_table(sqlite, sizes)
                        ? sqlite3_mprintf("FROM \"%w\" WHERE id = old.\"%w\"", sizes, rowid)
                        : NULL;
    return sqlite3_mprintf("INSERT INTO \"%w\"(\"%w\",rowid,%s) SELECT 'delete',old.\"%w\",%s %z",
                           name, name, columns, rowid, values->str, present);
}

static bool keep_in_step(mc_sqlite *sqlite, const mc_sqlite_table *index, const char *table,
                         GError **error)
{
    g_autoptr(GString) columns = g_string_new(NULL), values = g_string_new(NULL);
    mc_sqlite_append_names(columns, index->columns, "\"%w\"", ",");
    mc_sqlite_append_names(values, index->columns, "new.\"%w\"", ",");
    char *removal = removal_sql(sqlite, index, columns->str);
    g_autofree char *sizes = g_strconcat(index->name, "_docsize", NULL);
    /* Nothing could take out the words of a row that was put in twice. */
    char *absent =
        mc_fts_is_contentless(index) && mc_sqlite_has_table(sqlite, sizes)
            ? sqlite3_mprintf("WHERE NOT EXISTS (SELECT 1 FROM \"%w\" WHERE id = new.rowid)", sizes)
            : NULL;
    char *addition =
        sqlite3_mprintf("INSERT INTO \"%w\"(rowid,%s) SELECT new.\"%w\",%s %z", index->name,
                        columns->str, index->fts_rowid, values->str, absent);
    static const char *const moments[] = {"BEFORE DELETE", "BEFORE UPDATE", "AFTER UPDATE",
                                          "AFTER INSERT"};
    bool ok = true;
    for (size_t i = 0; ok && i < G_N_ELEMENTS(moments); i++)
        ok = mc_sqlite_exec(sqlite, error,
                            "CREATE TEMP TRIGGER \"%s %w\" %s ON main.\"%w\" BEGIN %s; END",
                            moments[i], index->name, moments[i], table, i < 2 ? removal : addition);
    sqlite3_free(removal);
    sqlite3_free(addition);
    return ok;
}

mc_sqlite *mc_sqlite_edit(const char *path, GError **error)
{
    g_autoptr(mc_sqlite) sqlite = connect_for_repair(path, error);
    if (!sqlite || !mc_sqlite_exec(sqlite, error, "BEGIN IMMEDIATE"))
        return NULL;
    const GPtrArray *tables = mc_sqlite_tables(sqlite, error);
    if (!tables)
        return NULL;
    for (guint i = 0; i < tables->len; i++) {
        const mc_sqlite_table *indexed = indexed_table(sqlite, tables->pdata[i]);
        if (indexed && !keep_in_step(sqlite, tables->pdata[i], indexed->name, error))
            return NULL;
    }
    return g_steal_pointer(&sqlite);
}

static bool command(mc_sqlite *sqlite, const mc_sqlite_table *index, const char *word,
                    GError **error)
{
    return mc_sqlite_exec(sqlite, error, "INSERT INTO \"%w\"(\"%w\") VALUES(%Q)", index->name,
                          index->name, word);
}

bool mc_sqlite_commit(mc_sqlite *sqlite, GError **error)
{
    const GPtrArray *tables = mc_sqlite_tables(sqlite, error);
    for (guint i = 0; tables && i < tables->len; i++) {
        const mc_sqlite_table *index = tables->pdata[i];
        bool over_view = index->fts_content && *index->fts_content && index->columns->len &&
                         !indexed_table(sqlite, index);
        if (over_view && !command(sqlite, index, "rebuild", error))
            return false;
    }
    return tables && mc_fault_point("commit to a database", error) &&
           mc_sqlite_exec(sqlite, error, "COMMIT");
}

static bool rebuild(mc_sqlite *sqlite, const mc_sqlite_table *index, GError **error)
{
    if (!index->columns->len)
        return mc_fail(error, MC_ERROR_UNSUPPORTED,
                       "%s: cannot rebuild the index %s, as its tokenizer is not part of SQLite",
                       sqlite->path, index->name);
    if (!index->fts_content || *index->fts_content)
        return command(sqlite, index, "rebuild", error);
    const mc_sqlite_table *table = indexed_table(sqlite, index);
    /* Without a trigger, the rows that its table lacks may be of texts that lie elsewhere. */
    if (!table || !mc_contentless_is_fed_by(sqlite, index, table))
        return command(sqlite, index, "optimize", error);
    g_autoptr(GString) columns = g_string_new("rowid");
    mc_sqlite_append_names(columns, index->columns, ",\"%w\"", "");
    return command(sqlite, index, "delete-all", error) &&
           mc_sqlite_exec(sqlite, error, "INSERT INTO \"%w\"(%s) SELECT %s FROM \"%w\"",
                          index->name, columns->str, columns->str, table->name);
}

static bool clear_slots(mc_sqlite *sqlite, const char *name, GError **error)
{
    mc_vec0 *table = mc_vec0_of(sqlite, name);
    int status = table ? mc_vec0_scrub(table) : SQLITE_CORRUPT;
    return status == SQLITE_OK ||
           mc_fail(error, status == SQLITE_CORRUPT ? MC_ERROR_CORRUPT : MC_ERROR_IO,
                   "%s: cannot clear the free slots of %s: %s", sqlite->path, name,
                   sqlite3_errstr(status));
}

static bool rebuild_indexes(mc_sqlite *sqlite, const GPtrArray *tables, GError **error)
{
    if (!mc_sqlite_exec(sqlite, error, "BEGIN IMMEDIATE"))
        return false;
    for (guint i = 0; i < tables->len; i++) {
        const mc_sqlite_table *index = tables->pdata[i];
        if (index->is_fts && !rebuild(sqlite, index, error))
            return false;
        if (index->is_vec0 && !clear_slots(sqlite, index->name, error))
            return false;
    }
    return mc_fault_point("rebuild full-text indexes", error) &&
           mc_sqlite_exec(sqlite, error, "COMMIT");
}

/* ANALYZE quotes whole index entries in these, in builds of SQLite that have them. */
static bool forget_samples(mc_sqlite *sqlite, GError **error)
{
    for (int n = 2; n <= 4; n++) {
        if (mc_sqlite_integer(sqlite, 0, "SELECT 1 FROM sqlite_stat%d", n) &&
            !mc_sqlite_exec(sqlite, error, "DELETE FROM sqlite_stat%d", n))
            return false;
    }
    return true;
}

/* VACUUM numbers the rows afresh in a table that has neither an integer key nor any index, and
 * whatever refers to them by rowid would then mean other rows. An empty index prevents that. */
static bool pin_rowids(mc_sqlite *sqlite, const GPtrArray *tables, GError **error)
{
    for (guint i = 0; i < tables->len; i++) {
        const mc_sqlite_table *table = tables->pdata[i];
        bool loose =
            !table->is_virtual && !table->key_is_rowid &&
            !g_str_has_prefix(table->name, "sqlite_") &&
            !mc_sqlite_integer(sqlite, 0, "SELECT 1 FROM pragma_index_list(%Q)", table->name);
        if (loose &&
            !mc_sqlite_exec(sqlite, error, "CREATE INDEX \"" PIN "%w\" ON \"%w\"(0) WHERE 0",
                            table->name, table->name))
            return false;
    }
    return true;
}

static bool unpin_rowids(mc_sqlite *sqlite, const GPtrArray *tables, GError **error)
{
    for (guint i = 0; i < tables->len; i++) {
        if (!mc_sqlite_exec(sqlite, error, "DROP INDEX IF EXISTS \"" PIN "%w\"",
                            ((const mc_sqlite_table *)tables->pdata[i])->name))
            return false;
    }
    return true;
}

bool mc_sqlite_scrub(const char *path, GError **error)
{
    g_autoptr(mc_sqlite) sqlite = connect_for_repair(path, error);
    if (!sqlite || !mc_libsql_drop_indexes(sqlite, NULL, error))
        return false;
    const GPtrArray *tables = mc_sqlite_tables(sqlite, error);
    if (!tables || !rebuild_indexes(sqlite, tables, error) || !forget_samples(sqlite, error))
        return false;
    bool vacuumed = pin_rowids(sqlite, tables, error) &&
                    mc_fault_point("vacuum a database", error) &&
                    mc_sqlite_exec(sqlite, error, "VACUUM");
    if (!unpin_rowids(sqlite, tables, vacuumed ? error : NULL) || !vacuumed)
        return false;
    return mc_sqlite_integer(sqlite, 1, "PRAGMA wal_checkpoint(TRUNCATE)") == 0 ||
           mc_fail(error, MC_ERROR_LOCKED,
                   "%s: another program is in a transaction, so old pages are still in the file",
                   path);
}
