/* LangGraph's threads whose id names the owner. A checkpoint that has lost its messages is no
 * record, so their rows go in an operation of their own, once nothing else is seen to be in them.
 */
#include "recover/threads.h"
#include "case/forget/forget_private.h"
#include "case/forget/keys.h"
#include "format/json_out.h"
#include "recover/plan/plan_private.h"

typedef struct {
    mc_forgetting *job;
    mc_plan *plan;
    mc_store *store;
} sweep;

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

static bool is_theirs(mc_str thread, void *data)
{
    const sweep *s = data;
    return mc_key_names_them(s->job, thread, false) &&
           (mc_key_is_theirs(s->job, thread, MC_STR_NONE) || had_records_in(s, thread));
}

static bool owns(const mc_record *notice, void *data)
{
    return mc_forget_owns(((const sweep *)data)->job, notice);
}

/* Saved as the owner's, the row is erased from the archive with the rest. */
static bool take_row(const mc_record *row, void *data, GError **error G_GNUC_UNUSED)
{
    const sweep *s = data;
    mc_record theirs = *row;
    theirs.owner = mc_str_of(s->job->owner);
    theirs.tenant = mc_str_of(s->job->request.tenant);
    mc_plan_edit(s->plan, mc_plan_keep(s->plan, &theirs), NULL);
    return true;
}

static bool plan_store(mc_forgetting *job, mc_plan *plan, mc_store *store, GError **error)
{
    if (!mc_store_editable(store, NULL))
        return true;
    sweep s = {.job = job, .plan = plan, .store = store};
    mc_thread_choice choice = {.is_wanted = is_theirs, .may_go = owns, .data = &s};
    g_autoptr(GHashTable) threads = mc_threads_emptied(store, &choice, error);
    if (!threads || !g_hash_table_size(threads))
        return threads;
    GHashTableIter each;
    g_hash_table_iter_init(&each, threads);
    for (void *thread; g_hash_table_iter_next(&each, &thread, NULL);)
        mc_intmap_set(&job->gone_threads, mc_forget_thread_hash(store, *(const mc_str *)thread), 1);
    mc_plan_scrub(plan, store);
    mc_json_put_text(plan->details, NULL, store->name);
    return mc_threads_each_row(store, threads, take_row, &s, error);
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
