#include "recover/backup/restore.h"
#include "archive/ledger/record_line.h"
#include "base/path.h"
#include "format/json_out.h"
#include "os/file.h"
#include "recover/backup/acl_notes.h"
#include "recover/backup/pack.h"
#include "recover/backup/refill.h"
#include "recover/backup/swap.h"
#include "recover/freeze/open_files.h"
#include "recover/mask.h"
#include "store/backup/vault/vault.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <unistd.h>

#define KIND "restore"

void mc_restore_free(mc_restore *restore)
{
    if (!restore)
        return;
    mc_filtered_free(restore->filtered);
    mc_stage_free(restore->stage);
    g_free(restore->target);
    g_free(restore->aside);
    g_free(restore->holders);
    g_free(restore->parent);
    g_free(restore);
}

static char *real_path(const char *path)
{
    g_autofree char *real = realpath(path, NULL);
    return g_canonicalize_filename(real ?: path, NULL);
}

static bool lies_in(const char *path, const char *folder)
{
    g_autofree char *real = real_path(path);
    return mc_path_is_within(real, folder);
}

static bool is_vacant(const char *target, bool folder)
{
    g_autoptr(GPtrArray) names = folder ? mc_file_list(target, NULL) : NULL;
    return !mc_inode_of(target) || (names && names->len == 0);
}

static bool check_target(mc_restore *restore, GError **error)
{
    const mc_restore_request *request = &restore->request;
    const char *named = request->into ?: request->output;
    g_autofree char *repository = mc_vault_folder(request->backup);
    g_autofree char *backup = real_path(repository ?: request->backup);
    if (strcmp(request->backup, "-") != 0 &&
        (lies_in(backup, restore->target) || lies_in(restore->target, backup)))
        return mc_fail(error, MC_ERROR_USAGE, "%s overlaps the backup, which is never changed",
                       named);
    if (request->archive && (lies_in(mc_archive_path(request->archive), restore->target)))
        return mc_fail(error, MC_ERROR_USAGE, "%s holds the archive; restore beside it", named);
    if (request->withheld &&
        (mc_inode_of(request->withheld) || lies_in(request->withheld, restore->target)))
        return mc_fail(error, MC_ERROR_USAGE, "--withheld takes a new file outside %s", named);
    if (restore->refills ? mc_refill_is_vacant(restore->target)
                         : is_vacant(restore->target, request->into != NULL))
        return true;
    if (!request->replace)
        return mc_fail(error, MC_ERROR_CONFLICT, "%s %s; --replace renames it aside", named,
                       request->into ? "is not empty" : "exists");
    restore->aside =
        (restore->refills ? mc_refill_name : mc_swap_name)(restore->target, MC_SWAP_REPLACED);
    return true;
}

static bool end_operation(mc_archive *archive, unsigned number, bool done, GError **error)
{
    g_autoptr(mc_change) change = mc_change_new(archive, KIND, NULL, error);
    return change &&
           mc_operation_end(change, number, done ? MC_OPERATION_DONE : MC_OPERATION_ABANDONED, NULL,
                            error) &&
           mc_change_commit(change, error);
}

/* Only a refill has one. */
static const mc_value *witness_of(const mc_operation *operation)
{
    return mc_value_get(operation->details, "witness");
}

static bool settle(const char *target, bool refills, GError **error)
{
    return refills ? mc_refill_settle(target, error) : mc_swap_settle(target, error);
}

/* A refilled target has the same inode before and after, so an entry has to tell. */
static bool is_in_place(const mc_operation *operation, const char *target)
{
    if (witness_of(operation) && operation->state == MC_OPERATION_PENDING) {
        g_autofree char *witness = mc_str_dup(mc_value_str(witness_of(operation)));
        return witness && mc_refill_has_happened(target, g_ascii_strtoull(witness, NULL, 10));
    }
    g_autofree char *inode = g_strdup_printf("%" G_GUINT64_FORMAT, mc_inode_of(target));
    return mc_str_is(mc_value_get_str(operation->details, "inode"), inode);
}

