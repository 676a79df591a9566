#include "recover/proof/proof.h"
#include "base/progress.h"
#include "format/sqlite/sqlite.h"
#include "os/file.h"
#include "recover/proof/account.h"
#include "recover/proof/copy.h"
#include "store/whole_file.h"

/* A write within the tick of the one before it leaves a file's times as they were. */
static bool may_have_changed(const mc_file *file, time_t began)
{
    struct stat now = {0};
    if (stat(file->location, &now) < 0)
        return file->info.st_ino;
    return !mc_file_unchanged(&file->info, &now) || now.st_mtime >= began - 1;
}

static int64_t broken_references(const char *path)
{
    g_autoptr(mc_sqlite) sqlite = mc_sqlite_open(path, NULL);
    const GPtrArray *tables = sqlite ? mc_sqlite_tables(sqlite, NULL) : NULL;
    int64_t broken = 0;
    for (guint i = 0; tables && i < tables->len; i++)
        broken +=
            (int64_t)mc_sqlite_dangling(sqlite, ((const mc_sqlite_table *)tables->pdata[i])->name);
    return broken;
}

/* SQLite holds a write to all other constraints by itself. */
static bool check_references(const mc_file *file, const char *before, GError **error)
{
    int64_t broken = broken_references(file->location);
    return !broken || broken <= broken_references(before) ||
           mc_fail(error, MC_ERROR_FAILED, "the repair would break a foreign key, in %s",
                   file->name);
}

static void mark_derived(const mc_store *store, GArray *changes)
{
    for (guint i = 0; store->importer->derived_places && i < changes->len; i++) {
        mc_leaf_change *change = &g_array_index(changes, mc_leaf_change, i);
        mc_str rest = mc_str_of(store->importer->derived_places);
        for (mc_str start; mc_str_next(&rest, ' ', &start);) {
            if (store->has_backlog || mc_str_has_prefix(change->leaf.place, start) ||
                (*start.ptr == '/' && mc_str_is(start, strrchr(change->file, '/') ?: "")))
                change->unit = MC_UNIT_INDEX;
        }
    }
}

/* An edit of a whole file gives its digest, which proves more than its leaves could. */
static bool check_whole_files(const mc_store *store, const mc_repair *repair, GArray *changes,
                              GError **error)
{
    g_autoptr(GHashTable) proved = mc_str_table_new(NULL);
    for (const mc_edit *edit = repair->edits; edit < repair->edits + repair->count; edit++) {
        mc_str name = mc_edit_subject(edit)->file;
        if (!mc_edit_is_whole_file(edit))
            continue;
        if (!mc_whole_file_is(store, name, edit->after))
            return mc_fail(error, MC_ERROR_FAILED,
                           "the repair would not give %.*s the bytes that the plan has for it",
                           MC_STR_ARG(name));
        g_hash_table_add(proved, mc_str_key(name));
    }
    for (guint i = 0; i < changes->len; i++) {
        mc_leaf_change *change = &g_array_index(changes, mc_leaf_change, i);
        mc_str name = mc_str_of(change->file);
        change->is_excused |= g_hash_table_contains(proved, &name);
    }
    return true;
}

static bool carry_out(mc_store *store, const mc_repair *repair, GError **error)
{
    return (!repair->count || store->importer->apply(store, repair->edits, repair->count, error)) &&
           (!repair->scrubs || store->importer->reindex(store, error));
}

bool mc_repair_prove(mc_store *store, const mc_repair *repair, mc_losses *losses,
                     GPtrArray *written, GError **error)
{
    time_t began = time(NULL);
    g_autoptr(mc_store_copy) before = mc_store_copy_new(store, repair, true, error);
    if (!before || !carry_out(store, repair, error))
        return false;
    mc_progress_step(0, "proving the repair of %s", store->path);
    g_autoptr(mc_difference) difference = mc_difference_new();
    for (guint i = 0; i < before->originals->files->len; i++) {
        const mc_file *file = before->originals->files->pdata[i];
        if (!may_have_changed(file, began))
            continue;
        g_autofree char *old = mc_store_copy_locate(before, file->location);
        guint known = difference->changes->len;
        if (!mc_difference_add_files(difference, file->name, old, file->location, error))
            return false;
        if (mc_store_engine_of(store, file) && !repair->goes_back &&
            !check_references(file, old, error))
            return false;
        if (written && (difference->changes->len > known ||
                        (repair->scrubs && mc_store_engine_of(store, file))))
            g_ptr_array_add(written, g_strdup(file->location));
    }
    mark_derived(store, difference->changes);
    return check_whole_files(store, repair, difference->changes, error) &&
           mc_account_settle(store, repair, difference, losses, error);
}

bool mc_repair_prove_edits(const mc_store *store, const mc_repair *repair, mc_losses *losses,
                           GError **error)
{
    g_autoptr(mc_difference) difference = mc_difference_new();
    for (size_t i = 0; i < repair->count; i++)
        mc_difference_add_edit(difference, store->importer, &repair->edits[i], false);
    return mc_account_settle(store, repair, difference, losses, error);
}
