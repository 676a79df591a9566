/* Tables are guarded by triggers, which stop every client whatever its rights. */
#include "importers/kit/sqlite_files.h"
#include "base/fault.h"
#include "format/sqlite/contentless.h"
#include "format/sqlite/fts_terms.h"
#include "format/sqlite/libsql.h"
#include "format/sqlite/sqlite.h"
#include "importers/kit/payload.h"
#include "importers/kit/sqlite_store.h"
#include "os/file.h"
#include "store/table/mirror.h"

/* Only a trigger that ignores a write can count it: one that refuses it rolls the count back. */
#define COUNTER MC_FREEZE_TRIGGER "blocked"
#define OURS "name GLOB '" MC_FREEZE_TRIGGER "*'"

static const char *const verbs[] = {"INSERT", "UPDATE", "DELETE"};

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

bool mc_sqlite_guard_tables(mc_guards *guards, const mc_file *file, const char *except,
                            mc_raise raise, GError **error)
{
    g_autoptr(mc_sqlite) sqlite = mc_sqlite_open(file->location, error);
    const GPtrArray *tables = sqlite ? mc_sqlite_tables(sqlite, error) : NULL;
    for (guint i = 0; tables && i < tables->len; i++) {
        const mc_sqlite_table *table = tables->pdata[i];
        /* A virtual table can have no trigger, but the one that holds its text can. sqlite-vec has
         * changed its blobs by then, which only a rollback takes back. */
        g_autofree char *rowids = table->is_vec0 ? g_strconcat(table->name, "_rowids", NULL) : NULL;
        if (rowids || table->texts_of)
            mc_guard_table(guards, file, rowids ?: table->name, MC_WRITE_ANY, MC_RAISE_ROLLBACK);
        else if (!table->is_virtual &&
                 (!table->is_shadow || g_str_has_suffix(table->name, "_content")) &&
                 !mc_is_one_of(mc_str_of(table->name), except))
            mc_guard_table(guards, file, table->name, MC_WRITE_ANY, raise);
        if (table->is_vec0)
            mc_guard_caveat(guards, "sqlite-vec can still update the vectors, numbers and texts of "
                                    "up to 12 bytes in the rows that it has");
    }
    return tables;
}

bool mc_sqlite_guard(const mc_store *store, mc_guards *guards, GError **error)
{
    for (guint i = 0; i < store->files->len; i++) {
        const mc_file *file = store->files->pdata[i];
        if (mc_file_is_sqlite(file) &&
            !mc_sqlite_guard_tables(guards, file, "", MC_RAISE_ABORT, error))
            return false;
    }
    return true;
}

static bool add_trigger(mc_sqlite *sqlite, const mc_table_guard *guard, const char *verb,
                        GError **error)
{
    static const char *const bodies[] = {
        [MC_RAISE_ABORT] = "SELECT RAISE(ABORT, 'frozen by memcase')",
        [MC_RAISE_ROLLBACK] = "SELECT RAISE(ROLLBACK, 'frozen by memcase')",
        [MC_RAISE_IGNORE] = "UPDATE " COUNTER " SET writes = writes + 1; SELECT RAISE(IGNORE)",
    };
    return (guard->raise != MC_RAISE_IGNORE ||
            mc_sqlite_exec(sqlite, error,
                           "CREATE TABLE IF NOT EXISTS " COUNTER " AS SELECT 0 AS writes")) &&
           mc_sqlite_exec(sqlite, error,
                          "CREATE TRIGGER IF NOT EXISTS \"" MC_FREEZE_TRIGGER
                          "%s_%w\" BEFORE %s ON main.\"%w\" BEGIN %s; END",
                          verb, guard->table, verb, guard->table, bodies[guard->raise]);
}

typedef bool (*table_step)(mc_sqlite *sqlite, const mc_table_guard *guard, GError **error);

/* Runs `step` on each guarded table, in one transaction for each file. */
static bool each_table(const mc_guards *guards, table_step step, const char *ending, GError **error)
{
    g_autoptr(GHashTable) done = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < guards->tables->len; i++) {
        const mc_file *file = ((const mc_table_guard *)guards->tables->pdata[i])->file;
        if (!file || !g_hash_table_add(done, (void *)file))
            continue;
        g_autoptr(mc_sqlite) sqlite = mc_sqlite_connect(file->location, error);
        if (!sqlite || !mc_sqlite_exec(sqlite, error, "BEGIN IMMEDIATE"))
            return false;
        for (guint j = i; j < guards->tables->len; j++) {
            const mc_table_guard *guard = guards->tables->pdata[j];
            if (guard->file == file && mc_sqlite_has_table(sqlite, guard->table) &&
                !step(sqlite, guard, error))
                return false;
        }
        if (!mc_fault_point("freeze a database", error) ||
            !mc_sqlite_exec(sqlite, error, "%s", ending))
            return false;
    }
    return true;
}

static bool guard_table(mc_sqlite *sqlite, const mc_table_guard *guard, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(verbs); i++) {
        if (guard->writes & 1u << i && !add_trigger(sqlite, guard, verbs[i], error))
            return false;
    }
    return true;
}

static bool drop_triggers(mc_sqlite *sqlite, const char *which, GError **error)
{
    g_autoptr(sqlite3_stmt) rows = mc_sqlite_prepare(
        sqlite, error, "SELECT name FROM sqlite_schema WHERE type = 'trigger' AND %s", which);
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    while (rows && sqlite3_step(rows) == SQLITE_ROW)
        g_ptr_array_add(names, mc_str_dup(mc_sqlite_str(rows, 0)));
    for (guint i = 0; i < names->len; i++) {
        if (!mc_sqlite_exec(sqlite, error, "DROP TRIGGER \"%w\"", names->pdata[i]))
            return false;
    }
    return rows;
}

