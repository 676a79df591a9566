#include "recover/proof/copy.h"
#include "base/progress.h"
#include "base/rehearsal.h"
#include "format/lmdb_file.h"
#include "os/file.h"

#include <fcntl.h>

typedef struct {
    mc_store_copy *copy;
    const mc_store *store;
    bool ours;
    GHashTable *locations;
} copying;

char *mc_store_copy_locate(const mc_store_copy *copy, const char *location)
{
    return g_strconcat(copy->scratch->path, location, NULL);
}

static uint64_t stamp_of(const char *location)
{
    g_autofree char *real = realpath(location, NULL);
    g_autofree char *wal = g_strconcat(real ?: location, "-wal", NULL);
    struct stat file = {0}, log = {0};
    stat(location, &file);
    stat(wal, &log);
    const int64_t parts[] = {(int64_t)file.st_ino, file.st_size, file.st_ctim.tv_sec,
                             file.st_ctim.tv_nsec, log.st_size,  log.st_mtim.tv_sec,
                             log.st_mtim.tv_nsec};
    return mc_hash((mc_str){(const char *)parts, sizeof parts});
}

bool mc_store_copy_is_current(const mc_store_copy *copy)
{
    uint64_t stamp = 0;
    for (guint i = 0; i < copy->originals->files->len; i++)
        stamp += stamp_of(((const mc_file *)copy->originals->files->pdata[i])->location);
    return stamp == copy->stamp;
}

static bool copy_bytes(const mc_file *file, const char *to, GError **error)
{
    /* While we read an LMDB file, its writers reuse none of the pages that are live. */
    g_autoptr(mc_lmdb) reader =
        mc_lmdb_in_use(file->location) ? mc_lmdb_open(file->location, NULL) : NULL;
    g_auto(mc_fd) from = mc_file_open(file->location, NULL, error);
    return from >= 0 && mc_file_copy(from, to, error);
}

static bool make_folder(const char *folder, GError **error)
{
    return g_mkdir_with_parents(folder, 0700) == 0 ||
           mc_fail_errno(error, "cannot make %s", folder);
}

static bool add_file(const copying *c, mc_file file, bool is_member, GError **error)
{
    bool is_side = g_hash_table_size(c->locations) && mc_file_is_side(&file);
    if ((is_side && !file.is_part && (!c->ours || mc_file_is_lock(&file))) ||
        !g_hash_table_add(c->locations, g_strdup(file.location)))
        return true;
    file.info = (struct stat){0};
    bool exists = stat(file.location, &file.info) == 0;
    if (exists && !S_ISREG(file.info.st_mode))
        return true;
    if (!is_side) {
        mc_store_add_file(c->copy->originals, &file);
        c->copy->stamp += stamp_of(file.location);
    }
    g_autofree char *to = mc_store_copy_locate(c->copy, file.location);
    g_autofree char *folder = g_path_get_dirname(to);
    const mc_file_engine *engine = c->ours ? NULL : mc_store_engine_of(c->store, &file);
    if (exists && !(mc_progress_add(0, error) && make_folder(folder, error) &&
                    (engine ? engine->copy : copy_bytes)(&file, to, error)))
        return false;
    utimensat(AT_FDCWD, to, (struct timespec[]){file.info.st_atim, file.info.st_mtim}, 0);
    file.location = to;
    stat(to, &file.info);
    if (is_member || (exists && c->store->importer->replaces_file))
        mc_store_add_file(c->copy->store, &file);
    return true;
}

/* A file that is to come back, or to be imported again, is no part of its store yet. */
static bool add_named_files(const copying *c, const mc_repair *repair, bool is_folder,
                            GError **error)
{
    g_autofree char *folder = g_canonicalize_filename(is_folder ? "." : "..", c->store->location);
    for (size_t i = 0; c->store->importer->replaces_file && i < repair->count; i++) {
        g_autofree char *name = mc_str_dup(mc_edit_subject(&repair->edits[i])->file);
        g_autofree char *location = g_canonicalize_filename(name ?: "", folder);
        if (!add_file(c, (mc_file){.name = name ?: "", .path = location, .location = location},
                      false, error))
            return false;
    }
    return true;
}

static mc_store *store_like(const mc_store *store, char *location)
{
    mc_store *twin = mc_store_new(store->name, store->path, store->format);
    twin->location = location;
    twin->importer = store->importer;
    twin->role = store->role;
    twin->server = g_strdup(store->server);
    twin->status = store->status;
    twin->has_backlog = store->has_backlog;
    twin->map = store->map ? mc_map_ref(store->map) : NULL;
    return twin;
}

static bool fill(const copying *c, const mc_repair *repair, GError **error)
{
    const mc_store *store = c->store;
    bool is_folder = store->files->len
                         ? strcmp(mc_store_first_file(store)->location, store->location) != 0
                         : g_file_test(store->location, G_FILE_TEST_IS_DIR);
    g_autofree char *folder =
        g_canonicalize_filename(is_folder ? "." : "..", c->copy->store->location);
    if (!make_folder(folder, error))
        return false;
    for (guint i = 0; i < store->files->len; i++) {
        if (!add_file(c, *(const mc_file *)store->files->pdata[i], true, error))
            return false;
    }
    return add_named_files(c, repair, is_folder, error);
}

mc_store_copy *mc_store_copy_new(const mc_store *store, const mc_repair *repair, bool ours,
                                 GError **error)
{
    g_autoptr(mc_store_copy) copy = g_new0(mc_store_copy, 1);
    if (!(copy->scratch = mc_scratch_new(NULL, error)))
        return NULL;
    copy->store = store_like(store, mc_store_copy_locate(copy, store->location));
    copy->originals = store_like(store, g_strdup(store->location));
    g_autoptr(GHashTable) locations = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GError) failure = NULL;
    const char *outer = mc_rehearsal_set(copy->scratch->path);
    bool filled = fill(&(copying){copy, store, ours, locations}, repair, &failure);
    mc_rehearsal_set(outer);
    if (filled)
        return g_steal_pointer(&copy);
    if (failure->code == MC_ERROR_NO_SPACE)
        mc_fail(error, MC_ERROR_NO_SPACE,
                "cannot copy %s to %s: %s; the proof of a repair needs its size there, or in "
                "another TMPDIR",
                store->path, g_get_tmp_dir(), g_strerror(ENOSPC));
    else
        g_propagate_error(error, g_steal_pointer(&failure));
    return NULL;
}

void mc_store_copy_free(mc_store_copy *copy)
{
    if (!copy)
        return;
    g_clear_pointer(&copy->store, mc_store_unref);
    g_clear_pointer(&copy->originals, mc_store_unref);
    mc_scratch_free(copy->scratch);
    g_free(copy);
}
