#include "recover/reindex.h"
#include "archive/list/verdict.h"
#include "base/progress.h"
#include "format/json_out.h"
#include "recover/mend.h"
#include "recover/plan/plan_private.h"
#include "recover/plan/targets.h"
#include "recover/vectors.h"
#include "store/filter.h"
#include "store/message.h"
#include "store/provenance.h"

static bool scrub_stores(mc_plan *plan, GError **error)
{
    for (guint i = 0; i < plan->acted_on->len; i++) {
        g_autoptr(mc_store) store =
            mc_store_rescan(plan->acted_on->pdata[i], plan->context.importers, error);
        if (!store)
            return false;
        mc_progress_step(0, "rebuilding %s", store->path);
        if (!store->importer->reindex(store, error))
            return false;
        /* It must now read back whole. */
        mc_store *was = plan->acted_on->pdata[i];
        if (was->only_index_damaged) {
            was->status = MC_STATUS_OK;
            g_ptr_array_set_size(was->problems, 0);
        }
    }
    return true;
}

void mc_plan_scrub(mc_plan *plan, mc_store *store)
{
    if (!store->importer || !store->importer->reindex)
        return;
    if (store->importer->reindex_caveat)
        mc_plan_note(plan, "In %s, %s.", store->name, store->importer->reindex_caveat);
    g_ptr_array_add(plan->acted_on, store);
    plan->act = scrub_stores;
    plan->scrubs = true;
}

typedef struct {
    mc_plan *plan;
    const mc_reindex_request *request;
    mc_verdicts *verdicts;
    mc_tally *outdated;        /* each corrected text, with the vector that it was left with */
    GPtrArray *orphans, *lost; /* of mc_record; the latter have lost their vectors */
    mc_targets *suspects, *stale;
    bool gathering; /* the second read, for the copies of those */
} planning;

static uint64_t pairing_of(const mc_record *record)
{
    return mc_hash(record->text) * 31 + mc_hash(record->vector);
}

static void note_outdated(const mc_edit *edit, void *outdated)
{
    if (mc_edit_rewords(edit) && edit->after->vector.len)
        mc_tally_add(outdated, pairing_of(edit->after));
}

static bool learn_outdated(planning *p, GError **error)
{
    return mc_operations_each_edit(p->plan->context.archive, "quarantine", note_outdated,
                                   p->outdated, error);
}

static bool is_suspect(const planning *p, const mc_record *record)
{
    mc_verdict verdict = mc_verdicts_on(p->verdicts, record);
    return mc_provenance_is_untrusted(mc_provenance_of(record)) && verdict != MC_VERDICT_INNOCENT &&
           verdict != MC_VERDICT_TRUSTED && !mc_is_notice(record->text);
}

static bool is_stale(const planning *p, const mc_record *record)
{
    return p->request->embed_all ? mc_store_editable(record->store, NULL)
                                 : mc_tally_get(p->outdated, pairing_of(record));
}

static bool look_at(const mc_record *record, void *data, GError **error G_GNUC_UNUSED)
{
    planning *p = data;
    if (p->gathering &&
        (mc_targets_offer(p->suspects, record) || mc_targets_offer(p->stale, record)))
        return true;
    if (record->state == MC_STATE_COPY && record->flags & MC_RECORD_ORPHAN)
        g_ptr_array_add(p->orphans, mc_plan_keep(p->plan, record));
    else if (record->lacks_vector)
        g_ptr_array_add(p->lost, mc_plan_keep(p->plan, record));
    if (p->gathering || record->state != MC_STATE_LIVE)
        return true;
    if (p->request->trusted_only && is_suspect(p, record))
        mc_targets_add(p->suspects, record);
    else if (record->vector.len && is_stale(p, record))
        mc_targets_add(p->stale, record);
    return true;
}

static void quarantine_suspects(planning *p)
{
    mc_plan *plan = p->plan;
    for (guint i = 0; i < p->suspects->all->len; i++) {
        const mc_target *target = p->suspects->all->pdata[i];
        const mc_record *record = target->record;
        if (!target->present)
            continue;
        if (!record->source.len &&
            !mc_store_has_field(record->store, record->container, MC_FIELD_SOURCE)) {
            mc_plan_note(plan, "%s has records with no field for a source; those all stay.",
                         record->store->name);
            continue;
        }
        mc_targets_take_out(p->suspects, record);
        for (guint j = 0; j < target->copies->len; j++)
            mc_targets_take_out(p->suspects, target->copies->pdata[j]);
        bool poison = mc_verdicts_on(p->verdicts, record) == MC_VERDICT_POISON;
        g_array_append_vals(
            plan->entries,
            &(mc_planned_entry){.record = record, .scope = mc_scope_default(record, poison)}, 1);
    }
}

static bool choose_stores(planning *p, GPtrArray *stores, GError **error)
{
    g_autoptr(GPtrArray) all = mc_plan_stores(p->plan);
    mc_filter filter = MC_FILTER_ALL;
    filter.store = p->request->store;
    for (guint i = 0; i < all->len; i++) {
        mc_store *store = all->pdata[i];
        if (!filter.store || strcmp(filter.store, store->name) == 0)
            g_ptr_array_add(stores, store);
    }
    return mc_filter_check(&filter, all, error);
}