/* Its one visible step has either happened or not. */
static bool settle_pending(mc_archive *archive, GError **error)
{
    const mc_operation *pending = mc_operation_pending(archive);
    g_autoptr(mc_arena) arena = mc_arena_new();
    if (!pending)
        return true;
    const char *target = mc_line_get_text(pending->details, "target", arena);
    if (strcmp(pending->kind, KIND) != 0 || !target)
        return mc_fail(error, MC_ERROR_CONFLICT,
                       "operation %u (%s) was interrupted; see 'memcase status'", pending->number,
                       pending->kind);
    return settle(target, witness_of(pending) != NULL, error) &&
           end_operation(archive, pending->number, is_in_place(pending, target), error);
}

static bool make_room(mc_restore *restore, GError **error)
{
    mc_restore_request *request = &restore->request;
    if (request->dry_run)
        return check_target(restore, error);
    /* A new scratch folder sweeps away those of dead processes, even if this goes no further. */
    g_autoptr(mc_scratch) broom = mc_scratch_new(restore->parent, NULL);
    request->stage.parent = restore->parent;
    return (!request->archive || settle_pending(request->archive, error)) &&
           settle(restore->target, restore->refills, error) && check_target(restore, error) &&
           (g_mkdir_with_parents(restore->parent, 0777) == 0 ||
            mc_fail_errno(error, "cannot create %s", restore->parent));
}

/* An archive that holds nothing but another is only a wrapper. A compressed file is no archive. */
static const mc_layer *innermost_layer(const mc_stage *stage)
{
    const mc_layer *layer = stage->layers->pdata[0];
    for (guint next = 1; next < stage->layers->len; next++) {
        guint others = 0;
        for (guint i = 0; i < layer->bundle->members->len; i++)
            others +=
                ((const mc_member *)layer->bundle->members->pdata[i])->type != MC_MEMBER_FOLDER;
        const mc_layer *inner = stage->layers->pdata[next];
        bool is_archive =
            !layer->bundle->is_one_file && !mc_bundle_is_compressed_file(layer->bundle);
        if (others != 1 || inner->git || mc_bundle_is_document(inner->bundle) ||
            (is_archive && mc_bundle_is_compressed_file(inner->bundle)))
            break;
        layer = inner;
    }
    return layer;
}

static const mc_layer *top_layer(const mc_restore *restore)
{
    return restore->request.into ? innermost_layer(restore->stage)
                                 : restore->stage->layers->pdata[0];
}

mc_restore *mc_restore_prepare(const mc_restore_request *request, GError **error)
{
    g_autoptr(mc_restore) restore = g_new0(mc_restore, 1);
    restore->request = *request;
    restore->start = g_get_real_time();
    restore->target = real_path(request->into ?: request->output);
    restore->refills = request->into && mc_refill_is_needed(restore->target);
    restore->parent =
        restore->refills ? g_strdup(restore->target) : g_path_get_dirname(restore->target);
    restore->request.stage.to_restore = true;
    if (!make_room(restore, error))
        return NULL;
    mc_input input = mc_input_at(request->backup);
    restore->stage = mc_stage_open(&input, &restore->request.stage, error);
    if (!restore->stage)
        return NULL;
    g_autoptr(GPtrArray) costs = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < restore->stage->stores->len; i++)
        mc_store_note_costs(restore->stage->stores->pdata[i], costs);
    restore->filtered = mc_backup_filter(restore->stage, &restore->request.filter, error);
    if (!restore->filtered)
        return NULL;
    g_ptr_array_extend_and_steal(restore->filtered->notes, g_steal_pointer(&costs));
    mc_restore_note_acls(restore, top_layer(restore));
    restore->holders = restore->aside ? mc_processes_describe_below(restore->target) : NULL;
    return g_steal_pointer(&restore);
}

static bool pack_to(const char *path, const mc_layer *layer, const char *name, GError **error)
{
    g_auto(mc_fd) fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (fd < 0)
        return mc_fail_errno(error, "cannot write %s", name ?: layer->label);
    return mc_folder_pack(layer->folder, layer->bundle, name, fd, error) &&
           (fsync(fd) == 0 || mc_fail_errno(error, "cannot write %s", name ?: layer->label));
}

