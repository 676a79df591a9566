#include "analyze/timeline.h"
#include "archive/ledger/outcomes.h"
#include "archive/snapshot/drift.h"
#include "archive/snapshot/history.h"
#include "store/message.h"

typedef struct {
    mc_step_visitor visit;
    void *data;
    const mc_drift *drift; /* NULL when a snapshot is audited */
    const mc_tally *ours;
} walk;

bool mc_timeline_applies(mc_run *run)
{
    const mc_audit_options *options = mc_run_options(run);
    bool applies =
        options->archive && options->registered && mc_snapshots(options->archive)->len > 0;
    if (!applies)
        mc_run_gap(run, NULL, "it needs snapshots or backups of registered stores");
    return applies;
}

static const mc_snapshot *audited_snapshot(const mc_run *run)
{
    return mc_snapshot_numbered(mc_run_options(run)->archive, mc_run_options(run)->snapshot);
}

const mc_coverage *mc_timeline_coverage(const mc_run *run, const mc_snapshot *snapshot,
                                        const mc_store *store)
{
    return mc_snapshot_store(mc_run_options(run)->archive, snapshot, store->name);
}

static mc_str place_of(const mc_run *run, const mc_snapshot *snapshot, const mc_record *record,
                       mc_field field, mc_arena *arena)
{
    const mc_field_use *noted =
        snapshot ? NULL : mc_store_field(record->store, record->container, field);
    if (noted)
        return mc_str_of(noted->where);
    const mc_coverage *coverage =
        snapshot ? mc_timeline_coverage(run, snapshot, record->store) : NULL;
    mc_value_each (use,
                   coverage ? mc_value_get(mc_coverage_value(coverage, arena), "fields") : NULL)
        if (mc_str_is(mc_value_get_str(use, "field"), mc_field_name(field)) &&
            mc_str_equal(mc_value_get_str(use, "container"), record->container))
            return mc_value_get_str(use, "from");
    return MC_STR_NONE;
}

bool mc_step_remaps(const mc_run *run, const mc_step *step, mc_field field)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    mc_str before = place_of(run, step->from, step->before, field, arena);
    mc_str after = place_of(run, step->to, step->after, field, arena);
    return before.ptr && after.ptr && !mc_str_equal(before, after);
}

GPtrArray *mc_timeline_points(mc_run *run, const mc_store *store, GError **error)
{
    mc_archive *archive = mc_run_options(run)->archive;
    const GPtrArray *all = mc_snapshots(archive);
    const mc_snapshot *until = audited_snapshot(run);
    g_autoptr(GPtrArray) points = g_ptr_array_new();
    for (guint i = 0; i < all->len && (!until || mc_snapshot_compare(all->pdata[i], until) <= 0);
         i++) {
        if (!mc_snapshot_stores(archive, all->pdata[i], error))
            return NULL;
        const mc_coverage *coverage = mc_timeline_coverage(run, all->pdata[i], store);
        if (coverage && coverage->status == MC_STATUS_OK)
            g_ptr_array_add(points, all->pdata[i]);
    }
    return g_steal_pointer(&points);
}

static const mc_record *if_live(const mc_record *record)
{
    return record && record->state == MC_STATE_LIVE ? record : NULL;
}

static void take_step(const walk *w, mc_step step)
{
    const mc_record *subject = step.after ?: step.before;
    if (step.after && mc_is_notice(step.after->text))
        return;
    if (subject && step.from && !mc_tally_get(w->ours, mc_outcome_hash(subject, step.after)))
        w->visit(&step, w->data);
}

static const mc_record *latest_of(const walk *w, const mc_version *versions, size_t count)
{
    const mc_version *last = &versions[count - 1];
    if (w->drift && last->record) {
        mc_identity identity = mc_record_identity(last->record);
        const mc_edit *edit = g_hash_table_lookup(w->drift->edits, &identity);
        if (edit)
            return edit->after;
    }
    return last->gone ? NULL : if_live(last->record);
}

static bool visit_versions(const mc_version *versions, size_t count, void *data,
                           GError **error G_GNUC_UNUSED)
{
    const walk *w = data;
    const mc_record *latest = latest_of(w, versions, count);
    for (const mc_version *version = versions; version < versions + count; version++) {
        const mc_record *record = version->record;
        const mc_version *previous = version > versions && !version[-1].gone ? version - 1 : NULL;
        if (!record)
            continue;
        /* With the same native bytes, only the way of reading them has changed. */
        if (!previous)
            take_step(w, (mc_step){NULL, if_live(record), version->before, version->first, latest});
        else if (previous->record &&
                 (!record->native.len || !mc_str_equal(previous->record->native, record->native)))
            take_step(w, (mc_step){if_live(previous->record), if_live(record), previous->last,
                                   version->first, latest});
        if (version->gone)
            take_step(w, (mc_step){if_live(record), NULL, version->last, version->gone, latest});
    }
    return true;
}

bool mc_timeline_each(mc_run *run, mc_store *store, mc_step_visitor visit, void *data,
                      GError **error)
{
    mc_archive *archive = mc_run_options(run)->archive;
    mc_history_options options = {
        .store = store->name, .until = audited_snapshot(run), .changed_only = true};
    walk w = {visit, data, NULL, NULL};
    if (store->role == MC_ROLE_LOG || store->status == MC_STATUS_UNREADABLE)
        return true;
    if ((!options.until && !(w.drift = mc_drift_of(archive, store, error))) ||
        !(w.ours = mc_outcomes(archive, error)) ||
        !mc_history_each(archive, &options, visit_versions, &w, error))
        return false;
    if (!w.drift)
        return true;

    if (!w.drift->since)
        mc_run_gap(run, store, "no snapshot holds it");
    if (w.drift->overflows)
        mc_run_gap(run, store, "too much has changed since its last snapshot; take another");
    GHashTableIter edits;
    g_hash_table_iter_init(&edits, w.drift->edits);
    for (gpointer value; g_hash_table_iter_next(&edits, NULL, &value);) {
        const mc_edit *edit = value;
        take_step(&w, (mc_step){edit->before, edit->after, w.drift->since, NULL, edit->after});
    }
    return true;
}

char *mc_timeline_span(const mc_snapshot *from, const mc_snapshot *to)
{
    const char *start = MC_TIME_TEXT(from->as_of / MC_SECOND * MC_SECOND);
    if (!to)
        return g_strdup_printf("since %s", start);
    return g_strdup_printf("between %s and %s", start,
                           MC_TIME_TEXT(to->taken_by / MC_SECOND * MC_SECOND));
}
