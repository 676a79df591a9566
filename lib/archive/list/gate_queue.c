#include "archive/list/gate_queue.h"

#include "archive/ledger/record_line.h"
#include "format/json_out.h"

#define ACTION "gate"

bool mc_gate_queue_add(mc_archive *archive, mc_gate_counts counts, const GPtrArray *records,
                       GError **error)
{
    g_autoptr(mc_change) change = mc_change_new(archive, ACTION, NULL, error);
    if (!change)
        return false;

    mc_change_set_count(change, counts.denied + counts.held);
    mc_json_put_int(mc_change_members(change), "denied", counts.denied);
    mc_json_put_int(mc_change_members(change), "held", counts.held);
    for (guint i = 0; i < records->len; i++)
        if (!mc_change_save_record(change, mc_change_begin_line(change, MC_SHEET_HELD),
                                   records->pdata[i], error))
            return false;
    return mc_change_commit(change, error);
}

mc_gate_counts mc_gate_queue_counts(const mc_archive *archive)
{
    const GPtrArray *entries = mc_ledger_entries(archive);
    mc_gate_counts counts = {0};

    for (guint i = 0; i < entries->len; i++) {
        const mc_entry *entry = entries->pdata[i];
        if (strcmp(entry->action, ACTION) == 0) {
            counts.denied += mc_value_get_integer(entry->value, "denied", 0);
            counts.held += mc_value_get_integer(entry->value, "held", 0);
        }
    }
    return counts;
}

typedef struct {
    const mc_verdicts *verdicts;
    mc_saved_stores *stores;
    GHashTable *keys;
    GPtrArray *records;
} queue;

static bool load_line(void *data, const mc_entry *entry G_GNUC_UNUSED, const mc_line *line,
                      const mc_value *value, GError **error)
{
    queue *q = data;
    if (!value)
        return true;
    g_autoptr(mc_record) record = mc_saved_record(line, q->stores, error);
    if (!record)
        return false;
    if (mc_verdicts_on(q->verdicts, record) == MC_VERDICT_NONE &&
        g_hash_table_add(q->keys, mc_str_key(record->key)))
        g_ptr_array_add(q->records, g_steal_pointer(&record));
    return true;
}

GPtrArray *mc_gate_queue_waiting(mc_archive *archive, GError **error)
{
    g_autoptr(mc_verdicts) verdicts = mc_verdicts_load(archive, error);
    g_autoptr(GHashTable) keys = mc_str_table_new(NULL);
    g_autoptr(GPtrArray) records = mc_record_array_new();
    g_auto(mc_saved_stores) stores = {0};
    queue q = {.verdicts = verdicts, .stores = &stores, .keys = keys, .records = records};

    if (!verdicts || !mc_ledger_each(archive, MC_SHEET_HELD, load_line, &q, error))
        return NULL;
    return g_steal_pointer(&records);
}
