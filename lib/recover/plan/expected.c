#include "recover/plan/expected.h"
#include "recover/plan/plan_private.h"

/* How many records of one version there are before the edits, and are to be after them. */
typedef struct {
    int64_t before, after;
    const mc_record *record;
} expectation;

static void expect(GHashTable *expected, const mc_plan *plan, const mc_record *record, int change)
{
    uint64_t hash = record ? mc_record_version_hash(record) : 0;
    expectation *e = record ? g_hash_table_lookup(expected, GSIZE_TO_POINTER(hash)) : NULL;
    if (record && !e) {
        e = g_new(expectation, 1);
        *e = (expectation){mc_tally_get(plan->versions, hash), mc_tally_get(plan->versions, hash),
                           record};
        g_hash_table_insert(expected, GSIZE_TO_POINTER(hash), e);
    }
    if (e)
        e->after += change;
}

GHashTable *mc_expected_new(const mc_plan *plan)
{
    GHashTable *expected = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (guint i = 0; i < plan->edits->len; i++) {
        expect(expected, plan, g_array_index(plan->edits, mc_edit, i).before, -1);
        expect(expected, plan, g_array_index(plan->edits, mc_edit, i).after, 1);
    }
    return expected;
}

const mc_record *mc_expected_missed(const mc_plan *plan, GHashTable *expected, bool after)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, expected);
    for (void *hash, *value; g_hash_table_iter_next(&each, &hash, &value);) {
        const expectation *e = value;
        if (mc_tally_get(plan->versions, GPOINTER_TO_SIZE(hash)) != (after ? e->after : e->before))
            return e->record;
    }
    return NULL;
}

GHashTable *mc_expected_by_store(GHashTable *expected)
{
    GHashTable *sought = mc_str_lists_new();
    GHashTableIter each;
    g_hash_table_iter_init(&each, expected);
    for (void *value; g_hash_table_iter_next(&each, NULL, &value);) {
        const mc_record *record = ((const expectation *)value)->record;
        mc_str_lists_add(sought, mc_str_of(record->store->name), record);
    }
    return sought;
}

bool mc_expected_in_copy(const mc_plan *plan, mc_store *copy, const GArray *edits, GError **error)
{
    mc_plan trial = *plan;
    trial.edits = (GArray *)edits;
    g_autoptr(GHashTable) expected = mc_expected_new(&trial);
    g_autoptr(GPtrArray) stores = g_ptr_array_new();
    g_ptr_array_add(stores, copy);
    trial.versions = trial.repeated_keys = NULL;
    bool read = mc_plan_read_stores(&trial, stores, false, NULL, NULL, error);
    const mc_record *wrong = read ? mc_expected_missed(&trial, expected, true) : NULL;
    mc_tally_free(trial.versions);
    mc_tally_free(trial.repeated_keys);
    return read && (!wrong || mc_fail(error, MC_ERROR_FAILED, "%s would not read back as planned",
                                      MC_RECORD_REF(wrong)));
}
