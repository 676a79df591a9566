/* Carrying a plan out. Its edits and new entries become durable in the archive before any store is
 * touched, and its revocations only after all has been proved, so that a crash at any point leaves
 * each record in its store or in the archive, and nothing poisoned off the list. */
#include "archive/list/tidied.h"
#include "base/fault.h"
#include "base/progress.h"
#include "format/json_out.h"
#include "recover/freeze/freeze.h"
#include "recover/plan/expected.h"
#include "recover/plan/plan_private.h"

/* Files come and go with a repair, so the stores are looked for afresh. */
static bool read_again(mc_plan *plan, const GPtrArray *stores, GHashTable *expected, GError **error)
{
    g_autoptr(GHashTable) sought = mc_expected_by_store(expected);
    g_autoptr(GPtrArray) fresh = mc_stores_new();
    for (guint i = 0; i < stores->len; i++) {
        mc_store *store = mc_store_rescan(stores->pdata[i], plan->context.importers, error);
        if (!store)
            return false;
        store->sought =
            store != stores->pdata[i] ? mc_str_lists_get(sought, mc_str_of(store->name)) : NULL;
        store->rereads_banned = ((const mc_store *)stores->pdata[i])->is_banned != NULL;
        g_ptr_array_add(fresh, store);
    }
    if (!mc_plan_read_stores(plan, fresh, false, NULL, NULL, error))
        return false;
    for (guint i = 0; i < stores->len; i++) {
        mc_store *was = stores->pdata[i], *now = fresh->pdata[i];
        if (now->status > was->status && !(was->is_replaced && plan->undone))
            return mc_fail(error, MC_ERROR_VERIFY, "%s cannot be read back: %s", now->name,
                           (const char *)now->problems->pdata[0]);
        if (now->status == MC_STATUS_OK && g_ptr_array_find(plan->mended, was, NULL)) {
            was->status = MC_STATUS_OK;
            g_ptr_array_set_size(was->problems, 0);
        }
    }
    return true;
}

static bool edit_store(mc_plan *plan, mc_store *store, const GArray *own, GError **error)
{
    mc_progress_step(0, "repairing %s", store->path);
    if (!own->len)
        return true;
    bool done = mc_progress_add(0, error) && mc_fault_point("edit a store", error) &&
                store->importer->apply(store, (mc_edit *)(void *)own->data, own->len, error);
    plan->edited |= done;
    return done;
}

/* `stores`, and any other that an edit reaches into: a file counts as a store of its own while the
 * line that imports it is out. */
static GPtrArray *written_stores(const mc_plan *plan, const GPtrArray *stores)
{
    GPtrArray *written = g_ptr_array_copy((GPtrArray *)stores, NULL, NULL);
    for (guint i = 0; i < plan->edits->len; i++) {
        const mc_record *record = mc_edit_subject(&g_array_index(plan->edits, mc_edit, i));
        if (mc_store_is_server(record->store) || mc_store_file(record->store, record->file))
            continue;
        g_autofree char *folder = g_path_get_dirname(record->store->location);
        g_autofree char *name = mc_str_dup(record->file);
        g_autofree char *location = g_canonicalize_filename(name ? name : "", folder);
        for (guint j = 0; j < plan->estate->stores->len; j++) {
            mc_store *other = plan->estate->stores->pdata[j];
            if (g_strcmp0(other->location, location) == 0 &&
                !g_ptr_array_find(written, other, NULL))
                g_ptr_array_add(written, other);
        }
    }
    return written;
}

/* File guards are lifted for the while, and put back whatever happens. They go back as they were,
 * so that root's repair does not turn a user's freeze into one that only root can thaw. */
static bool change_stores(mc_plan *plan, const GPtrArray *stores, GError **error)
{
    g_autoptr(GPtrArray) lifted = g_ptr_array_new(), written = written_stores(plan, stores);
    g_autofree bool *immutable = g_new(bool, written->len);
    bool ok = true;
    for (guint i = 0; ok && i < written->len; i++) {
        mc_store *store = written->pdata[i];
        if (mc_files_frozen(store)) {
            immutable[lifted->len] = mc_files_frozen_by_root(store);
            g_ptr_array_add(lifted, store);
            ok = mc_files_lift(store, error);
        }
    }
    g_autoptr(mc_edit_groups) groups = mc_edit_groups_new(plan->edits);
    for (guint i = 0; ok && i < stores->len; i++)
        ok = edit_store(plan, stores->pdata[i], mc_edit_groups_in_order(groups, stores->pdata[i]),
                        error);
    ok = ok && (!plan->act || plan->act(plan, error));
    for (guint i = 0; i < lifted->len; i++)
        ok = mc_files_refreeze(lifted->pdata[i], plan->context.importers, immutable[i],
                               ok ? error : NULL) &&
             ok;
    return ok;
}

