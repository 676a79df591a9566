/* Opening a database as evidence. No one mode of SQLite both sees the rows in a WAL and leaves all
 * files alone, so the mode is chosen by which files exist. */
#include "base/limits.h"
#include "base/progress.h"
#include "format/sqlite/state.h"
#include "format/sqlite/vec0.h"
#include "os/file.h"
#include "os/lock.h"

#include <unistd.h>

enum { HEADER_SIZE = 100, STEPS_BETWEEN_CHECKS = 100000 };

/* The bytes that SQLite's readers lock. */
static const mc_lock_range SHARED_BYTES = {.start = 0x40000002, .len = 510};

mc_sqlite *mc_sqlite_new(const char *path)
{
    mc_sqlite *sqlite = g_new0(mc_sqlite, 1);
    sqlite->path = g_strdup(path);
    sqlite->state = g_new0(struct mc_sqlite_state, 1);
    sqlite->state->fd = -1;
    return sqlite;
}

void mc_sqlite_close(mc_sqlite *sqlite)
{
    if (!sqlite)
        return;
    struct mc_sqlite_state *state = sqlite->state;
    g_clear_pointer(&state->statements, g_hash_table_unref);
    g_clear_pointer(&state->tables, g_ptr_array_unref);
    g_clear_pointer(&state->table_names, g_hash_table_unref);
    sqlite3_close_v2(sqlite->db);
    if (state->fd >= 0)
        close(state->fd);
    g_clear_pointer(&state->scratch, mc_scratch_free);
    g_free(state->shortfall);
    g_free(state);
    g_free(sqlite->path);
    g_free(sqlite);
}

int mc_sqlite_fd(const mc_sqlite *sqlite)
{
    return sqlite->state->fd;
}

static int is_cancelled(void *unused G_GNUC_UNUSED)
{
    return mc_progress_cancelled();
}

bool mc_sqlite_attach(mc_sqlite *sqlite, const char *name, int flags, GError **error)
{
    sqlite3_close_v2(g_steal_pointer(&sqlite->db));
    if (sqlite3_open_v2(name, &sqlite->db, flags | SQLITE_OPEN_NOMUTEX, NULL) != SQLITE_OK)
        return mc_sqlite_fail(sqlite, error);
    /* TRUSTED_SCHEMA stays on. Off, SQLite 3.40 calls any schema malformed that has an index on
     * json_extract(); and we add no function that a schema could misuse. */
    sqlite3_db_config(sqlite->db, SQLITE_DBCONFIG_DQS_DML, 0, NULL);
    mc_sqlite_add_functions(sqlite->db);
    mc_vec0_add_module(sqlite);
    sqlite3_busy_timeout(sqlite->db, MC_LOCK_WAIT_MS);
    sqlite3_progress_handler(sqlite->db, STEPS_BETWEEN_CHECKS, is_cancelled, NULL);
    return true;
}

/* While this is held, a client that closes can neither checkpoint nor remove its WAL. */
static bool share(const mc_sqlite *sqlite, GError **error)
{
    for (int waited = 0; !mc_lock_share(sqlite->state->fd, SHARED_BYTES); waited += 2) {
        if (waited >= MC_LOCK_WAIT_MS)
            return mc_fail(error, MC_ERROR_LOCKED, "%s: locked by another program", sqlite->path);
        g_usleep(2000);
    }
    return true;
}

static bool stat_beside(const char *path, const char *suffix, struct stat *info)
{
    g_autofree char *real = realpath(path, NULL);
    g_autofree char *side = g_strconcat(real ? real : path, suffix, NULL);
    *info = (struct stat){0};
    return stat(side, info) == 0;
}