/* The store's own triggers are dropped for the trial, so that none of its code runs. */
static bool try_write(mc_sqlite *sqlite, const mc_table_guard *guard, GError **error)
{
    if (!(guard->writes & MC_WRITE_INSERT))
        return true;
    if (!drop_triggers(sqlite, "NOT " OURS, error))
        return false;
    g_autoptr(GError) refusal = NULL;
    bool ran = mc_sqlite_exec(sqlite, &refusal, "INSERT INTO \"%w\" DEFAULT VALUES", guard->table);
    bool held = ran ? sqlite3_changes(sqlite->db) == 0
                    : sqlite3_extended_errcode(sqlite->db) == SQLITE_CONSTRAINT_TRIGGER;
    if (!held)
        return mc_fail(
            error, MC_ERROR_FAILED, "%s: a test write to %s %s%s", sqlite->path, guard->table,
            ran ? "went through" : "failed for another reason: ", ran ? "" : refusal->message);
    return !sqlite3_get_autocommit(sqlite->db) || mc_sqlite_exec(sqlite, error, "BEGIN IMMEDIATE");
}

static bool freeze(const mc_guards *guards, GError **error)
{
    return each_table(guards, guard_table, "COMMIT", error) &&
           each_table(guards, try_write, "ROLLBACK", error);
}

static bool file_is_frozen(const mc_file *file, int64_t *blocked)
{
    g_autoptr(mc_sqlite) sqlite =
        mc_file_is_sqlite(file) ? mc_sqlite_open(file->location, NULL) : NULL;
    int64_t count = sqlite ? mc_sqlite_integer(sqlite, -1, "SELECT writes FROM " COUNTER) : -1;
    if (blocked && count >= 0)
        *blocked = MAX(*blocked, 0) + count;
    return sqlite && mc_sqlite_integer(sqlite, 0, "SELECT 1 FROM sqlite_schema WHERE " OURS);
}

static bool is_frozen(const mc_store *store, int64_t *blocked)
{
    bool frozen = false;
    for (guint i = 0; i < store->files->len; i++)
        frozen |= file_is_frozen(store->files->pdata[i], blocked);
    return frozen;
}

static bool thaw_file(const mc_file *file, GError **error)
{
    g_autoptr(mc_sqlite) sqlite = mc_sqlite_connect(file->location, error);
    return sqlite && mc_sqlite_exec(sqlite, error, "BEGIN IMMEDIATE") &&
           drop_triggers(sqlite, OURS, error) && mc_fault_point("thaw a database", error) &&
           mc_sqlite_exec(sqlite, error, "DROP TABLE IF EXISTS " COUNTER "; COMMIT");
}

static bool thaw(const mc_store *store, GError **error)
{
    for (guint i = 0; i < store->files->len; i++) {
        const mc_file *file = store->files->pdata[i];
        if (file_is_frozen(file, NULL) && !thaw_file(file, error))
            return false;
    }
    return true;
}

static bool has_pages_beside(const char *location, const char *suffix)
{
    g_autofree char *real = realpath(location, NULL);
    g_autofree char *side = g_strconcat(real ?: location, suffix, NULL);
    struct stat info;
    return stat(side, &info) == 0 && info.st_size;
}

/* Within a read, the file is one state unless some of its pages lie beside it. */
static bool copy(const mc_file *file, const char *to, GError **error)
{
    g_autoptr(mc_sqlite) source = mc_sqlite_open(file->location, error);
    if (source && !has_pages_beside(file->location, "-wal") &&
        !has_pages_beside(file->location, "-journal"))
        return mc_file_copy(mc_sqlite_fd(source), to, error) && mc_sqlite_finish(source, error);
    g_autoptr(mc_sqlite) copy =
        source && mc_file_replace(to, MC_STR(""), error) ? mc_sqlite_connect(to, error) : NULL;
    if (!copy)
        return false;
    sqlite3_backup *backup = sqlite3_backup_init(copy->db, "main", source->db, "main");
    if (backup)
        sqlite3_backup_step(backup, -1);
    return ((backup && sqlite3_backup_finish(backup) == SQLITE_OK) ||
            mc_sqlite_fail(copy, error)) &&
           mc_sqlite_finish(source, error);
}

static uint64_t stale_terms(const mc_file *file, GPtrArray *terms, guint most)
{
    g_autoptr(mc_sqlite) sqlite = mc_sqlite_open(file->location, NULL);
    return sqlite ? mc_fts_stale_terms(sqlite, terms, most) : 0;
}

static void note_costs(const mc_file *file, GPtrArray *notes)
{
    g_autoptr(mc_sqlite) sqlite = mc_sqlite_open(file->location, NULL);
    if (!sqlite)
        return;
    mc_libsql_note_indexes(sqlite, notes);
    mc_contentless_note(sqlite, notes);
    g_autoptr(mc_database) database = mc_sqlite_database(sqlite, false, NULL);
    if (database)
        mc_mirror_note_doubts(database, notes);
}

const mc_file_engine mc_sqlite_files = {
    .holds = mc_file_is_sqlite,
    .copy = copy,
    .stale_terms = stale_terms,
    .freeze = freeze,
    .thaw = thaw,
    .is_frozen = is_frozen,
    .note_costs = note_costs,
};