static bool add_entries(mc_plan *plan, mc_change *change, GError **error)
{
    unsigned number = mc_operations(plan->context.archive, NULL)->len + 1;
    mc_json_begin_array(plan->details, "added");
    for (guint i = 0; i < plan->entries->len; i++) {
        const mc_planned_entry *planned = &g_array_index(plan->entries, mc_planned_entry, i);
        mc_list_request request = {planned->scope, MC_RECORD_REF(planned->record),
                                   planned->operation ? planned->operation : number,
                                   plan->context.reason};
        const mc_invalidation *entry =
            mc_list_add(plan->list, change, planned->listed ?: planned->record, &request, error);
        if (!entry)
            return false;
        mc_json_put_text(plan->details, NULL, entry->id);
    }
    for (guint i = 0; i < plan->marks->len; i++) {
        const mc_planned_marks *planned = &g_array_index(plan->marks, mc_planned_marks, i);
        mc_list_request request = {.ref = planned->ref,
                                   .operation = planned->operation ?: number,
                                   .reason = plan->context.reason};
        mc_str marks = {g_bytes_get_data(planned->marks, NULL), g_bytes_get_size(planned->marks)};
        const mc_invalidation *entry =
            mc_list_add_tidied(plan->list, change, marks, &request, error);
        if (!entry)
            return false;
        mc_json_put_text(plan->details, NULL, entry->id);
    }
    mc_json_end_array(plan->details);
    if (plan->marks->len && !plan->entries->len)
        mc_json_put_bool(plan->details, "housekeeping", true);
    return true;
}

static bool begin(mc_plan *plan, GError **error)
{
    if (plan->resumed)
        return (plan->operation = plan->resumed->number);
    g_autoptr(mc_change) change =
        mc_change_new(plan->context.archive, plan->kind, plan->context.reason, error);
    if (!change || !add_entries(plan, change, error))
        return false;
    mc_journal_note_twins(plan);
    mc_json_put_texts(plan->details, "revoked", plan->revoke);
    if (plan->snapshot)
        mc_json_put_int(plan->details, "snapshot", plan->snapshot->number);
    if (plan->undone)
        mc_json_put_int(plan->details, "undoes", plan->undone->number);
    mc_json_end_object(plan->details);

    g_autoptr(GArray) edits = g_array_copy(plan->edits);
    for (guint i = 0; i < plan->saved->len; i++)
        g_array_append_vals(edits, &(mc_edit){plan->saved->pdata[i], plan->saved->pdata[i]}, 1);
    unsigned number = mc_operation_begin(change, plan->details->str, (mc_edit *)(void *)edits->data,
                                         edits->len, error);
    if (!number || !mc_change_commit(change, error))
        return false;
    plan->operation = number;
    return true;
}

static bool revoke_entry(mc_plan *plan, mc_change *change, const char *id, GError **error)
{
    const mc_invalidation *entry = mc_list_find(plan->list, id);
    return !entry || mc_list_revoke(plan->list, change, entry, error);
}

static bool end(mc_plan *plan, unsigned number, mc_operation_state state, const GPtrArray *revoked,
                GError **error)
{
    const mc_operation *operation = mc_operation_find(plan->context.archive, number, error);
    g_autoptr(mc_change) change =
        operation ? mc_change_new(plan->context.archive, operation->kind, NULL, error) : NULL;
    for (guint i = 0; change && revoked && i < revoked->len; i++) {
        if (!revoke_entry(plan, change, revoked->pdata[i], error))
            return false;
    }
    return change && mc_operation_end(change, number, state, NULL, error) &&
           mc_change_commit(change, error);
}

