#include "recover/undo.h"
#include "recover/backup/restore.h"
#include "recover/freeze/freeze.h"
#include "recover/plan/plan_private.h"
#include "recover/tidy/marks.h"
#include "store/relation.h"
#include "text/sentences.h"

static unsigned undone_by(const mc_operation *operation)
{
    return (unsigned)mc_value_get_integer(operation->details, "undoes", 0);
}

bool mc_operation_is_undone(mc_archive *archive, const mc_operation *operation)
{
    const GPtrArray *all = mc_operations(archive, NULL);
    for (guint i = operation->number; i < all->len; i++) {
        const mc_operation *later = all->pdata[i];
        if (later->state == MC_OPERATION_DONE && undone_by(later) == operation->number &&
            !mc_operation_is_undone(archive, later))
            return true;
    }
    return false;
}

static const mc_operation *next_to_undo(mc_archive *archive)
{
    const GPtrArray *all = mc_operations(archive, NULL);
    const mc_operation *found = mc_operation_pending(archive);
    for (guint i = all ? all->len : 0; !found && i-- > 0;) {
        const mc_operation *operation = all->pdata[i];
        if (operation->state == MC_OPERATION_DONE && !undone_by(operation) &&
            !mc_operation_is_undone(archive, operation))
            found = operation;
    }
    return found;
}

/* `record` with the line of its further text, or the sentence, that `entry` was made for as its
 * text, or NULL. */
static const mc_record *as_listed(mc_plan *plan, const mc_record *record,
                                  const mc_invalidation *entry)
{
    mc_record listed = *record;
    for (mc_str rest = record->other_text; rest.len && mc_str_next(&rest, '\n', &listed.text);) {
        if (mc_invalidation_is_of(entry, listed.text))
            return mc_plan_keep(plan, &listed);
    }
    for (mc_str rest = record->text; mc_sentence_next(&rest, &listed.text);) {
        if (mc_invalidation_is_of(entry, listed.text))
            return mc_plan_keep(plan, &listed);
    }
    return NULL;
}

/* Lists again what the operation revoked, under the operations that saved those records. */
static bool relist(mc_plan *plan, const mc_operation *operation, GError **error)
{
    g_autoptr(GHashTable) saved = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    mc_value_each (id, mc_value_get(operation->details, "revoked")) {
        g_autofree char *name = mc_str_dup(id->text);
        const mc_invalidation *entry = name ? mc_list_find(plan->list, name) : NULL;
        if (!entry || mc_invalidation_stands(entry))
            continue;
        if (entry->marks.len) {
            mc_plan_add_marks(plan, entry->marks, entry->ref, entry->operation);
            continue;
        }
        if (g_hash_table_add(saved, g_strdup_printf("%u", entry->operation))) {
            const mc_operation *source =
                mc_operation_find(plan->context.archive, entry->operation, error);
            g_autoptr(mc_journal) journal = source ? mc_journal_load(plan, source, error) : NULL;
            if (!journal)
                return false;
            for (guint i = 0; i < journal->edits->len; i++)
                g_ptr_array_add(journal->noted,
                                (void *)g_array_index(journal->edits, mc_edit, i).before);
            for (guint i = 0; i < journal->noted->len; i++) {
                const mc_record *record = journal->noted->pdata[i];
                if (record)
                    g_hash_table_insert(
                        saved, g_strdup_printf("%u %s", source->number, MC_RECORD_REF(record)),
                        (void *)record);
            }
        }
        g_autofree char *wanted = g_strdup_printf("%u %s", entry->operation, entry->ref);
        mc_planned_entry planned = {.record = g_hash_table_lookup(saved, wanted),
                                    .scope = entry->scope,
                                    .operation = entry->operation};
        if (!planned.record)
            continue;
        planned.listed = as_listed(plan, planned.record, entry);
        g_array_append_val(plan->entries, planned);
    }
    return true;
}

/* The records that `entries` were made for. Most are in the journal; one that it lists again, and
 * that no store held, is only in the operation that first listed it. */
