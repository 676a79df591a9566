#include "recover/freeze/late_writes.h"
#include "recover/freeze/recut.h"
#include "recover/plan/plan_private.h"

typedef struct {
    mc_plan *plan;
    mc_freeze_result *result;
    GHashTable *expected; /* how many of each version there should be */
    int64_t total;
    const mc_tally *followed; /* keys of the rows that a repair changed by a foreign key */
    const mc_tally *unsure;   /* versions that an unfinished repair may have made or removed */
    GPtrArray *missing;
} ledger;

/* The key of an item starts with that of its row. */
static bool was_followed(const ledger *l, const mc_record *record)
{
    mc_record row = *record;
    for (size_t end = 0; l->followed->map.count && end <= record->key.len; end++) {
        row.key.len = end;
        if ((end == record->key.len || record->key.ptr[end] == '/') &&
            mc_tally_get(l->followed, mc_record_key_hash(&row)))
            return true;
    }
    return false;
}

static int64_t add(ledger *l, const mc_record *record, int change)
{
    if (!record || record->state != MC_STATE_LIVE || was_followed(l, record) ||
        (l->unsure->map.count && mc_tally_get(l->unsure, mc_record_version_hash(record))))
        return 0;
    void *hash = GSIZE_TO_POINTER(mc_record_version_hash(record));
    int count = GPOINTER_TO_INT(g_hash_table_lookup(l->expected, hash));
    if (count + change >= 0) {
        g_hash_table_insert(l->expected, hash, GINT_TO_POINTER(count + change));
        l->total += change;
    }
    return count + change;
}

static bool expect(const mc_record *record, void *data, GError **error G_GNUC_UNUSED)
{
    add(data, record, 1);
    return true;
}

static bool meet(const mc_record *record, void *data, GError **error G_GNUC_UNUSED)
{
    ledger *l = data;
    if (add(l, record, -1) < 0)
        g_ptr_array_add(l->result->got_through, mc_plan_keep(l->plan, record));
    return true;
}

static bool note_missing(const mc_record *record, void *data, GError **error G_GNUC_UNUSED)
{
    ledger *l = data;
    if (record &&
        g_hash_table_lookup(l->expected, GSIZE_TO_POINTER(mc_record_version_hash(record)))) {
        add(l, record, -1);
        g_ptr_array_add(l->missing, mc_plan_keep(l->plan, record));
    }
    return true;
}

/* The freeze took its snapshot once the guards stood, which is the first after it began. */
static const mc_snapshot *snapshot_of(mc_archive *archive, const mc_operation *freeze)
{
    const GPtrArray *snapshots = mc_snapshots(archive);
    for (guint i = 0; i < snapshots->len; i++) {
        const mc_snapshot *snapshot = snapshots->pdata[i];
        if (snapshot->entry->number > freeze->begun->number &&
            snapshot->entry->number < freeze->ended->number)
            return snapshot;
    }
    return NULL;
}

/* An interrupted operation and the undo that reversed it cancel out, however far it had come. */
static bool has_effect(const GPtrArray *operations, const mc_operation *operation)
{
    int64_t number = mc_value_get_integer(operation->details, "undoes", 0);
    const mc_operation *undone =
        number > 0 && number <= operations->len ? operations->pdata[number - 1] : NULL;
    return operation->state != MC_OPERATION_ABANDONED && operation->edit_count &&
           (!undone || undone->state != MC_OPERATION_ABANDONED);
}

/* What memcase itself has changed since a freeze. */
typedef struct {
    GPtrArray *saved;     /* of mc_saved_edits */
    GHashTable *by_store; /* their edits, oldest first, by the store's name */
    mc_tally *followed, *unsure;
} repairs;