/* Sets `*whole` to whether each of the store's records will have its vector. */
static bool recover_vectors(const planning *p, const mc_store *store, bool *whole, GError **error)
{
    g_autoptr(GPtrArray) lost = g_ptr_array_new();
    for (guint i = 0; i < p->lost->len; i++) {
        if (((const mc_record *)p->lost->pdata[i])->store == store)
            g_ptr_array_add(lost, p->lost->pdata[i]);
    }
    size_t missing;
    if (!mc_vectors_recover(p->plan, store, lost, p->request, &missing, error))
        return false;
    *whole = !missing;
    if (missing)
        mc_plan_note(p->plan, "%s has lost vectors that no snapshot holds (%zu). %s", store->name,
                     missing,
                     p->request->embed_url && p->request->dry_run
                         ? "Without --dry-run they are asked for, and the index is rebuilt."
                         : "'memcase reindex --embed-url URL' makes them from their texts, and "
                           "then rebuilds the index.");
    else if (store->only_index_damaged)
        mc_plan_note(p->plan, "The damaged vector index of %s goes for good, and is made anew.",
                     store->name);
    return true;
}

/* Scrubbing a store that is damaged would destroy what could not be archived. */
static bool plan_scrubbing(const planning *p, const GPtrArray *stores, GError **error)
{
    mc_plan *plan = p->plan;
    mc_json_begin_array(plan->details, "scrubbed");
    for (guint i = 0; i < stores->len; i++) {
        mc_store *store = stores->pdata[i];
        g_autoptr(GError) why = NULL;
        bool whole;
        if (!mc_store_editable(store, &why)) {
            mc_plan_note(plan, "Left alone: %s.", why->message);
        } else if (store->status != MC_STATUS_OK && !store->only_index_damaged) {
            if (!mc_plan_mend(plan, store, true))
                mc_plan_note(plan,
                             "Left alone: %s could be read only in part. To replace it from a "
                             "backup: 'memcase restore BACKUP --into DIR --replace'.",
                             store->name);
        } else if (!recover_vectors(p, store, &whole, error)) {
            return false;
        } else if (whole || !store->only_index_damaged) {
            mc_plan_scrub(plan, store);
            mc_json_put_text(plan->details, NULL, store->name);
        }
    }
    mc_json_end_array(plan->details);
    if (plan->act)
        mc_plan_note(plan, "Deleted records that can be recovered are archived first. All other "
                           "residue in free space, journals and leftover files goes for good.");
    return true;
}

static bool build(planning *p, GError **error)
{
    mc_plan *plan = p->plan;
    g_autoptr(GPtrArray) stores = g_ptr_array_new();
    plan->with_deleted = true;
    if (!choose_stores(p, stores, error) || !learn_outdated(p, error))
        return false;
    bool may_read_again =
        p->request->trusted_only || p->request->embed_all || p->outdated->map.count > 0;
    if (!mc_plan_read(plan, stores, !may_read_again, look_at, p, error))
        return false;
    if ((p->gathering = p->suspects->all->len || p->stale->all->len)) {
        g_ptr_array_set_size(p->orphans, 0);
        g_ptr_array_set_size(p->lost, 0);
        if (!mc_plan_read(plan, stores, true, look_at, p, error))
            return false;
    }
    if (!plan_scrubbing(p, stores, error))
        return false;
    quarantine_suspects(p);
    for (guint i = 0; i < p->orphans->len; i++) {
        const mc_record *orphan = p->orphans->pdata[i];
        if (g_ptr_array_find(plan->acted_on, orphan->store, NULL))
            mc_plan_edit(plan, orphan, NULL);
    }
    if (!mc_vectors_refresh(p->stale, p->request, error))
        return false;
    for (guint i = 0; i < plan->mended->len; i++) {
        if (!mc_plan_add_mending(plan, plan->mended->pdata[i], true, error))
            return false;
    }
    return mc_plan_check(plan, error);
}

mc_plan *mc_reindex_plan(const mc_plan_context *context, const mc_reindex_request *request,
                         GError **error)
{
    g_autoptr(mc_plan) plan = mc_plan_new(context, "reindex", error);
    g_autoptr(mc_verdicts) verdicts = plan ? mc_verdicts_load(context->archive, error) : NULL;
    if (!verdicts)
        return NULL;
    g_autoptr(mc_tally) outdated = mc_tally_new();
    g_autoptr(GPtrArray) orphans = g_ptr_array_new(), lost = g_ptr_array_new();
    g_autoptr(mc_targets) suspects = mc_targets_new(plan), stale = mc_targets_new(plan);
    planning p = {plan, request, verdicts, outdated, orphans, lost, suspects, stale, false};
    return build(&p, error) ? g_steal_pointer(&plan) : NULL;
}
