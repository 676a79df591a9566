/* Whether the stores can take a plan's edits, and what their schemas add to them. */
#include "base/limits.h"
#include "recover/appended.h"
#include "recover/freeze/freeze.h"
#include "recover/freeze/open_files.h"
#include "recover/plan/plan_private.h"
#include "store/whole_file.h"

#include <fcntl.h>
#include <unistd.h>

static bool loses_record(const GArray *edits)
{
    for (guint i = 0; i < edits->len; i++) {
        if (!g_array_index(edits, mc_edit, i).after)
            return true;
    }
    return false;
}

void mc_store_note_costs(const mc_store *store, GPtrArray *notes)
{
    const mc_file_engine *engine = mc_store_file_engine(store);
    for (guint i = 0; engine && i < store->files->len; i++) {
        if (engine->holds(store->files->pdata[i]))
            engine->note_costs(store->files->pdata[i], notes);
    }
}

static bool check_store(mc_plan *plan, const mc_store *store, const GArray *own,
                        mc_open_files *open_files, GError **error)
{
    if (!mc_store_editable(store, error) || !mc_store_check_links(store, error))
        return false;
    const mc_file *file = mc_store_first_file(store);
    if (file && !mc_files_frozen(store) && (file->info.st_nlink || !store->is_replaced) &&
        faccessat(AT_FDCWD, file->location, W_OK, AT_EACCESS) < 0)
        return mc_fail_errno(error, "cannot change %s", file->path);
    if (file && geteuid() != 0 && mc_files_immutable(store))
        return mc_fail(error, MC_ERROR_IO,
                       "%s was frozen by root, so only root can change it; run this with sudo",
                       store->path);
    if (store->importer->out_of_reach)
        mc_plan_note(plan, "In %s, %s.", store->name, store->importer->out_of_reach);
    if (store->importer->removal_caveat && loses_record(own))
        mc_plan_note(plan, "In %s, %s.", store->name, store->importer->removal_caveat);
    g_autoptr(GPtrArray) costs = g_ptr_array_new_with_free_func(g_free);
    mc_store_note_costs(store, costs);
    for (guint i = 0; i < costs->len; i++)
        mc_plan_note(plan, "%s", (const char *)costs->pdata[i]);
    bool replaced = file && store->importer->replaces_file && own->len;
    if (replaced && store->files->len == 1 && (uint64_t)file->info.st_size > MC_MAX_DOCUMENT_SIZE)
        return mc_fail(error, MC_ERROR_LIMIT,
                       "%s is larger than the limit of %zu MiB for a repair; split it first",
                       file->path, MC_MAX_DOCUMENT_SIZE / MC_MIB);
    for (guint i = 0; replaced && i < store->files->len; i++) {
        const mc_file *linked = store->files->pdata[i];
        if (linked->info.st_nlink > 1)
            mc_plan_note(plan, "%s has other hard links, which keep the old text.", linked->path);
    }
    g_autoptr(GArray) processes = mc_processes_using(open_files, store);
    g_autofree char *writing = replaced ? mc_processes_name(processes, MC_HOLDERS_WRITING) : NULL;
    g_autofree char *writers =
        writing ? mc_processes_describe_text_writers(open_files, store) : NULL;
    if (writers)
        return mc_fail(
            error, MC_ERROR_LOCKED,
            "%s is open for writing in %s, whose later writes would be lost with the old "
            "file; stop that first",
            store->path, writers);
    g_autofree char *holders = mc_processes_name(processes, MC_HOLDERS_CURRENT);
    g_autofree char *stale = mc_processes_name(processes, MC_HOLDERS_STALE);
    if (stale)
        mc_plan_note(plan,
                     "Restart %s: a former file of %s is open there, which no repair reaches.",
                     stale, store->name);
    if (holders && replaced)
        mc_plan_note(plan, "Restart %s: %s is open there, and a replaced file keeps its old text.",
                     holders, store->name);
    if (!store->importer->clients_cache)
        return true;
    if (holders)
        return mc_fail(error, MC_ERROR_LOCKED,
                       "%s is open in %s, which keeps it in memory and would undo or miss the "
                       "repair; stop that first",
                       store->path, holders);
    mc_plan_note(plan,
                 "Restart any agent that has loaded %s: its client keeps the store in memory.",
                 store->name);
    return true;
}