static bool begin_reading(mc_sqlite *sqlite, const char *path, const char *mode, GError **error)
{
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    g_autofree char *escaped = g_uri_escape_string(absolute, "/", FALSE);
    g_autofree char *uri = g_strdup_printf("file:%s?%s", escaped, mode);
    int access = sqlite->state->scratch ? SQLITE_OPEN_READWRITE : SQLITE_OPEN_READONLY;
    if (!mc_sqlite_attach(sqlite, uri, access | SQLITE_OPEN_URI, error))
        return false;
    sqlite3 *db = sqlite->db;
    sqlite3_db_config(db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    sqlite3_db_config(db, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
    sqlite3_db_config(db, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
    /* Only with a "writable" schema will SQLite read what is left of a file that is cut short. */
    sqlite3_db_config(
        db, sqlite->state->shortfall ? SQLITE_DBCONFIG_WRITABLE_SCHEMA : SQLITE_DBCONFIG_DEFENSIVE,
        1, NULL);
    sqlite3_limit(db, SQLITE_LIMIT_LENGTH, (int)MC_MAX_RECORD_SIZE);
    return mc_sqlite_exec(sqlite, error,
                          "%s PRAGMA cell_size_check=ON; PRAGMA mmap_size=0; BEGIN;"
                          "SELECT count(*) FROM sqlite_schema",
                          strstr(mode, "unix-none") ? "PRAGMA locking_mode=EXCLUSIVE;" : "");
}

/* A crashed writer's journal has to be rolled back, which is done in a copy. */
static bool read_rolled_back(mc_sqlite *sqlite, GError **error)
{
    struct mc_sqlite_state *state = sqlite->state;
    g_autofree char *journal =
        g_strdup(sqlite3_filename_journal(sqlite3_db_filename(sqlite->db, "main")));
    sqlite3_close_v2(g_steal_pointer(&sqlite->db));
    g_clear_pointer(&state->shortfall, g_free);
    if (!share(sqlite, error) || !(state->scratch = mc_scratch_new(NULL, error)))
        return false;
    g_autofree char *copy = g_build_filename(state->scratch->path, "copy", NULL);
    g_autofree char *copied_journal = g_strconcat(copy, "-journal", NULL);
    g_auto(mc_fd) fd = mc_file_open(journal, NULL, error);
    return fd >= 0 && mc_file_copy(state->fd, copy, error) &&
           mc_file_copy(fd, copied_journal, error) && begin_reading(sqlite, copy, "mode=rw", error);
}

static bool read_journalled(mc_sqlite *sqlite, GError **error)
{
    /* A writer that is waiting for our lock would keep SQLite from taking its own. */
    mc_lock_release(sqlite->state->fd, SHARED_BYTES);
    g_autoptr(GError) failure = NULL;
    if (begin_reading(sqlite, sqlite->path, "mode=ro", &failure))
        return share(sqlite, error);
    if (sqlite3_extended_errcode(sqlite->db) == SQLITE_READONLY_ROLLBACK)
        return read_rolled_back(sqlite, error);
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

static char *shortfall_of(const uint8_t header[HEADER_SIZE], off_t size)
{
    uint64_t page_size = header[17] == 1 ? 65536u : (unsigned)header[16] << 8;
    uint64_t pages = 0;
    for (int i = 28; i < 32; i++)
        pages = pages << 8 | header[i];
    bool count_is_valid = memcmp(header + 24, header + 92, 4) == 0;
    if (!count_is_valid || pages * page_size <= (uint64_t)size)
        return NULL;
    return g_strdup_printf("truncated to %jd of its %ju bytes", (intmax_t)size,
                           (uintmax_t)(pages * page_size));
}

static bool open_evidence(mc_sqlite *sqlite, GError **error)
{
    struct mc_sqlite_state *state = sqlite->state;
    const char *path = sqlite->path;
    if ((state->fd = mc_file_open(path, NULL, error)) < 0 || !share(sqlite, error))
        return false;
    uint8_t header[HEADER_SIZE];
    if (fstat(state->fd, &state->file) < 0 ||
        mc_read_at(state->fd, header, HEADER_SIZE, 0) != HEADER_SIZE)
        return mc_fail(error, MC_ERROR_CORRUPT, "%s: damaged: truncated within its header", path);

    struct stat shm;
    bool has_wal = stat_beside(path, "-wal", &state->wal);
    if (has_wal && stat_beside(path, "-shm", &shm))
        return begin_reading(sqlite, path, "mode=ro&readonly_shm=1", error);
    state->lock_free = has_wal || header[18] == 2;
    if (state->wal.st_size > 0)
        return begin_reading(sqlite, path, "mode=ro&vfs=unix-none", error);
    state->shortfall = shortfall_of(header, state->file.st_size);
    return state->lock_free ? begin_reading(sqlite, path, "immutable=1", error)
                            : read_journalled(sqlite, error);
}

mc_sqlite *mc_sqlite_open(const char *path, GError **error)
{
    g_autoptr(mc_sqlite) sqlite = mc_sqlite_new(path);
    return open_evidence(sqlite, error) ? g_steal_pointer(&sqlite) : NULL;
}

bool mc_sqlite_finish(mc_sqlite *sqlite, GError **error)
{
    const struct mc_sqlite_state *state = sqlite->state;
    if (state->shortfall)
        return mc_fail(error, MC_ERROR_CORRUPT, "%s: damaged: %s", sqlite->path, state->shortfall);
    if (!state->lock_free)
        return true;
    /* A WAL that has appeared since holds later writes, and does not touch what we read. */
    struct stat file, wal;
    stat_beside(sqlite->path, "-wal", &wal);
    if (fstat(state->fd, &file) == 0 && mc_file_unchanged(&state->file, &file) &&
        (!state->wal.st_size || mc_file_unchanged(&state->wal, &wal)))
        return true;
    return mc_fail(error, MC_ERROR_CONFLICT, "%s: a writer came while it was read; try again",
                   sqlite->path);
}