static void clear_repairs(repairs *since)
{
    g_hash_table_unref(since->by_store);
    g_ptr_array_unref(since->saved);
    mc_tally_free(since->followed);
    mc_tally_free(since->unsure);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(repairs, clear_repairs)

static bool add_repair(repairs *since, mc_archive *archive, const mc_operation *operation,
                       GError **error)
{
    mc_saved_edits *saved = mc_operation_edits(archive, operation, NULL, error);
    if (!saved)
        return false;
    g_ptr_array_add(since->saved, saved);
    for (guint i = 0; i < saved->edits->len; i++) {
        const mc_edit *edit = &g_array_index(saved->edits, mc_edit, i);
        const mc_record *record = mc_edit_subject(edit);
        if (record->flags & MC_RECORD_DEPENDENT)
            mc_tally_add(since->followed, mc_record_key_hash(record));
        if (operation->state == MC_OPERATION_PENDING) {
            mc_tally_add(since->unsure, mc_record_version_hash(record));
            mc_tally_add(since->unsure, mc_record_version_hash(edit->after ?: record));
        }
        if (record->state != MC_STATE_FRAME)
            mc_str_lists_add(since->by_store, mc_str_of(record->store->name), edit);
    }
    return true;
}

static bool compare(mc_plan *plan, mc_freeze_result *result, mc_feed *feed, mc_store *then,
                    const repairs *since, GError **error)
{
    g_autoptr(GHashTable) expected = g_hash_table_new(NULL, NULL);
    ledger l = {.plan = plan,
                .result = result,
                .expected = expected,
                .followed = since->followed,
                .unsure = since->unsure};
    if (!feed->play_store(feed, then, MC_WANT_NATIVE, expect, &l, error))
        return false;
    const GPtrArray *edits = mc_str_lists_get(since->by_store, mc_str_of(then->name));
    for (guint i = 0; i < edits->len; i++) {
        add(&l, ((const mc_edit *)edits->pdata[i])->after, 1);
        add(&l, ((const mc_edit *)edits->pdata[i])->before, -1);
    }
    if (!mc_store_read(result->store, MC_WANT_NATIVE, meet, &l, error))
        return false;
    result->vanished = result->store->status == MC_STATUS_OK ? (size_t)l.total : 0;
    if (!result->vanished || !edits->len || !result->store->importer->find_saved)
        return true;
    g_autoptr(GPtrArray) missing = l.missing = g_ptr_array_new();
    for (guint i = 0; i < edits->len; i++)
        note_missing(((const mc_edit *)edits->pdata[i])->after, &l, NULL);
    if (!feed->play_store(feed, then, MC_WANT_NATIVE, note_missing, &l, error) ||
        !mc_recut_excuse(result->store, missing, result->got_through, error))
        return false;
    result->vanished = missing->len;
    return true;
}

/* `frozen` has the results of the stores that the operation at `index` was the last to freeze. */
static bool compare_all(mc_plan *plan, GHashTable *frozen, const GPtrArray *operations, guint index,
                        GError **error)
{
    mc_archive *archive = plan->context.archive;
    const mc_snapshot *snapshot = snapshot_of(archive, operations->pdata[index]);
    if (!snapshot)
        return true;
    g_autoptr(mc_feed) feed = mc_snapshot_feed(archive, snapshot, error);
    if (!feed)
        return false;
    g_auto(repairs) since = {g_ptr_array_new_with_free_func((GDestroyNotify)mc_saved_edits_free),
                             mc_str_lists_new(), mc_tally_new(), mc_tally_new()};
    for (guint i = index + 1; i < operations->len; i++) {
        if (has_effect(operations, operations->pdata[i]) &&
            !add_repair(&since, archive, operations->pdata[i], error))
            return false;
    }
    for (guint i = 0; i < feed->stores->len; i++) {
        mc_store *then = feed->stores->pdata[i];
        mc_freeze_result *result = g_hash_table_lookup(frozen, then->name);
        if (result && then->status == MC_STATUS_OK &&
            !compare(plan, result, feed, then, &since, error))
            return false;
    }
    return true;
}

bool mc_freeze_find_late_writes(mc_plan *plan, const GPtrArray *results, GError **error)
{
    g_autoptr(GHashTable) left = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < results->len; i++) {
        mc_freeze_result *result = results->pdata[i];
        if (result->frozen)
            g_hash_table_insert(left, result->store->name, result);
    }
    const GPtrArray *operations = mc_operations(plan->context.archive, error);
    for (guint i = operations->len; g_hash_table_size(left) && i-- > 0;) {
        const mc_operation *operation = operations->pdata[i];
        if (operation->state != MC_OPERATION_DONE)
            continue;
        g_autoptr(GHashTable) frozen = g_hash_table_new(g_str_hash, g_str_equal);
        mc_value_each (named, mc_value_get(operation->details, "frozen")) {
            g_autofree char *name = mc_str_dup(named->text);
            void *key, *result;
            if (name && g_hash_table_steal_extended(left, name, &key, &result))
                g_hash_table_insert(frozen, key, result);
        }
        if (g_hash_table_size(frozen) && !compare_all(plan, frozen, operations, i, error))
            return false;
    }
    return true;
}
