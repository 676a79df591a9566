/* LangGraph's threads whose id names the owner. A checkpoint that has lost its messages is no
 * record, so their rows go in an operation of their own, once nothing else is seen to be in them.
 */
#include "case/forget/forget_private.h"
#include "case/forget/keys.h"
#include "format/json_out.h"
#include "recover/plan/plan_private.h"
#include "store/message.h"
#include "store/table/attached.h"
#include "store/table/row_record.h"

typedef struct {
    mc_forgetting *job;
    mc_plan *plan;
    mc_store *store;
    const mc_file *file;
    mc_database *database;
    mc_arena *arena;
    GHashTable *threads; /* a set of mc_str */
} sweep;

static bool is_of_saver(const mc_table *table)
{
    return table->kind == MC_TABLE_ORDINARY && !table->is_partitioned &&
           mc_is_one_of(mc_table_root(table)->base,
                        "checkpoints writes checkpoint_writes checkpoint_blobs") &&
           mc_table_has_columns(table, "thread_id checkpoint_ns");
}

static bool each_row(sweep *s, mc_database *database, mc_row_fn take, const char *needed,
                     GError **error)
{
    for (guint i = 0; i < database->schema->tables->len; i++) {
        const mc_table *table = database->schema->tables->pdata[i];
        if (!is_of_saver(table))
            continue;
        g_autoptr(GPtrArray) columns = needed ? mc_table_columns(table, needed) : NULL;
        mc_row_query query = {.take = take, .data = s, .arena = s->arena, .columns = columns};
        if (!database->engine->rows(database, table, &query, error))
            return false;
    }
    return true;
}

static bool had_records_in(const sweep *s, mc_str thread)
{
    for (guint i = 0; i < s->job->own->len; i++) {
        const mc_record *record = s->job->own->pdata[i];
        if (mc_str_equal(record->session, thread) &&
            strcmp(record->store->name, s->store->name) == 0)
            return true;
    }
    return false;
}

static bool note_thread(const mc_row *row, void *data, GError **error G_GNUC_UNUSED)
{
    sweep *s = data;
    mc_str thread = mc_value_get_str(row->cells, "thread_id");
    if (mc_key_names_them(s->job, thread, false) && !g_hash_table_contains(s->threads, &thread) &&
        (mc_key_is_theirs(s->job, thread, MC_STR_NONE) || had_records_in(s, thread)))
        g_hash_table_add(s->threads, mc_str_key(thread));
    return true;
}

static bool find_threads(mc_database *database, const mc_file *file G_GNUC_UNUSED, void *data,
                         GError **error)
{
    return each_row(data, database, note_thread, "thread_id", error);
}

static bool spare_used(const mc_record *record, void *data, GError **error G_GNUC_UNUSED)
{
    const sweep *s = data;
    bool is_placeholder =
        mc_is_notice(record->text) && (!record->owner.len || mc_forget_owns(s->job, record));
    if (record->session.len && !is_placeholder)
        g_hash_table_remove(s->threads, &record->session);
    return true;
}

/* Saved as the owner's, the row is erased from the archive with the rest. */
static bool take_row(const mc_row *row, void *data, GError **error G_GNUC_UNUSED)
{
    const sweep *s = data;
    mc_str thread = mc_value_get_str(row->cells, "thread_id");
    if (!g_hash_table_contains(s->threads, &thread))
        return true;
    mc_record beside = mc_record_blank(s->store);
    beside.owner = mc_str_of(s->job->owner);
    beside.tenant = mc_str_of(s->job->request.tenant);
    beside.file = mc_str_of(s->file ? s->file->name : NULL);
    beside.path = mc_str_of(s->file ? s->file->path : s->store->path);
    mc_record record = mc_row_record(s->database, row, row->cells, &beside, s->arena);
    mc_plan_edit(s->plan, mc_plan_keep(s->plan, &record), NULL);
    return true;
}

static bool take_rows(mc_database *database, const mc_file *file, void *data, GError **error)
{
    sweep *s = data;
    s->database = database;
    s->file = file;
    return each_row(s, database, take_row, NULL, error);
}

static bool plan_store(mc_forgetting *job, mc_plan *plan, mc_store *store, GError **error)
{
    if (store->status != MC_STATUS_OK || !mc_store_editable(store, NULL) ||
        !store->importer->open_database)
        return true;
    g_autoptr(mc_arena) arena = mc_arena_new();
    g_autoptr(GHashTable) threads = mc_str_table_new(NULL);
    sweep s = {.job = job, .plan = plan, .store = store, .arena = arena, .threads = threads};
    if (!mc_tables_each_database(store, find_threads, &s, error))
        return false;
    if (g_hash_table_size(threads) && !mc_store_read(store, MC_WANT_COPIES, spare_used, &s, error))
        return false;
    if (!g_hash_table_size(threads) || store->status != MC_STATUS_OK)
        return true;
    GHashTableIter each;
    g_hash_table_iter_init(&each, threads);
    for (void *thread; g_hash_table_iter_next(&each, &thread, NULL);)
        mc_intmap_set(&job->gone_threads, mc_forget_thread_hash(store, *(const mc_str *)thread), 1);
    mc_plan_scrub(plan, store);
    mc_json_put_text(plan->details, NULL, store->name);
    return mc_tables_each_database(store, take_rows, &s, error);
}

uint64_t mc_forget_thread_hash(const mc_store *store, mc_str thread)
{
    return mc_hash_chain(mc_hash(mc_str_of(store->name)), mc_hash(thread));
}

bool mc_forget_threads(mc_forgetting *job, GError **error)
{
    if (!job->owner)
        return true;
    g_autoptr(mc_plan) plan = mc_plan_new(&job->context, job->plan->kind, error);
    if (!plan)
        return false;
    g_autoptr(GPtrArray) stores = mc_plan_stores(plan);
    mc_json_begin_array(plan->details, "scrubbed");
    for (guint i = 0; i < stores->len; i++) {
        if (!plan_store(job, plan, stores->pdata[i], error))
            return false;
    }
    mc_json_end_array(plan->details);
    if (!plan->edits->len)
        return true;
    g_autoptr(GPtrArray) touched = mc_plan_touched(plan);
    return mc_plan_read(plan, touched, true, NULL, NULL, error) && mc_plan_check(plan, error) &&
           mc_plan_apply(plan, error);
}