static mc_family *invalidated_by(mc_plan *plan, const mc_journal *journal, GHashTable *entries,
                                 GError **error)
{
    g_autoptr(mc_family) family = mc_family_new();
    g_autoptr(GHashTable) refs = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) relisted = g_ptr_array_new();
    GHashTableIter each;
    g_hash_table_iter_init(&each, entries);
    for (void *key; g_hash_table_iter_next(&each, &key, NULL);) {
        const mc_invalidation *entry = key;
        g_hash_table_add(refs, (void *)entry->ref);
        if (entry->operation != journal->operation->number)
            g_ptr_array_add(relisted, key);
    }
    g_autoptr(GPtrArray) earlier = mc_entries_saved_records(plan->context.archive, relisted, error);
    if (!earlier)
        return NULL;
    for (guint i = 0; i < earlier->len; i++)
        mc_family_add(family, earlier->pdata[i], journal);
    for (guint i = 0; i < journal->noted->len; i++)
        mc_family_add(family, journal->noted->pdata[i], journal);
    for (guint i = 0; g_hash_table_size(refs) && i < journal->edits->len; i++) {
        const mc_record *before = g_array_index(journal->edits, mc_edit, i).before;
        if (before && g_hash_table_contains(refs, MC_RECORD_REF(before)))
            mc_family_add(family, before, journal);
    }
    return g_steal_pointer(&family);
}

/* A vector that was lost is not taken away again. */
static bool recovers_vector(const mc_operation *operation, const mc_edit *edit)
{
    return strcmp(operation->kind, "reindex") == 0 && edit->before && edit->after &&
           !edit->before->vector.len && edit->after->vector.len;
}

static bool plan_reverse(mc_plan *plan, const mc_operation *operation, bool skip_changed,
                         GError **error)
{
    g_autoptr(mc_journal) journal = mc_journal_load(plan, operation, error);
    if (!journal || !relist(plan, operation, error))
        return false;
    plan->unrecoverable = journal->unrecoverable;

    g_autoptr(GHashTable) added = g_hash_table_new(NULL, NULL);
    mc_value_each (id, mc_value_get(operation->details, "added")) {
        g_autofree char *name = mc_str_dup(id->text);
        const mc_invalidation *entry = name ? mc_list_find(plan->list, name) : NULL;
        if (entry && entry->ref)
            g_hash_table_add(added, (void *)entry);
        else if (entry && entry->marks.len)
            g_ptr_array_add(plan->revoke, g_strdup(entry->id));
    }
    g_autoptr(mc_family) invalidated = invalidated_by(plan, journal, added, error);
    if (!invalidated)
        return false;
    g_autoptr(GPtrArray) held = mc_plan_quarantined_entries(plan), own = g_ptr_array_new();
    for (guint i = 0; i < held->len; i++) {
        const mc_invalidation *entry = held->pdata[i];
        if (entry->operation == operation->number || g_hash_table_contains(added, entry))
            g_ptr_array_add(own, (void *)entry);
    }
    g_autoptr(GArray) wanted_edits = g_array_new(FALSE, FALSE, sizeof(mc_wanted_edit));
    for (guint i = 0; i < journal->edits->len; i++) {
        const mc_edit *edit = &g_array_index(journal->edits, mc_edit, i);
        if (recovers_vector(operation, edit))
            continue;
        /* Invalidated records and their copies go back by way of their entries, and not at all if
         * they have been released already. */
        if (!edit->before || !mc_family_of(invalidated, edit->before))
            g_array_append_vals(wanted_edits,
                                &(mc_wanted_edit){{edit->after, edit->before}, operation, true}, 1);
    }
    if (strcmp(operation->kind, "reindex") == 0)
        mc_plan_note(plan, "The indexes stay rebuilt, and scrubbed free space stays empty.");
    return mc_plan_release_entries(plan, own, wanted_edits, skip_changed, error);
}

/* Operations that do something other than edit records. Each function plans the reverse. */
static const struct {
    const char *kind;
    bool (*plan)(mc_plan *plan, const mc_operation *operation, GError **error);
} special[] = {
    {"freeze", mc_freeze_plan_undo},
    {"thaw", mc_freeze_plan_undo},
    {"restore", mc_restore_plan_undo},
};

