/* A product keeps a time, a hash or a history as it edits. Whoever goes round it forgets one. */
#include "analyze/timeline.h"
#include "store/relation.h"

static uint64_t key_of(mc_str id, mc_str text)
{
    return mc_hash_chain(mc_hash(id), mc_hash(text));
}

static void look(const mc_subject *subject, void *state G_GNUC_UNUSED)
{
    const mc_record *record = subject->record;
    mc_original original;
    for (mc_originals each = mc_originals_of(record);
         mc_str_is(record->where, "history") && mc_originals_next(&each, &original);) {
        mc_subject_note(subject, mc_hash(original.key), 0);
        mc_subject_note(subject, key_of(original.key, record->text), 0);
    }
    if (record->state == MC_STATE_LIVE && record->flags & MC_RECORD_STALE_HASH)
        mc_subject_flag(subject,
                        (mc_flag){.severity = MC_SEVERITY_HIGH,
                                  .why = "The product's own hash is not that of this text, so "
                                         "something else has edited it."});
}

static int compare_notes(const void *a, const void *b)
{
    uint64_t left = ((const mc_note *)a)->key, right = ((const mc_note *)b)->key;
    return MC_ORDER(left, right);
}

static bool is_noted(const mc_run *run, uint64_t key)
{
    size_t count;
    const mc_note *notes = mc_run_notes(run, &count);
    return count > 0 && bsearch(&(mc_note){.key = key}, notes, count, sizeof *notes, compare_notes);
}

static const char *what_stood_still(const mc_run *run, const mc_record *before,
                                    const mc_record *after)
{
    if (after->updated != MC_TIME_NONE && after->updated == before->updated)
        return "the time of its last update did not";
    if (is_noted(run, mc_hash(after->key)) && !is_noted(run, key_of(after->key, after->text)))
        return "the product's history has no such edit";
    return NULL;
}

static void visit(const mc_step *step, void *run)
{
    if (!step->before || !step->after || mc_str_equal(step->before->text, step->after->text) ||
        !step->latest || !mc_str_equal(step->after->text, step->latest->text) ||
        step->latest->flags & MC_RECORD_STALE_HASH || mc_step_remaps(run, step, MC_FIELD_TEXT))
        return;
    const char *sign = what_stood_still(run, step->before, step->after);
    g_autofree char *span = mc_timeline_span(step->from, step->to);
    if (sign)
        mc_finding_add(mc_run_report(run, MC_RECORD_REF(step->latest), MC_SEVERITY_HIGH,
                                     "The text of a record in %s changed %s, while %s.",
                                     step->latest->store->name, span, sign),
                       mc_run_keep(run, step->latest));
}

static bool finish(mc_run *run, void *state G_GNUC_UNUSED, GError **error)
{
    const GPtrArray *stores = mc_run_stores(run);
    if (!mc_timeline_applies(run))
        return true;
    for (guint i = 0; i < stores->len; i++) {
        mc_store *store = stores->pdata[i];
        if (store->role != MC_ROLE_LOG && !mc_store_maps(store, MC_FIELD_UPDATED))
            mc_run_gap(run, store, "it keeps no time of update");
        if (!mc_timeline_each(run, store, visit, run, error))
            return false;
    }
    return true;
}

const mc_rule mc_rule_out_of_band_edit = {
    .name = "out-of-band-edit",
    .summary = "A text changed, while its product's own time, hash or history did not",
    .want = MC_WANT_COPIES,
    .poisoning = true,
    .look = look,
    .finish = finish,
};
