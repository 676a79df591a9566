#include "recover/quarantine_targets.h"
#include "archive/list/matcher.h"
#include "archive/snapshot/resolve.h"
#include "recover/plan/plan_private.h"

typedef struct {
    mc_plan *plan;
    const mc_quarantine_request *request;
    mc_verdicts *verdicts;
    GPtrArray *stores;

    /* For one read. */
    mc_targets *targets;
    mc_list_matcher *matcher; /* of the entries that the targets would get */
    GArray *hits;
    mc_selector *selector;
    GPtrArray *filtered; /* of mc_record: what the filter alone picks */
} search;

bool mc_quarantine_is_poison(const mc_quarantine_request *request, mc_verdicts *verdicts,
                             const mc_record *record)
{
    return request->poison || mc_verdicts_on(verdicts, record) == MC_VERDICT_POISON ||
           mc_verdicts_beside(verdicts, record);
}

mc_scope mc_quarantine_scope(const mc_quarantine_request *request, mc_verdicts *verdicts,
                             const mc_record *record)
{
    return request->scope
               ? *request->scope
               : mc_scope_default(record, mc_quarantine_is_poison(request, verdicts, record));
}

static bool look_at(const mc_record *record, void *data, GError **error G_GNUC_UNUSED)
{
    search *s = data;
    /* A file that is read in parts can still be named as a whole. */
    const mc_record *whole = record->whole && record->whole->is_text ? record->whole->record : NULL;
    if (s->selector && whole && mc_str_equal(whole->id, record->file))
        mc_selector_offer(s->selector, whole);
    if (s->selector)
        mc_selector_offer(s->selector, record);
    else if (!s->request->records && record->state == MC_STATE_LIVE &&
             mc_filter_matches(&s->request->filter, record))
        g_ptr_array_add(s->filtered, mc_record_copy(record));
    if (mc_targets_offer(s->targets, record) || !record->text.len || !s->targets->all->len)
        return true;
    mc_list_match_all(s->matcher, record, g_array_set_size(s->hits, 0));
    if (s->hits->len)
        g_ptr_array_add(s->plan->matching, mc_plan_keep(s->plan, record));
    return true;
}

static void add_targets(const search *s, const GPtrArray *records)
{
    for (guint i = 0; records && i < records->len; i++) {
        if (mc_filter_matches(&s->request->filter, records->pdata[i]))
            mc_targets_add(s->targets, records->pdata[i]);
    }
}

static bool offer_unchanged(const mc_record *row, void *data, GError **error G_GNUC_UNUSED)
{
    mc_targets *targets = data;
    const GPtrArray *versions = mc_family_own(targets->family, row);
    for (guint i = 0; versions && i < versions->len; i++) {
        const mc_target *target = versions->pdata[i];
        if (!target->present && mc_str_equal(target->record->native, row->native))
            mc_targets_offer(targets, row);
    }
    return true;
}

/* A ref from an earlier release may name a whole row that is several records now. */
static bool find_split_rows(const search *s, GError **error)
{
    g_autoptr(GPtrArray) absent = g_ptr_array_new();
    for (guint i = 0; i < s->targets->all->len; i++) {
        const mc_target *target = s->targets->all->pdata[i];
        if (!target->present && target->record->native.len)
            g_ptr_array_add(absent, (void *)target->record);
    }
    return mc_plan_find_rows(s->plan, s->stores, absent, offer_unchanged, s->targets, error);
}

/* Reads the stores for `guess` with its copies and matches, and returns what the request picks in
 * truth. */
static GPtrArray *reading(search *s, const GPtrArray *guess, GError **error)
{
    g_clear_pointer(&s->targets, mc_targets_free);
    s->targets = mc_targets_new(s->plan);
    add_targets(s, s->request->records);
    add_targets(s, guess);
    g_ptr_array_set_size(s->plan->matching, 0);

    g_autoptr(mc_list) trial = mc_list_load(s->plan->context.archive, error);
    if (!trial)
        return NULL;
    const GPtrArray *entries = mc_list_entries(trial);
    for (guint i = 0; i < entries->len; i++) {
        const mc_invalidation *entry = entries->pdata[i];
        if (!entry->exception)
            mc_list_revoke(trial, NULL, entry, NULL);
    }
    for (guint i = 0; i < s->targets->all->len; i++) {
        const mc_record *record = ((const mc_target *)s->targets->all->pdata[i])->record;
        mc_list_add(
            trial, NULL, record,
            &(mc_list_request){.scope = mc_quarantine_scope(s->request, s->verdicts, record)},
            NULL);
    }
    g_autoptr(mc_list_matcher) matcher = s->matcher = mc_list_matcher_new(trial);
    g_autoptr(mc_selector) selector = s->selector =
        s->request->names ? mc_selector_new(s->request->names) : NULL;
    g_autoptr(GArray) hits = s->hits = g_array_new(FALSE, FALSE, sizeof(mc_hit));
    g_autoptr(GPtrArray) filtered = s->filtered = mc_record_array_new();
    if (!mc_plan_read(s->plan, s->stores, s->targets->all->len, look_at, s, error) ||
        !find_split_rows(s, error))
        return NULL;
    return selector ? mc_selector_finish(selector, s->plan->context.archive, error)
                    : g_steal_pointer(&filtered);
}

static bool same_records(const GPtrArray *a, const GPtrArray *b)
{
    bool same = a->len == b->len;
    for (guint i = 0; same && i < a->len; i++) {
        const mc_record *x = a->pdata[i], *y = b->pdata[i];
        same = mc_record_key_hash(x) == mc_record_key_hash(y) && mc_str_equal(x->key, y->key) &&
               mc_str_equal(x->text, y->text) && mc_str_equal(x->tenant, y->tenant) &&
               mc_str_equal(x->owner, y->owner);
    }
    return same;
}

/* Copies and matches can only be told once the records are known. The archive's index usually knows
 * them, and then one read of the stores does it all. */
static bool find_targets(search *s, GError **error)
{
    const char *const *names = s->request->names;
    g_autoptr(GPtrArray) guess =
        names ? mc_resolve(s->plan->context.archive, NULL, MC_WANT_LIVE, names, NULL) : NULL;
    if (!guess)
        guess = mc_record_array_new();
    g_autoptr(GPtrArray) picked = reading(s, guess, error);
    if (!picked || same_records(guess, picked))
        return picked;
    g_autoptr(GPtrArray) again = reading(s, picked, error);
    return again;
}

static void want_referrers(const GPtrArray *stores, bool wanted)
{
    for (guint i = 0; i < stores->len; i++)
        ((mc_store *)stores->pdata[i])->wants_referrers = wanted;
}

mc_targets *mc_quarantine_targets(mc_plan *plan, const mc_quarantine_request *request,
                                  mc_verdicts *verdicts, GError **error)
{
    g_autoptr(GPtrArray) stores = mc_plan_stores(plan);
    if (!mc_filter_check(&request->filter, stores, error))
        return NULL;
    search s = {.plan = plan, .request = request, .verdicts = verdicts, .stores = stores};
    want_referrers(stores, request->excise);
    if (!find_targets(&s, error))
        g_clear_pointer(&s.targets, mc_targets_free);
    want_referrers(stores, false);
    return s.targets;
}
