#include "recover/proof/proof.h"
#include "base/progress.h"
#include "format/sqlite/sqlite.h"
#include "os/file.h"
#include "recover/proof/account.h"
#include "recover/proof/outlines.h"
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

/* The repair is made on one side of `copy`, and the other stays as it was. */
typedef struct {
    const mc_store_copy *copy;
    bool on_copy;
    mc_store *store;
    const mc_repair *repair;
    mc_difference *difference;
    GPtrArray *written;
} proving;

static bool compare_file(const proving *p, const mc_file *original, const struct stat *was,
                         time_t began, mc_losses *losses, GError **error)
{
    g_autofree char *copied = mc_store_copy_locate(p->copy, original->location);
    const char *before = p->on_copy ? original->location : copied;
    mc_file file = {
        .name = original->name, .location = p->on_copy ? copied : original->location, .info = *was};
    if (!may_have_changed(&file, began))
        return true;
    guint known = p->difference->changes->len;
    if (!mc_difference_add_files(p->difference, file.name, before, file.location, error))
        return false;
    bool is_database = mc_store_engine_of(p->store, &file);
    if (p->written && (p->difference->changes->len > known || (p->repair->scrubs && is_database)))
        g_ptr_array_add(p->written, g_strdup(file.location));
    if (!is_database && !p->difference->syntax &&
        !mc_outlines_prove(p->store, p->repair, &file, before, losses, error))
        return false;
    return !is_database || p->repair->goes_back || check_references(&file, before, error);
}

/* The files are to be seen as the records were. */
static const mc_tree_syntax *syntax_of(const mc_store *store, const mc_repair *repair)
{
    for (size_t i = 0; i < repair->count; i++) {
        if (mc_tree_native_is_lines(mc_edit_subject(&repair->edits[i])->native))
            return NULL;
    }
    return mc_tree_syntax_named(store->format);
}

static bool prove(proving p, mc_losses *losses, GError **error)
{
    time_t began = time(NULL);
    const GPtrArray *files = p.copy->originals->files;
    g_autofree struct stat *infos = g_new0(struct stat, files->len + 1);
    for (guint i = 0; i < files->len; i++) {
        const mc_file *file = files->pdata[i];
        g_autofree char *copied = mc_store_copy_locate(p.copy, file->location);
        stat(p.on_copy ? copied : file->location, &infos[i]);
    }
    if (!carry_out(p.store, p.repair, error))
        return false;
    mc_progress_step(0, "proving the repair of %s", p.store->path);
    g_autoptr(mc_difference) difference = p.difference = mc_difference_new();
    difference->syntax = syntax_of(p.store, p.repair);
    for (guint i = 0; i < files->len; i++) {
        if (!compare_file(&p, files->pdata[i], &infos[i], began, losses, error))
            return false;
    }
    if (p.on_copy && !mc_store_copy_is_current(p.copy))
        return mc_fail(error, MC_ERROR_CONFLICT, "%s was written meanwhile", p.store->path);
    mark_derived(p.store, difference->changes);
    return check_whole_files(p.store, p.repair, difference->changes, error) &&
           mc_account_settle(p.store, p.repair, difference, losses, error);
}

bool mc_repair_prove(mc_store *store, const mc_repair *repair, mc_losses *losses,
                     GPtrArray *written, GError **error)
{
    if (mc_store_is_server(store))
        return mc_repair_prove_edits(store, repair, losses, error) &&
               carry_out(store, repair, error);
    g_autoptr(mc_store_copy) before = mc_store_copy_new(store, repair, true, error);
    return before &&
           prove((proving){.copy = before, .store = store, .repair = repair, .written = written},
                 losses, error);
}

bool mc_repair_prove_copy(const mc_store_copy *copy, const mc_repair *repair, mc_losses *losses,
                          GPtrArray *written, GError **error)
{
    return prove((proving){.copy = copy,
                           .on_copy = true,
                           .store = copy->store,
                           .repair = repair,
                           .written = written},
                 losses, error);
}

bool mc_repair_prove_edits(const mc_store *store, const mc_repair *repair, mc_losses *losses,
                           GError **error)
{
    g_autoptr(mc_difference) difference = mc_difference_new();
    for (size_t i = 0; i < repair->count; i++)
        mc_difference_add_edit(difference, store->importer, &repair->edits[i], false);
    return mc_account_settle(store, repair, difference, losses, error);
}
