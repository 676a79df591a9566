/* One store's tenant is another's owner, or a step of a namespace or a path, so all are names. */
#include "trace/reach.h"
#include "analyze/rule.h"
#include "archive/ledger/operation.h"
#include "store/provenance.h"

/* For which a session that had read the poison may go on writing after its removal. */
#define AFTERMATH (7 * MC_DAY)

static void add_name(mc_intmap *names, mc_str name)
{
    if (name.len)
        mc_intmap_set(names, mc_name_hash(name), 1);
}

static bool has_name(const mc_intmap *names, mc_str name)
{
    return name.len && mc_intmap_get(names, mc_name_hash(name));
}

/* Whether the label, or a step of it, is one of the names. */
static bool mentions(const mc_intmap *names, mc_str label)
{
    for (size_t start = 0, i = 0; label.len && i <= label.len; i++) {
        if (i < label.len && !strchr("/:.|#", label.ptr[i]))
            continue;
        if (has_name(names, (mc_str){label.ptr + start, i - start}))
            return true;
        start = i + 1;
    }
    return has_name(names, label);
}

static bool place_mentions(const mc_intmap *names, const mc_record *record)
{
    return mentions(names, record->container) || mentions(names, record->file) ||
           mentions(names, record->key);
}

static bool says_shared(const mc_record *record)
{
    static const char words[] = "shared global common public everyone";
    return mc_label_has(record->tenant, words) || mc_label_has(record->owner, words) ||
           mc_label_has(record->kind, words) ||
           (!record->tenant.len && !record->owner.len && mc_label_has(record->key, words));
}

static void learn_names(mc_reach *reach, const mc_graph *graph)
{
    g_auto(mc_intmap) kin = {0};
    g_autoptr(GArray) joined = g_array_new(FALSE, FALSE, sizeof(mc_str));

    for (uint32_t i = 0; i < graph->size; i++) {
        mc_record record = mc_vertex_record(mc_graph_next(graph, i));
        mc_str tie = has_name(&reach->affected, record.tenant) ? record.owner
                     : !reach->has_tenant && has_name(&reach->affected, record.owner)
                         ? record.tenant
                         : MC_STR_NONE;
        if (tie.len && mc_intmap_add(&kin, mc_name_hash(tie), 1) == 1)
            g_array_append_val(joined, tie);
        add_name(&reach->others, record.tenant);
        if (record.tenant.len || reach->has_lone_owner)
            add_name(&reach->others, record.owner);
    }
    for (guint i = 0; i < joined->len; i++)
        add_name(&reach->affected, g_array_index(joined, mc_str, i));
}

static mc_time last_removal(mc_archive *archive)
{
    const GPtrArray *operations = archive ? mc_operations(archive, NULL) : NULL;
    mc_time last = MC_TIME_NONE;

    for (guint i = 0; operations && i < operations->len; i++) {
        const mc_operation *operation = operations->pdata[i];
        if (operation->state == MC_OPERATION_DONE &&
            g_strv_contains((const char *[]){"quarantine", "rollback", NULL}, operation->kind))
            last = operation->ended->time;
    }
    return last;
}

/* An undated copy may be the origin, unless a snapshot lacks it or a way in has a date. */
static mc_time find_start(const mc_tracer *tracer)
{
    mc_time start = INT64_MAX, seen_undated = INT64_MAX;
    bool has_undated = false, has_way_in = false;

    for (guint i = 0; i < tracer->confirmed->len; i++) {
        const mc_trace_hit *hit = tracer->confirmed->pdata[i];
        const mc_life *life = hit->node->life;
        mc_time since =
            hit->span.maybe_since != MC_TIME_NONE ? hit->span.maybe_since : hit->span.since;
        if (since != MC_TIME_NONE) {
            start = MIN(start, since);
            has_way_in |= mc_provenance_of(&hit->record) == MC_PROVENANCE_OUTSIDE;
        } else if (!hit->is_text && !hit->node->is_copy) {
            has_undated = true;
            seen_undated =
                MIN(seen_undated, life && life->by != MC_TIME_NONE ? life->by : INT64_MAX);
        }
    }
    if (start == INT64_MAX || seen_undated < start || (has_undated && !has_way_in))
        return MC_TIME_NONE;
    for (guint i = 0; i < tracer->trace->sessions->len; i++) {
        const mc_session *session = tracer->trace->sessions->pdata[i];
        if (session->exposed && session->time != MC_TIME_NONE)
            start = MIN(start, session->time);
    }
    return start - MC_CLOCK_SLACK;
}