static bool plan_undo(mc_plan *plan, const mc_operation *operation, bool skip_changed,
                      GError **error)
{
    mc_archive *archive = plan->context.archive;
    const mc_operation *pending = mc_operation_pending(archive), *root = operation;
    if (pending && pending != operation)
        return mc_fail(error, MC_ERROR_CONFLICT, "operation %u (%s) was interrupted; %s",
                       pending->number, pending->kind, mc_operation_advice(pending->kind));
    if (operation->state == MC_OPERATION_ABANDONED || mc_operation_is_undone(archive, operation))
        return mc_fail(error, MC_ERROR_CONFLICT, "operation %u has been reversed already",
                       operation->number);
    if (!pending && strcmp(operation->kind, "forget") == 0)
        return mc_fail(error, MC_ERROR_CONFLICT,
                       "operation %u is a forget, which cannot be undone; to undo an earlier "
                       "operation, give its number",
                       operation->number);
    plan->undone = operation;
    while (undone_by(root) && undone_by(root) < root->number)
        root = mc_operation_find(archive, undone_by(root), NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(special); i++) {
        if (strcmp(root->kind, special[i].kind) == 0)
            return special[i].plan(plan, operation, error);
    }
    return plan_reverse(plan, operation, skip_changed, error);
}

static bool plan_rest(mc_plan *plan, const mc_operation *operation, bool skip_changed,
                      GError **error)
{
    plan->resumed = operation;
    if (mc_value_get(operation->details, "frozen"))
        return mc_freeze_plan_finish(plan, operation, error);
    if (!mc_value_get(operation->details, "revoked"))
        return mc_fail(error, MC_ERROR_UNSUPPORTED,
                       "an interrupted %s cannot be finished; 'memcase undo' clears it away",
                       operation->kind);
    g_autoptr(mc_journal) journal = mc_journal_load(plan, operation, error);
    if (!journal)
        return false;
    plan->unrecoverable = journal->unrecoverable;
    mc_value_each (id, mc_value_get(operation->details, "revoked"))
        g_ptr_array_add(plan->revoke, mc_str_dup(id->text));
    mc_value_each (name, mc_value_get(operation->details, "scrubbed")) {
        g_autofree char *wanted = mc_str_dup(name->text);
        if (wanted && mc_stores_find(plan->estate->stores, wanted))
            mc_plan_scrub(plan, mc_stores_find(plan->estate->stores, wanted));
    }
    g_autoptr(GArray) wanted_edits = g_array_new(FALSE, FALSE, sizeof(mc_wanted_edit));
    for (guint i = 0; i < journal->edits->len; i++)
        g_array_append_vals(
            wanted_edits,
            &(mc_wanted_edit){g_array_index(journal->edits, mc_edit, i), operation, false}, 1);
    return mc_plan_withhold(plan, wanted_edits, error) &&
           mc_plan_reconcile(plan, wanted_edits, skip_changed, error);
}

/* The stores of an interrupted operation may have been left with their file flags lifted. */
static bool keep_frozen(mc_plan *plan, const mc_operation *operation, GError **error)
{
    for (guint i = 0; operation->state == MC_OPERATION_PENDING && i < plan->estate->stores->len;
         i++) {
        mc_store *store = plan->estate->stores->pdata[i];
        if (!plan->act && !mc_freeze_results(plan) && mc_files_frozen(store))
            g_ptr_array_add(plan->acted_on, store);
    }
    return mc_plan_check(plan, error);
}

mc_plan *mc_undo_plan(const mc_plan_context *context, unsigned number, bool skip_changed,
                      GError **error)
{
    g_autoptr(mc_plan) plan = mc_plan_begin(context, "undo", error);
    if (!plan)
        return NULL;
    const mc_operation *operation = number ? mc_operation_find(context->archive, number, error)
                                           : next_to_undo(context->archive);
    if (!operation && !number)
        mc_fail(error, MC_ERROR_NOT_FOUND, "there is nothing to undo");
    return operation && plan_undo(plan, operation, skip_changed, error) &&
                   keep_frozen(plan, operation, error)
               ? g_steal_pointer(&plan)
               : NULL;
}

mc_plan *mc_finish_plan(const mc_plan_context *context, bool skip_changed, GError **error)
{
    const mc_operation *operation = mc_operation_pending(context->archive);
    if (!operation) {
        mc_fail(error, MC_ERROR_NOT_FOUND, "no operation is unfinished");
        return NULL;
    }
    g_autoptr(mc_plan) plan = mc_plan_begin(context, operation->kind, error);
    return plan && plan_rest(plan, operation, skip_changed, error) &&
                   keep_frozen(plan, operation, error)
               ? g_steal_pointer(&plan)
               : NULL;
}