/* After a failure that has left every store as it was, there is nothing to finish or reverse. */
static bool abandon(mc_plan *plan, const GPtrArray *stores, GHashTable *expected)
{
    if (plan->resumed || plan->edited || !read_again(plan, stores, expected, NULL) ||
        mc_expected_missed(plan, expected, false))
        return false;
    g_autoptr(GPtrArray) added = g_ptr_array_new_with_free_func(g_free);
    const mc_operation *operation = mc_operation_find(plan->context.archive, plan->operation, NULL);
    mc_value_each (id, mc_value_get(operation->details, "added"))
        g_ptr_array_add(added, mc_str_dup(id->text));
    return end(plan, plan->operation, MC_OPERATION_ABANDONED, added, NULL);
}

static bool prove(mc_plan *plan, const GPtrArray *stores, GHashTable *expected, GError **error)
{
    if (!read_again(plan, stores, expected, error))
        return false;
    const mc_record *wrong = mc_expected_missed(plan, expected, true);
    return !wrong || mc_fail(error, MC_ERROR_VERIFY, "%s does not read back as planned in %s",
                             MC_RECORD_REF(wrong), wrong->store->name);
}

/* An undo that reverses an interrupted operation closes that one too. */
static bool close_undone(mc_plan *plan, GError **error)
{
    const mc_operation *own = mc_operation_find(plan->context.archive, plan->operation, error);
    unsigned number = own ? (unsigned)mc_value_get_integer(own->details, "undoes", 0) : 0;
    const mc_operation *undone =
        number ? mc_operation_find(plan->context.archive, number, NULL) : NULL;
    return own && (!undone || undone->state != MC_OPERATION_PENDING ||
                   end(plan, number, MC_OPERATION_ABANDONED, NULL, error));
}

/* While the user read the plan, a row may have come that refers to one which is to go. */
static bool check_references(mc_plan *plan, GError **error)
{
    guint shown = plan->edits->len;
    return plan->context.at_once ||
           (mc_plan_revise(plan, mc_tables_follow, error) &&
            (plan->edits->len == shown ||
             mc_fail(error, MC_ERROR_CONFLICT,
                     "the rows that refer to these records have changed since the plan was made; "
                     "nothing was changed")));
}

/* The ledger gets the same snapshot whether or not the user was asked in between. */
static bool take_snapshot(mc_plan *plan, const GPtrArray *touched, GError **error)
{
    g_autoptr(GPtrArray) stores = g_steal_pointer(&plan->to_snapshot) ?: g_ptr_array_new();
    for (guint i = 0; i < touched->len; i++)
        if (!g_ptr_array_find(stores, touched->pdata[i], NULL))
            g_ptr_array_add(stores, touched->pdata[i]);
    return !stores->len || mc_plan_read_stores(plan, stores, true, NULL, NULL, error);
}

bool mc_plan_apply(mc_plan *plan, GError **error)
{
    if (mc_plan_is_empty(plan))
        return true;
    g_autoptr(GPtrArray) stores = mc_plan_touched(plan);
    g_autoptr(GHashTable) expected = mc_expected_new(plan);
    if (!plan->snapshot && !take_snapshot(plan, stores, error))
        return false;
    const mc_record *changed = mc_expected_missed(plan, expected, false);
    if (changed)
        return mc_fail(error, MC_ERROR_CONFLICT,
                       "%s in %s has changed since the plan was made; nothing was changed",
                       MC_RECORD_REF(changed), changed->store->name);
    if (!mc_plan_check_stores(plan, error) || !check_references(plan, error))
        return false;
    /* While the user read the plan, the rest of a store may have changed. */
    bool proved = plan->rehearsed && plan->context.at_once;
    if ((!proved && !mc_plan_rehearse(plan, error)) || !begin(plan, error))
        return false;

    g_autoptr(GError) failure = NULL;
    if (change_stores(plan, stores, &failure) && prove(plan, stores, expected, &failure) &&
        close_undone(plan, &failure) &&
        end(plan, plan->operation, plan->in_vain ? MC_OPERATION_ABANDONED : MC_OPERATION_DONE,
            plan->revoke, &failure))
        return true;
    if (abandon(plan, stores, expected))
        return mc_fail(error, (mc_error_code)failure->code, "%s; no record was changed",
                       failure->message);
    return mc_fail(error, (mc_error_code)failure->code, "%s; operation %u is unfinished: %s",
                   failure->message, plan->operation, mc_operation_advice(plan->kind));
}