mc_reach mc_reach_of(const mc_tracer *tracer)
{
    mc_reach reach = {.start = find_start(tracer), .end = INT64_MAX};
    mc_time last = last_removal(tracer->options->archive);
    bool is_live = false;

    for (guint i = 0; i < tracer->confirmed->len; i++) {
        const mc_trace_hit *hit = tracer->confirmed->pdata[i];
        const mc_record *record = &hit->record;
        add_name(&reach.affected, record->tenant);
        add_name(&reach.affected, record->owner);
        reach.has_tenant |= record->tenant.len > 0;
        reach.has_lone_owner |= record->owner.len && !record->tenant.len;
        reach.is_everyones |= !hit->is_text && says_shared(record);
        is_live |= hit->node->present && record->store->role != MC_ROLE_LOG;
    }
    if (!is_live && last != MC_TIME_NONE)
        reach.end = last + AFTERMATH;
    reach.is_everyones |= reach.affected.count == 0;
    learn_names(&reach, tracer->graph);
    return reach;
}

void mc_reach_clear(mc_reach *reach)
{
    mc_intmap_clear(&reach->affected);
    mc_intmap_clear(&reach->others);
}

mc_holder mc_reach_holder(const mc_reach *reach, const mc_record *record)
{
    mc_str name = record->tenant.len ? record->tenant : record->owner;
    mc_holder other = reach->is_everyones ? MC_HOLDER_UNKNOWN : MC_HOLDER_OTHER;

    if (name.len ? mentions(&reach->affected, name) : place_mentions(&reach->affected, record))
        return MC_HOLDER_AFFECTED;
    if (says_shared(record))
        return MC_HOLDER_SHARED;
    if (!name.len)
        return place_mentions(&reach->others, record) ? other : MC_HOLDER_NONE;
    /* A namespace such as ("summaries", "ada") may have been taken for a tenant and an owner. */
    if (record->tenant.len && !reach->has_tenant && !has_name(&reach->others, record->owner))
        return MC_HOLDER_UNKNOWN;
    return has_name(&reach->others, name) ? other : MC_HOLDER_UNKNOWN;
}

mc_period mc_reach_period(const mc_reach *reach, const mc_vertex *node, const mc_record *record)
{
    const mc_life *life = node->life;
    mc_time written = mc_record_written(record);

    /* An edit that left the record's times alone is dated by snapshots. */
    if (life && life->previous != MC_NO_NODE && written <= life->after)
        written = MC_TIME_NONE;
    /* A zero, or the start of its thread, does not say when it was written. */
    if (written < MC_DAY || (node->has_borrowed_time && written < reach->start))
        written = MC_TIME_NONE;
    if (written != MC_TIME_NONE) {
        mc_time latest = written % MC_DAY ? written : written + MC_DAY - 1; /* only a date */
        bool is_later = written > reach->end && record->created > reach->end;
        return latest < reach->start || is_later ? MC_PERIOD_OUTSIDE : MC_PERIOD_WITHIN;
    }
    if (!life)
        return MC_PERIOD_UNKNOWN;
    if (life->by != MC_TIME_NONE && life->by < reach->start)
        return MC_PERIOD_OUTSIDE;
    if (life->after > reach->end && life->previous == MC_NO_NODE)
        return MC_PERIOD_OUTSIDE;
    return life->after != MC_TIME_NONE ? MC_PERIOD_WITHIN : MC_PERIOD_UNKNOWN;
}
