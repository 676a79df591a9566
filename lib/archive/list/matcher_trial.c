/* Whether an entry whose text was found applies to a record: scopes, exceptions and twins. */
#include "archive/list/list_private.h"
#include "archive/list/matcher_private.h"
#include "store/relation.h"

static const mc_digest *holder_at(mc_trial *test, mc_scope scope)
{
    if (!test->known[scope])
        test->holders[scope] = mc_scope_holder(scope, test->record);
    test->known[scope] = true;
    return &test->holders[scope];
}

/* Another signer's exception clears only that signer's entries. Without `entry`, any will do. */
static bool has_exception(const mc_trial *test, const mc_digest *holder,
                          const mc_invalidation *entry)
{
    const GPtrArray *exceptions =
        mc_list_filed_under(test->matcher->exceptions, &test->exact, holder);
    for (guint i = 0; exceptions && i < exceptions->len; i++) {
        const mc_invalidation *exception = exceptions->pdata[i];
        if (test->beside && exception->has_beside &&
            !mc_digest_equal(test->beside, &exception->beside))
            continue;
        if (!entry || !exception->origin || g_strcmp0(exception->origin, entry->origin) == 0)
            return true;
    }
    return false;
}

/* A backup's store may have another name, and so other refs; a copy may not name its owner. */
static bool original_has_exception(const mc_trial *test, const mc_invalidation *entry)
{
    const mc_record *copy = test->record;
    mc_original original;
    for (mc_originals each = mc_originals_of(copy); mc_originals_next(&each, &original);) {
        char ref[MC_REF_SIZE];
        mc_record held = {.tenant = copy->tenant, .owner = copy->owner, .id = original.key};
        mc_digest by_id = mc_scope_holder(MC_SCOPE_RECORD, &held);
        mc_digest by_ref =
            mc_list_ref_holder(mc_identity_ref(mc_original_identity(copy, original), ref));
        if (has_exception(test, &by_id, entry) || has_exception(test, &by_ref, entry))
            return true;
    }
    return false;
}

mc_trial mc_trial_of_row(const mc_trial *item, mc_record *row)
{
    mc_whole *whole = item->record->whole;
    *row = *whole->record;
    row->id = row->id.ptr ? row->id : row->key;
    if (!whole->has_exact) {
        g_auto(mc_text) text = {0};
        mc_text_set(&text, row->text);
        mc_fingerprint_exact(&text, whole->exact.bytes);
        whole->has_exact = true;
    }
    return (mc_trial){
        .matcher = item->matcher, .record = row, .exact = whole->exact, .hits = item->hits};
}

bool mc_trial_has_own_exception(mc_trial *test, mc_scope scope, const mc_invalidation *entry)
{
    mc_digest former;
    return has_exception(test, holder_at(test, scope), entry) ||
           (mc_former_holder(test->record, &former) && has_exception(test, &former, entry));
}

bool mc_trial_is_excepted(mc_trial *test, mc_scope scope, const mc_invalidation *entry)
{
    const mc_record *record = test->record;
    if (g_hash_table_size(test->matcher->exceptions) == 0 ||
        (entry && mc_invalidation_is_mask(entry)))
        return false;
    if (mc_trial_has_own_exception(test, scope, entry))
        return true;
    bool inherited = original_has_exception(test, entry);
    if (!inherited && record->whole) {
        mc_record row;
        mc_trial around = mc_trial_of_row(test, &row);
        inherited = mc_trial_has_own_exception(&around, MC_SCOPE_RECORD, entry);
    }
    return inherited && !(entry && g_strcmp0(entry->ref, MC_RECORD_REF(record)) == 0);
}

/* The holder that it had when release 0.1.0 read it, if that was another. */
static bool released_holder(const mc_record *record, mc_scope scope, mc_digest *holder)
{
    if (!(record->has_new_tenant && record->tenant.len) &&
        !(record->has_new_owner && record->owner.len))
        return false;
    mc_record then = *record;
    then.tenant = record->has_new_tenant ? MC_STR_NONE : record->tenant;
    then.owner = record->has_new_owner ? MC_STR_NONE : record->owner;
    *holder = mc_scope_holder(scope, &then);
    mc_digest now = mc_scope_holder(scope, record);
    return !mc_digest_equal(holder, &now);
}

bool mc_trial_is_in_scope(mc_trial *test, const mc_invalidation *entry)
{
    mc_digest former;
    return mc_digest_equal(&entry->holder, holder_at(test, entry->scope)) ||
           (released_holder(test->record, entry->scope, &former) &&
            mc_digest_equal(&entry->holder, &former)) ||
           (entry->scope == MC_SCOPE_RECORD && mc_former_holder(test->record, &former) &&
            mc_digest_equal(&entry->holder, &former));
}

/* The owner of an innocent record may also hold the same text as poison, so only that very record
 * is cleared of an exact match. */
