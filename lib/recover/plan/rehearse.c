/* A plan is carried out on a copy first. That proves it before anything is committed, tells what
 * it loses, and shows which files the real repair will need rights and space for. */
#include "base/progress.h"
#include "base/rehearsal.h"
#include "os/file.h"
#include "recover/freeze/freeze.h"
#include "recover/plan/expected.h"
#include "recover/plan/plan_private.h"
#include "recover/proof/proof.h"
#include "store/whole_file.h"

#include <fcntl.h>
#include <unistd.h>

/* What a small transaction needs for its journal. */
enum { JOURNAL_ROOM = 16 * 1024 };

static off_t size_of(const char *path)
{
    struct stat info;
    return stat(path, &info) == 0 ? MIN(info.st_size, info.st_blocks * S_BLKSIZE) : 0;
}

static bool may_write(const char *path, GError **error)
{
    return faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) == 0 || errno == ENOENT ||
           mc_fail_errno(error, "cannot change %s", path);
}

/* A file that is replaced or vacuumed is there twice for a moment. */
static bool check_file(const mc_store *store, const mc_repair *repair, const char *location,
                       const char *result, GError **error)
{
    g_autofree char *real = realpath(location, NULL);
    g_autofree char *folder = g_path_get_dirname(real ?: location);
    bool writes_beside = store->importer->replaces_file || store->importer->file_engine;
    if (!mc_files_frozen(store) &&
        !(may_write(location, error) && (!writes_beside || may_write(folder, error))))
        return false;
    off_t needed = store->importer->replaces_file ? size_of(result)
                   : repair->scrubs               ? size_of(result) + JOURNAL_ROOM
                                    : MAX(size_of(result) - size_of(location), JOURNAL_ROOM);
    if ((uint64_t)needed <= mc_file_room(folder))
        return true;
    g_autofree char *size = g_format_size_full((guint64)needed, G_FORMAT_SIZE_IEC_UNITS);
    errno = ENOSPC;
    return mc_fail_errno(error, "cannot repair %s, which needs %s beside it", location, size);
}

/* The importer's message is to name the user's files. */
static bool fail_outside(const mc_store_copy *copy, const GError *failure, GError **error)
{
    g_autoptr(GString) message = g_string_new(failure->message);
    if (failure->code != MC_ERROR_NO_SPACE)
        g_string_replace(message, copy->scratch->path, "", 0);
    return mc_fail(error, (mc_error_code)failure->code, "%s", message->str);
}

/* The right leaves do not prove that a document is read as the same records, where what is written
 * or moved decides how it is cut. Plain removals are spared the read. */
static bool reads_back(const mc_plan *plan, mc_store *copy, const mc_repair *repair, GError **error)
{
    bool writes = false;
    for (size_t i = 0; i < repair->count; i++)
        writes |= repair->edits[i].after != NULL;
    if (!writes || !copy->importer->renumber || !copy->files->len ||
        mc_edits_have_whole_file(repair->edits, repair->count))
        return true;
    g_autoptr(GArray) edits = g_array_new(FALSE, FALSE, sizeof(mc_edit));
    g_array_append_vals(edits, repair->edits, (guint)repair->count);
    return mc_expected_in_copy(plan, copy, edits, error);
}

/* A store that is being written needs a second copy to hold the first against. */
// NOLINTNEXTLINE(misc-no-recursion): it is tried twice at most
static bool rehearse_files(mc_plan *plan, const mc_store *store, const mc_repair *repair,
                           bool is_busy, GError **error)
{
    mc_progress_step(0, "trying the repair on a copy of %s", store->path);
    g_autoptr(mc_store_copy) copy = mc_store_copy_new(store, repair, false, error);
    if (!copy)
        return false;
    g_autoptr(GPtrArray) written = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GError) failure = NULL;
    mc_rehearsal_set(copy->scratch->path);
    bool proved = is_busy ? mc_repair_prove(copy->store, repair, plan->losses, written, &failure)
                          : mc_repair_prove_copy(copy, repair, plan->losses, written, &failure);
    proved = proved && reads_back(plan, copy->store, repair, &failure);
    mc_rehearsal_set(NULL);
    if (!proved && !is_busy && !mc_store_copy_is_current(copy)) {
        g_clear_pointer(&copy, mc_store_copy_free);
        return rehearse_files(plan, store, repair, true, error);
    }
    if (!proved)
        return fail_outside(copy, failure, error);
    for (guint i = 0; i < written->len; i++) {
        const char *result = written->pdata[i];
        if (!check_file(store, repair, result + strlen(copy->scratch->path), result, error))
            return false;
    }
    return true;
}

static bool goes_back(const mc_plan *plan)
{
    return plan->undone || strcmp(plan->kind, "undo") == 0 || strcmp(plan->kind, "release") == 0 ||
           strcmp(plan->kind, "rollback") == 0;
}

bool mc_plan_rehearse(mc_plan *plan, GError **error)
{
    g_autoptr(GPtrArray) stores = mc_plan_touched(plan);
    g_autoptr(mc_edit_groups) groups = mc_edit_groups_new(plan->edits);
    g_tree_remove_all(plan->losses);
    for (guint i = 0; i < stores->len; i++) {
        const mc_store *store = stores->pdata[i];
        const GArray *edits = mc_edit_groups_in_order(groups, store);
        mc_repair repair = {.edits = (const mc_edit *)(void *)edits->data,
                            .count = edits->len,
                            .scrubs = plan->scrubs && g_ptr_array_find(plan->acted_on, store, NULL),
                            .goes_back = goes_back(plan),
                            .may_be_done = mc_operation_pending(plan->context.archive)};
        if (!repair.count && !repair.scrubs)
            continue;
        if (!(mc_store_is_server(store) ? mc_repair_prove_edits(store, &repair, plan->losses, error)
                                        : rehearse_files(plan, store, &repair, false, error)))
            return mc_fail_in(error, "nothing was changed: %s", store->name);
    }
    return plan->rehearsed = true;
}
