#include "recover/freeze/late_writes.h"
#include "recover/plan/plan_private.h"

typedef struct {
    mc_plan *plan;
    mc_freeze_result *result;
    GHashTable *expected; /* how many of each version there should be */
    int64_t total;
    mc_tally *followed; /* keys of the rows that a repair changed by a foreign key */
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
    if (!record || record->state != MC_STATE_LIVE ||
        strcmp(record->store->name, l->result->store->name) != 0 || was_followed(l, record))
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

/* The index of the operation that froze the store, or of none. */
static guint last_freeze(const GPtrArray *operations, const char *name)
{
    for (guint i = operations->len; i-- > 0;) {
        const mc_operation *operation = operations->pdata[i];
        if (operation->state == MC_OPERATION_DONE &&
            mc_value_has_string(mc_value_get(operation->details, "frozen"), name))
            return i;
    }
    return operations->len;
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
    return operation->state == MC_OPERATION_DONE && operation->edit_count &&
           (!undone || undone->state != MC_OPERATION_ABANDONED);
}

static bool note_followed(ledger *l, const mc_operation *operation, GError **error)
{
    g_autoptr(mc_saved_edits) saved =
        mc_operation_edits(l->plan->context.archive, operation, NULL, error);
    for (guint i = 0; saved && i < saved->edits->len; i++) {
        const mc_record *record = mc_edit_subject(&g_array_index(saved->edits, mc_edit, i));
        if (record->flags & MC_RECORD_DEPENDENT)
            mc_tally_add(l->followed, mc_record_key_hash(record));
    }
    return saved;
}

static bool allow_for(ledger *l, const mc_operation *operation, GError **error)
{
    g_autoptr(mc_saved_edits) saved =
        mc_operation_edits(l->plan->context.archive, operation, NULL, error);
    for (guint i = 0; saved && i < saved->edits->len; i++) {
        if (mc_edit_subject(&g_array_index(saved->edits, mc_edit, i))->state == MC_STATE_FRAME)
            continue;
        add(l, g_array_index(saved->edits, mc_edit, i).after, 1);
        add(l, g_array_index(saved->edits, mc_edit, i).before, -1);
    }
    return saved;
}

bool mc_freeze_find_late_writes(mc_plan *plan, mc_freeze_result *result, GError **error)
{
    mc_archive *archive = plan->context.archive;
    const GPtrArray *operations = mc_operations(archive, error);
    guint first = last_freeze(operations, result->store->name);
    const mc_snapshot *snapshot =
        first < operations->len ? snapshot_of(archive, operations->pdata[first]) : NULL;
    if (!snapshot)
        return true;
    g_autoptr(mc_feed) feed = mc_snapshot_feed(archive, snapshot, error);
    g_autoptr(GHashTable) expected = g_hash_table_new(NULL, NULL);
    g_autoptr(mc_tally) followed = mc_tally_new();
    ledger l = {.plan = plan, .result = result, .expected = expected, .followed = followed};
    for (guint i = first + 1; feed && i < operations->len; i++) {
        if (has_effect(operations, operations->pdata[i]) &&
            !note_followed(&l, operations->pdata[i], error))
            return false;
    }
    for (guint i = 0; feed && i < feed->stores->len; i++) {
        mc_store *then = feed->stores->pdata[i];
        if (strcmp(then->name, result->store->name) != 0 || then->status != MC_STATUS_OK)
            continue;
        if (!feed->play_store(feed, then, MC_WANT_NATIVE, expect, &l, error))
            return false;
        for (guint j = first + 1; j < operations->len; j++) {
            const mc_operation *operation = operations->pdata[j];
            if (has_effect(operations, operation) && !allow_for(&l, operation, error))
                return false;
        }
        if (!mc_store_read(result->store, MC_WANT_NATIVE, meet, &l, error))
            return false;
        result->vanished = result->store->status == MC_STATUS_OK ? (size_t)l.total : 0;
    }
    return feed;
}