/* A new target has no ACL, whatever the private folder has inherited. */
static bool take_after_target(const char *folder, const char *target, GError **error)
{
    struct stat old;
    bool exists = stat(target, &old) == 0 && S_ISDIR(old.st_mode);
    g_auto(mc_acls) acls = exists ? mc_acls_read(target) : (mc_acls){0};
    g_auto(mc_fd) fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0 || !mc_acls_write(fd, &acls) ||
        (exists && (fchmod(fd, old.st_mode & 07777) < 0 ||
                    (geteuid() == 0 && fchown(fd, old.st_uid, old.st_gid) < 0))))
        return mc_fail_errno(error, "cannot keep the mode, owner and ACL of %s", target);
    return true;
}

/* Returns the finished folder or file. An inner archive with members that were passed over is
 * packed anew as well, since those were not checked. */
static char *assemble(mc_restore *restore, GError **error)
{
    const mc_stage *stage = restore->stage;
    const mc_layer *top = top_layer(restore);
    for (guint i = stage->layers->len; stage->layers->pdata[--i] != top;) {
        mc_layer *layer = stage->layers->pdata[i];
        if ((!layer->changed && layer->bundle->refused->len == 0) ||
            mc_stage_is_in_git(stage, layer->label))
            continue;
        layer->parent->changed = true;
        if (!pack_to(layer->file, layer, NULL, error))
            return NULL;
    }
    if (restore->request.output) {
        g_autofree char *file = g_build_filename(stage->scratch->path, "output", NULL);
        return pack_to(file, top, restore->request.output, error) ? g_steal_pointer(&file) : NULL;
    }

    if (!mc_folder_finish(top->folder, top->bundle, stage->skipped, error))
        return NULL;
    return restore->refills || take_after_target(top->folder, restore->target, error)
               ? g_strdup(top->folder)
               : NULL;
}

/* What was forgotten is saved nowhere, nor is a row that went along with it. */
static bool is_forgotten(const mc_restore *restore, const mc_sighting *sighting)
{
    const mc_list_matcher *matcher = restore->request.filter.matcher;
    return mc_invalidation_forgets(sighting->entry) || mc_mask_is_due(matcher, sighting->record) ||
           mc_list_match_owner(matcher, sighting->record).entry;
}

static bool write_withheld(const mc_restore *restore, GError **error)
{
    const GPtrArray *withheld = restore->filtered->withheld;
    g_autoptr(GString) out = g_string_new(NULL), binary = g_string_new(NULL);
    for (guint i = 0; i < withheld->len; i++) {
        const mc_sighting *sighting = withheld->pdata[i];
        if (is_forgotten(restore, sighting))
            continue;
        const mc_record *record = sighting->record;
        g_autofree char *native =
            g_base64_encode((const guchar *)(record->native.ptr ?: ""), record->native.len);
        mc_record fields = *record;
        fields.vector = fields.native = MC_STR_NONE;
        mc_json_begin_object(out, NULL);
        mc_line_put_str(out, "path", record->path);
        if (mc_str_equal(record->id, record->key))
            mc_line_put_str(out, "id", record->id);
        mc_json_put_text(out, "match", sighting->match);
        mc_json_put_text(out, "entry", sighting->entry ? sighting->entry->id : NULL);
        mc_record_line_put(out, binary, &fields);
        mc_json_put_text(out, "native", native);
        g_string_append(out, "}\n");
    }
    return mc_file_replace(restore->request.withheld, mc_str_of_string(out), error);
}

/* Withheld records are saved under the backup's own name for their store, so that no repair takes
 * them for the registered store's. */
static bool begin_operation(mc_restore *restore, const char *result, GError **error)
{
    const GPtrArray *withheld = restore->filtered->withheld;
    g_autoptr(GPtrArray) records = mc_record_array_new();
    g_autofree mc_edit *edits = g_new0(mc_edit, withheld->len + 1);
    for (guint i = 0; i < withheld->len; i++) {
        if (is_forgotten(restore, withheld->pdata[i]))
            continue;
        mc_record record = *((const mc_sighting *)withheld->pdata[i])->record;
        g_autofree char *name = g_strconcat(KIND ":", record.store->path, NULL);
        g_autoptr(mc_store) store = mc_store_new(name, record.store->path, record.store->format);
        record.store = store;
        g_ptr_array_add(records, mc_record_copy(&record));
        edits[records->len - 1].before = records->pdata[records->len - 1];
    }

    g_autoptr(GString) details = g_string_new("{");
    mc_line_put_str(details, "backup", mc_str_of(restore->request.backup));
    mc_line_put_str(details, "target", mc_str_of(restore->target));
    mc_line_put_str(details, "aside", mc_str_of(restore->aside));
    mc_json_put_int(details, "unchecked", restore->filtered->result->unread->len);
    if (restore->refills)
        g_string_append_printf(details, ",\"witness\":\"%" G_GUINT64_FORMAT "\"",
                               mc_refill_witness(result));
    g_string_append_printf(details, ",\"inode\":\"%" G_GUINT64_FORMAT "\"}",
                           mc_inode_of(restore->refills ? restore->target : result));
    g_autoptr(mc_change) change =
        mc_change_new(restore->request.archive, KIND, restore->request.reason, error);
    if (change)
        mc_change_set_start(change, restore->start);
    return change &&
           (restore->operation =
                mc_operation_begin(change, details->str, edits, records->len, error)) &&
           mc_change_commit(change, error);
}