static void consider_one(mc_trial *test, mc_hit_kind kind, const mc_invalidation *entry)
{
    mc_hit hit = {kind, entry};
    bool judged_as_exact = kind != MC_HIT_EXACT && mc_digest_equal(&entry->exact, &test->exact);
    if (!judged_as_exact && mc_trial_is_in_scope(test, entry) &&
        !mc_trial_is_excepted(test, kind == MC_HIT_EXACT ? MC_SCOPE_RECORD : MC_SCOPE_OWNER, entry))
        g_array_append_val(test->hits, hit);
}

static void add_twins(GPtrArray *twins, const mc_trial *test, const mc_invalidation *last,
                      const mc_digest *holder)
{
    const GPtrArray *filed = mc_list_filed_under(test->matcher->later, &last->exact, holder);
    for (guint i = 0; filed && i < filed->len; i++)
        if (mc_list_twin_hash(filed->pdata[i]) == mc_list_twin_hash(last))
            g_ptr_array_add(twins, filed->pdata[i]);
}

GPtrArray *mc_trial_twins(mc_trial *test, const mc_invalidation *entry)
{
    if (!g_hash_table_contains(test->matcher->last_twins, entry))
        return NULL;
    GPtrArray *twins = g_ptr_array_new();
    mc_digest former;
    add_twins(twins, test, entry, holder_at(test, entry->scope));
    if (released_holder(test->record, entry->scope, &former))
        add_twins(twins, test, entry, &former);
    if (entry->scope == MC_SCOPE_RECORD && mc_former_holder(test->record, &former))
        add_twins(twins, test, entry, &former);
    return twins;
}

/* An entry counts for more with the very record that it was made for. */
static void consider_own(mc_trial *test, mc_hit_kind kind, const mc_invalidation *twin)
{
    if (!test->record->store)
        return;
    mc_digest by_ref = mc_list_ref_holder(MC_RECORD_REF(test->record));
    g_autoptr(GPtrArray) own = g_ptr_array_new();
    add_twins(own, test, twin, &by_ref);
    for (guint i = 0; i < own->len; i++)
        consider_one(test, kind, own->pdata[i]);
}

void mc_trial_consider(mc_trial *test, mc_hit_kind kind, const mc_invalidation *entry)
{
    consider_one(test, kind, entry);
    g_autoptr(GPtrArray) twins = mc_trial_twins(test, entry);
    for (guint i = 0; twins && i < twins->len; i++)
        consider_one(test, kind, twins->pdata[i]);
    if (twins)
        consider_own(test, kind, entry);
}

static void find_held_by(mc_trial *test, const mc_digest *holder, guint most)
{
    const GPtrArray *entries = mc_list_filed_under(test->matcher->exact, &test->exact, holder);
    for (guint i = 0; entries && i < entries->len && test->hits->len < most; i++)
        consider_one(test, MC_HIT_EXACT, entries->pdata[i]);
    for (guint i = 0;
         entries && entries->len >= MC_MOST_TWINS && i < entries->len && test->hits->len < most;
         i++) {
        bool is_new = true;
        for (guint k = 0; is_new && k < i; k++)
            is_new = mc_list_twin_hash(entries->pdata[k]) != mc_list_twin_hash(entries->pdata[i]);
        if (is_new)
            consider_own(test, MC_HIT_EXACT, entries->pdata[i]);
    }
}

void mc_trial_find_exact(mc_trial *test, guint most)
{
    mc_digest former;
    if (!g_hash_table_contains(test->matcher->texts, &test->exact))
        return;
    for (mc_scope scope = MC_SCOPE_RECORD; scope <= MC_SCOPE_EVERYWHERE; scope++) {
        find_held_by(test, holder_at(test, scope), most);
        if (released_holder(test->record, scope, &former))
            find_held_by(test, &former, most);
    }
    if (mc_former_holder(test->record, &former))
        find_held_by(test, &former, most);
}

bool mc_list_matcher_clears(const mc_list_matcher *matcher, const mc_record *record)
{
    if (g_hash_table_size(matcher->exceptions) == 0)
        return false;
    mc_digest beside = mc_list_digest_of(record->other_text);
    mc_trial test = {.matcher = matcher,
                     .record = record,
                     .exact = mc_list_digest_of(record->text),
                     .beside =
                         record->other_text.len && record->state != MC_STATE_COPY ? &beside : NULL};
    return mc_trial_is_excepted(&test, MC_SCOPE_OWNER, NULL);
}

const mc_invalidation *mc_list_matcher_covering(const mc_list_matcher *matcher,
                                                const mc_invalidation *entry,
                                                const mc_record *record)
{
    mc_trial test = {.matcher = matcher, .record = record};
    if (!mc_trial_is_in_scope(&test, entry)) {
        g_autoptr(GPtrArray) twins = mc_trial_twins(&test, entry);
        entry = twins && twins->len ? twins->pdata[0] : NULL;
    }
    return entry && (mc_invalidation_is_mask(entry) || !mc_list_matcher_clears(matcher, record))
               ? entry
               : NULL;
}