static bool check_edits(const mc_store *store, const GArray *own, GError **error)
{
    if (!store->importer || !store->importer->can_apply)
        return true;
    return !own->len || mc_edits_have_whole_file((const mc_edit *)own->data, own->len) ||
           store->importer->can_apply(store, (const mc_edit *)own->data, own->len, error) ||
           mc_fail_in(error, "%s", store->name);
}

bool mc_plan_revise(mc_plan *plan, mc_revise_fn revise, GError **error)
{
    g_autoptr(GPtrArray) stores = mc_plan_touched(plan),
                         notes = g_ptr_array_new_with_free_func(g_free);
    mc_follow_output out = {.tables = plan->tables,
                            .records = plan->records,
                            .notes = notes,
                            .leaves_out = strcmp(plan->kind, "rollback") == 0};
    g_tree_remove_all(plan->tables);
    for (guint i = 0; i < stores->len; i++) {
        mc_store *store = stores->pdata[i];
        if (!mc_store_editable(store, error))
            return false;
        if (!revise(store, plan->edits, &out, error))
            return mc_fail_in(error, "%s", store->name);
    }
    for (guint i = 0; i < notes->len; i++)
        mc_plan_note(plan, "%s", (const char *)notes->pdata[i]);
    return mc_plan_count_rows(plan, stores, error);
}

bool mc_plan_check_stores(mc_plan *plan, GError **error)
{
    g_autoptr(GPtrArray) stores = mc_plan_touched(plan);
    g_autoptr(mc_edit_groups) groups = mc_edit_groups_new(plan->edits);
    g_autoptr(mc_open_files) open_files = mc_open_files_new();
    for (guint i = 0; i < stores->len; i++) {
        const GArray *own = mc_edit_groups_of(groups, stores->pdata[i]);
        if (!check_store(plan, stores->pdata[i], own, open_files, error) ||
            !check_edits(stores->pdata[i], own, error))
            return false;
    }
    return true;
}

static void renumber(mc_plan *plan)
{
    g_autoptr(GPtrArray) stores = mc_plan_touched(plan);
    g_autoptr(mc_edit_groups) groups = mc_edit_groups_new(plan->edits);
    for (guint i = 0; i < stores->len; i++) {
        const mc_store *store = stores->pdata[i];
        if (!store->importer || !store->importer->renumber)
            continue;
        const GArray *edits = mc_edit_groups_in_order(groups, store);
        store->importer->renumber((const mc_edit *)(void *)edits->data, edits->len, plan->records);
    }
}

static bool warn_of_unmasking(mc_plan *plan, GError **error)
{
    g_auto(mc_appended) appended = {0};
    g_autoptr(GHashTable) searched = g_hash_table_new(NULL, NULL);
    const mc_edit *edits = (const mc_edit *)(void *)plan->edits->data;
    for (guint i = 0; i < plan->edits->len; i++) {
        if (mc_edit_unmasks(&edits[i]) && g_hash_table_add(searched, edits[i].before->store) &&
            !mc_appended_find(&appended, edits[i].before->store, error))
            return false;
    }
    for (guint i = 0; i < plan->edits->len; i++) {
        if (!edits[i].after)
            mc_appended_note_gone(&appended, edits[i].before);
    }
    for (guint i = 0; i < plan->edits->len; i++) {
        const char *note = mc_edit_unmasks(&edits[i]);
        if (note && (!mc_appended_has(&appended, edits[i].before) ||
                     mc_appended_unmasks(&appended, edits[i].before)))
            mc_plan_note(plan, "%s", note);
    }
    return true;
}

bool mc_plan_check(mc_plan *plan, GError **error)
{
    renumber(plan);
    if (!warn_of_unmasking(plan, error))
        return false;
    return mc_plan_check_stores(plan, error) && mc_plan_revise(plan, mc_tables_follow, error) &&
           mc_plan_rehearse(plan, error);
}
