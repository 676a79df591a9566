/* Opens the index, makes it anew if it is not this archive's, and adds the snapshots it lacks. */
#include "archive/archive_private.h"
#include "archive/ledger/record_line.h"
#include "archive/snapshot/index_private.h"
#include "archive/snapshot/snapshot_private.h"
#include "base/progress.h"
#include "format/lmdb_file.h"
#include "os/file.h"
#include "os/owner.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <unistd.h>

enum { LAYOUT = 2 };

static bool read_chunk(mc_index *index, unsigned number, mc_store *store, const mc_chunk_id *id,
                       GError **error)
{
    g_auto(mc_chunk) chunk = {0};
    g_autoptr(mc_arena) arena = mc_arena_new();
    if (!mc_chunk_load(&chunk, index->archive->repo, id, error))
        return false;

    mc_chunk_summary summary = {.digest = mc_chunk_digest(&chunk)};
    for (const mc_line *line = chunk.lines; line < chunk.lines + chunk.count; line++) {
        mc_stamp *stamp = &summary.stamps[line->number % MC_CHUNK_LINES];
        mc_record record;
        *stamp = MC_STAMP_ERASED;
        if (line->erased)
            continue;
        mc_arena_reset(arena);
        if (!mc_record_line_get(line, store, MC_WANT_VECTOR | MC_WANT_NATIVE, arena, &record,
                                error))
            return false;
        mc_identity identity = mc_record_identity(&record);
        *stamp = mc_index_stamp(index, &record);
        mc_index_note_record(index, number, line->number, &record, &identity);
    }
    mc_index_note_chunk(index, number, id, &summary);
    mc_index_thin_notes(index, number);
    return mc_progress_add(chunk.count, error);
}

static bool read_store(mc_index *index, const mc_coverage *coverage, GHashTable *seen,
                       GError **error)
{
    git_oid sheet;
    mc_chunk_summary known;
    if (!mc_snapshot_sheet(index->archive, coverage, &sheet, error))
        return false;
    g_autoptr(mc_store) store = mc_store_new(coverage->name, "", "");
    g_autoptr(GArray) chunks = mc_sheet_unseen_chunks(index->archive->repo, &sheet, seen, error);
    for (guint i = 0; chunks && i < chunks->len; i++) {
        const mc_chunk_id *id = &g_array_index(chunks, mc_chunk_id, i);
        if (!mc_index_find_chunk(index, coverage->number, id, &known) &&
            !read_chunk(index, coverage->number, store, id, error))
            return false;
    }
    return chunks != NULL;
}

static bool catch_up(mc_index *index, GError **error)
{
    g_autoptr(GHashTable) seen = mc_sheet_seen_new();
    const mc_snapshot *last = NULL, *snapshot;
    for (unsigned number = index->state.snapshots + 1;
         (snapshot = mc_snapshot_numbered(index->archive, number)); number++) {
        const GPtrArray *stores = mc_snapshot_stores(index->archive, last = snapshot, error);
        if (!stores)
            return false;
        mc_progress_step(0, "indexing snapshot %u", number);
        for (guint i = 0; i < stores->len; i++)
            if (mc_coverage_holds(stores->pdata[i]) &&
                !read_store(index, stores->pdata[i], seen, error))
                return false;
    }
    return !last || mc_index_save(index, last, error);
}

static uint32_t count_erasures(const mc_archive *archive)
{
    uint32_t count = 0;
    for (guint i = 0; i < archive->entries->len; i++)
        count += strcmp(((const mc_entry *)archive->entries->pdata[i])->action, "erase") == 0;
    return count;
}

/* A reader may find it ahead of its own view of the archive, and then has all that it needs. */
static bool is_ours(mc_index *index)
{
    const mc_snapshot *last = mc_snapshot_numbered(index->archive, index->state.snapshots);
    return index->state.layout == LAYOUT &&
           index->state.erasures == count_erasures(index->archive) &&
           (last ? mc_digest_equal(&last->entry->hash, &index->state.entry)
                 : index->archive->lock < 0 && mc_archive_has_moved_on(index->archive));
}

/* LMDB would read past the end of a file that was cut short. */
static int check_size(mc_index *index)
{
    struct stat file;
    int fd;
    if (mdb_env_get_fd(index->env, &fd) != 0 || fstat(fd, &file) < 0)
        return MDB_INVALID;
    return mc_index_used_size(index) <= (size_t)file.st_size ? 0 : MDB_CORRUPTED;
}

static void close_env(mc_index *index)
{
    mc_index_end_txn(index);
    g_clear_pointer(&index->env, mdb_env_close);
    g_hash_table_remove_all(index->notes);
}

static bool open_in(mc_index *index, const char *parent, bool afresh, GError **error)
{
    g_auto(mc_owner_rights) rights = mc_owner_rights_for(parent);
    close_env(index);
    g_free(index->folder);
    index->folder = g_build_filename(parent, "index", NULL);
    if (afresh && !mc_file_remove(index->folder, error))
        return false;
    g_mkdir(index->folder, 0700);
    g_autofree char *lock = g_build_filename(index->folder, "lock.mdb", NULL);
    int rc = mc_file_reserve(lock, O_CREAT, MC_LMDB_LOCK_SIZE) ?: mdb_env_create(&index->env)
                 ?: mdb_env_open(index->env, index->folder, MDB_NOTLS, 0600)
                 ?: check_size(index) ?: mdb_reader_check(index->env, NULL)
                 ?: mc_index_begin_txn(index, MDB_RDONLY);
    if (rc != 0)
        return mc_index_fail(index, rc, error);

    if (!mc_index_get(index, MC_INDEX_VALUE("m"), &index->state, sizeof index->state)) {
        index->state =
            (mc_index_state){.layout = LAYOUT, .erasures = count_erasures(index->archive)};
        mc_random_fill(index->state.secret, sizeof index->state.secret);
    } else if (!is_ours(index)) {
        return mc_index_fail(index, MDB_VERSION_MISMATCH, error);
    }
    return catch_up(index, error);
}

mc_index *mc_index_open(mc_archive *archive, GError **error)
{
    g_autoptr(mc_index) index = g_new0(mc_index, 1);
    index->archive = archive;
    index->notes = mc_index_notes_new();
    index->content = g_string_new(NULL);

    bool own = !archive->clone && access(archive->path, W_OK) == 0;
    if (!own && !(index->scratch = mc_scratch_new(NULL, error)))
        return NULL;
    const char *parent = own ? archive->path : index->scratch->path;
    if (!(own && open_in(index, parent, false, NULL)) && !open_in(index, parent, true, error))
        return NULL;
    return g_steal_pointer(&index);
}

void mc_index_free(mc_index *index)
{
    if (!index)
        return;
    close_env(index);
    g_hash_table_unref(index->notes);
    g_string_free(index->content, TRUE);
    g_clear_pointer(&index->scratch, mc_scratch_free);
    g_free(index->folder);
    g_free(index);
}
