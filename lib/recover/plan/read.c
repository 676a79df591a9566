/* Counting what the stores hold, for a plan to be built and proved by. */
#include "recover/plan/plan_private.h"
#include "store/table/edit.h"
#include "store/whole_file.h"

typedef struct {
    mc_plan *plan;
    mc_sink sink;
    void *data;
} reading;

static bool read_record(const mc_record *record, void *data, GError **error)
{
    const reading *s = data;
    if (record->state == MC_STATE_DELETED)
        return true;
    mc_tally_add(s->plan->versions, mc_record_version_hash(record));
    if (mc_record_key_repeats(record))
        mc_tally_add(s->plan->repeated_keys, mc_record_key_hash(record));
    return !s->sink || s->sink(record, s->data, error);
}

typedef struct {
    reading reading;
    mc_tally *found;
} row_search;

/* The read may have given the same row as a record. */
static bool count_row(const mc_record *record, void *data, GError **error)
{
    row_search *s = data;
    mc_plan *plan = s->reading.plan;
    uint64_t hash = mc_record_version_hash(record);
    if (mc_tally_add(s->found, hash) <= mc_tally_get(plan->versions, hash))
        return true;
    mc_tally_add(plan->bare_rows, hash);
    return read_record(record, &s->reading, error);
}

static bool find_rows(mc_plan *plan, mc_store *store, const GPtrArray *records, mc_sink sink,
                      void *data, GError **error)
{
    g_autoptr(mc_tally) found = mc_tally_new();
    row_search search = {{plan, sink, data}, found};
    g_autoptr(GPtrArray) rest = g_ptr_array_new();
    for (guint i = 0; i < records->len; i++) {
        const mc_record *record = records->pdata[i];
        if (record->state != MC_STATE_FRAME)
            g_ptr_array_add(rest, (void *)record);
        else if (mc_whole_file_is(store, record->file, record) &&
                 !count_row(record, &search, error))
            return false;
    }
    return !rest->len || store->status == MC_STATUS_UNREADABLE ||
           (store->importer && store->importer->find_saved
                ? store->importer->find_saved
                : mc_tables_find_saved)(store, rest, count_row, &search, error);
}

bool mc_plan_find_rows(mc_plan *plan, const GPtrArray *stores, const GPtrArray *records,
                       mc_sink sink, void *data, GError **error)
{
    g_autoptr(GHashTable) by_store = mc_str_lists_new();
    for (guint i = 0; i < records->len; i++) {
        const mc_record *record = records->pdata[i];
        mc_str_lists_add(by_store, mc_str_of(record->store->name), record);
    }
    for (guint i = 0; i < stores->len; i++) {
        mc_store *store = stores->pdata[i];
        const GPtrArray *own = mc_str_lists_get(by_store, mc_str_of(store->name));
        if (own->len && !find_rows(plan, store, own, sink, data, error))
            return false;
    }
    return true;
}

bool mc_plan_count_rows(mc_plan *plan, const GPtrArray *stores, GError **error)
{
    g_autoptr(GPtrArray) records = g_ptr_array_new();
    for (guint i = 0; i < 2 * plan->edits->len; i++) {
        const mc_edit *edit = &g_array_index(plan->edits, mc_edit, i / 2);
        const mc_record *record = i % 2 ? edit->after : edit->before;
        uint64_t hash = record ? mc_record_version_hash(record) : 0;
        if (record && (record->flags & MC_RECORD_DEPENDENT || record->state == MC_STATE_FRAME ||
                       mc_tally_get(plan->bare_rows, hash) ||
                       (record == edit->after && !mc_tally_get(plan->versions, hash))))
            g_ptr_array_add(records, (void *)record);
    }
    return mc_plan_find_rows(plan, stores, records, NULL, NULL, error);
}

/* A log that shares its file with a store may lose evidence when that is repaired. */
static GPtrArray *with_shared_logs(const mc_plan *plan, const GPtrArray *stores)
{
    GPtrArray *all = g_ptr_array_new();
    g_ptr_array_extend(all, (GPtrArray *)stores, NULL, NULL);
    for (guint i = 0; plan->estate && i < plan->estate->stores->len; i++) {
        mc_store *log = plan->estate->stores->pdata[i];
        if (log->role == MC_ROLE_LOG && log->importer && log->importer->shares_file)
            g_ptr_array_add(all, log);
    }
    return all;
}

static bool read_unless_event(const mc_record *record, void *data, GError **error)
{
    return record->store->role == MC_ROLE_LOG || read_record(record, data, error);
}

bool mc_plan_read_stores(mc_plan *plan, const GPtrArray *stores, bool snapshot, mc_sink sink,
                         void *data, GError **error)
{
    mc_tally_free(plan->versions);
    mc_tally_free(plan->repeated_keys);
    plan->versions = mc_tally_new();
    plan->repeated_keys = mc_tally_new();
    reading s = {plan, sink, data};
    if (snapshot) {
        g_autofree char *reason = g_strconcat("before ", plan->kind, NULL);
        mc_snapshot_request request = {.reason = reason,
                                       .with_deleted = plan->with_deleted,
                                       .tee = read_unless_event,
                                       .tee_data = &s};
        g_autoptr(GPtrArray) all = with_shared_logs(plan, stores);
        plan->snapshot = mc_snapshot_take(plan->context.archive, all, &request, error);
        return plan->snapshot && mc_plan_count_rows(plan, stores, error);
    }
    mc_want want = MC_WANT_COPIES | MC_WANT_NATIVE | (sink ? MC_WANT_VECTOR : 0);
    for (guint i = 0; i < stores->len; i++) {
        if (!mc_store_read(stores->pdata[i], want, read_record, &s, error))
            return false;
    }
    return mc_plan_count_rows(plan, stores, error);
}

bool mc_plan_read(mc_plan *plan, const GPtrArray *stores, bool last, mc_sink sink, void *data,
                  GError **error)
{
    plan->snapshot = NULL;
    g_clear_pointer(&plan->to_snapshot, g_ptr_array_unref);
    if (last && !plan->context.at_once) {
        plan->to_snapshot = g_ptr_array_new();
        g_ptr_array_extend(plan->to_snapshot, (GPtrArray *)stores, NULL, NULL);
    }
    return mc_plan_read_stores(plan, stores, last && plan->context.at_once && stores->len, sink,
                               data, error);
}