bool mc_restore_apply(mc_restore *restore, GError **error)
{
    mc_archive *archive = restore->request.archive;
    g_autofree char *result = assemble(restore, error);
    if (!result || (restore->request.withheld && !write_withheld(restore, error)) ||
        (archive && !begin_operation(restore, result, error)))
        return false;
    uint64_t inode = restore->refills ? mc_refill_witness(result) : mc_inode_of(result);
    if (restore->refills ? mc_refill(restore->target, result, restore->aside, error)
                         : mc_swap_in(result, restore->target, restore->aside, error))
        return !archive || end_operation(archive, restore->operation, true, error) ||
               mc_fail_in(error, "%s is restored, but the ledger does not say so yet",
                          restore->target);
    if (restore->refills ? mc_refill_has_happened(restore->target, inode)
                         : mc_inode_of(restore->target) == inode)
        return mc_fail_in(error, "%s is restored, but the next restore or undo has to tidy up",
                          restore->target);
    if (archive)
        end_operation(archive, restore->operation, false, NULL);
    return false;
}

static bool take_back(mc_plan *plan, GError **error)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    const char *target = mc_line_get_text(plan->undone->details, "target", arena);
    const char *aside = mc_line_get_text(plan->undone->details, "aside", arena);
    bool refills = witness_of(plan->undone) != NULL;
    bool undoing = plan->undone->state == MC_OPERATION_DONE && mc_refill_is_pending(target);
    if (!settle(target, refills, error))
        return false;
    if (undoing || !is_in_place(plan->undone, target))
        return true;
    return refills ? mc_refill(target, aside, plan->act_data, error)
                   : mc_swap_out(target, aside, plan->act_data, error);
}

bool mc_restore_plan_undo(mc_plan *plan, const mc_operation *operation, GError **error)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    const char *target = mc_line_get_text(operation->details, "target", arena);
    const char *aside = mc_line_get_text(operation->details, "aside", arena);
    bool pending = operation->state == MC_OPERATION_PENDING;
    if (!target && pending)
        mc_plan_note(plan, "The interrupted undo is cleared away; undo the restore once more.");
    if (!target)
        return pending ||
               mc_fail(error, MC_ERROR_UNSUPPORTED,
                       "run 'memcase restore' again, which applies the list as it is now");

    bool in_place = is_in_place(operation, target);
    if (in_place && aside && !pending && !mc_inode_of(aside) && !mc_refill_is_pending(target))
        return mc_fail(error, MC_ERROR_CONFLICT, "%s is gone, so it cannot be put back", aside);
    plan->act = take_back;
    plan->act_data = (witness_of(operation) ? mc_refill_name : mc_swap_name)(target, "undone");
    plan->free_act_data = g_free;
    if (!in_place)
        mc_plan_note(plan, "%s is not what the restore made, and is left as it is.", target);
    else if (witness_of(operation))
        mc_plan_note(plan, "All that is in %s moves to %s.", target, (const char *)plan->act_data);
    else
        mc_plan_note(plan, "%s is renamed to %s, with whatever has been written to it.", target,
                     (const char *)plan->act_data);
    g_autofree char *holders = in_place ? mc_processes_describe_below(target) : NULL;
    if (holders)
        mc_plan_note(plan, "Restart %s: the restored files stay open there.", holders);
    if (in_place && aside)
        mc_plan_note(plan, "%s takes its place again. Restart the agent.", aside);
    return true;
}
