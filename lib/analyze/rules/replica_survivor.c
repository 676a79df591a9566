#include "analyze/rule.h"

typedef struct {
    bool has_replica;
    GArray *lingering; /* ordinals */
} comparison;

/* Replicas are not registered with their primaries, so any store in service will do as one. */
static bool is_original(const mc_store *store)
{
    return store->role != MC_ROLE_REPLICA && store->role != MC_ROLE_BACKUP &&
           store->role != MC_ROLE_LOG;
}

static bool start(mc_run *run, void **state, GError **error G_GNUC_UNUSED)
{
    const GPtrArray *stores = mc_run_stores(run);
    comparison *c = *state = g_new(comparison, 1);
    *c = (comparison){false, g_array_new(FALSE, FALSE, sizeof(uint32_t))};
    for (guint i = 0; i < stores->len; i++)
        c->has_replica |= ((const mc_store *)stores->pdata[i])->role == MC_ROLE_REPLICA;
    return true;
}

static void look(const mc_subject *subject, void *state)
{
    const mc_store *store = subject->record->store;
    const mc_record_summary *summary = subject->summary;
    if (((const comparison *)state)->has_replica && subject->record->text.len &&
        (is_original(store) || store->role == MC_ROLE_REPLICA))
        mc_subject_note(
            subject, mc_hash_chain(summary->text, (uint64_t)summary->tenant << 32 | summary->owner),
            is_original(store));
}

/* What an unread primary holds is unknown, so nothing can be said to be missing from it. */
static const char *obstacle(const GPtrArray *stores)
{
    bool any = false;
    for (guint i = 0; i < stores->len; i++) {
        const mc_store *store = stores->pdata[i];
        if (is_original(store) && store->status != MC_STATUS_OK)
            return "a store that could be its primary was not read in full";
        any |= is_original(store);
    }
    return any ? NULL : "its primary is not among the stores";
}

static void choose(mc_run *run, void *state)
{
    comparison *c = state;
    size_t count;
    const mc_note *notes = mc_run_notes(run, &count);
    if (obstacle(mc_run_stores(run)))
        return;
    for (size_t first = 0, end; first < count; first = end) {
        bool held = false;
        end = mc_notes_end(notes, count, first);
        for (size_t i = first; i < end; i++)
            held |= notes[i].value;
        for (size_t i = first; !held && i < end; i++) {
            mc_run_want(run, notes[i].ordinal);
            g_array_append_vals(c->lingering, &notes[i].ordinal, 1);
        }
    }
}

static int compare_ordinals(const void *a, const void *b)
{
    return (*(const uint32_t *)a > *(const uint32_t *)b) -
           (*(const uint32_t *)a < *(const uint32_t *)b);
}

static bool finish(mc_run *run, void *state, GError **error G_GNUC_UNUSED)
{
    const comparison *c = state;
    const GPtrArray *stores = mc_run_stores(run);
    const char *why = obstacle(stores);
    for (guint i = 0; why && i < stores->len; i++) {
        if (((const mc_store *)stores->pdata[i])->role == MC_ROLE_REPLICA)
            mc_run_gap(run, stores->pdata[i], why);
    }
    g_array_sort(c->lingering, compare_ordinals);
    for (guint i = 0; i < c->lingering->len; i++) {
        const mc_record *record = mc_run_record(run, g_array_index(c->lingering, uint32_t, i));
        if (record)
            mc_finding_add(
                mc_run_report(run, record->store->name, MC_SEVERITY_MEDIUM,
                              "Records linger in the replica %s that its primary does not hold.",
                              record->store->name),
                record);
    }
    return true;
}

static void free_comparison(void *state)
{
    g_array_unref(((comparison *)state)->lingering);
    g_free(state);
}

const mc_rule mc_rule_replica_survivor = {
    .name = "replica-survivor",
    .summary = "A replica still has a record that its primary does not",
    .start = start,
    .look = look,
    .choose = choose,
    .finish = finish,
    .free_state = free_comparison,
};
