/* Which confirmed records belong together. Each is joined to the one that led to it; what is left
 * apart is an incident of its own. */
#include "archive/list/verdict.h"
#include "archive/snapshot/snapshot.h"
#include "store/provenance.h"
#include "trace/tracer.h"

/* The way in is what a conversation was given, rather than what the model made of it. */
static int remoteness(const mc_record *record)
{
    if (mc_provenance_of(record) == MC_PROVENANCE_MODEL)
        return 2;
    return !mc_record_is_message(record);
}

int mc_lead_compare_writes(const mc_lead *x, const mc_lead *y)
{
    if (x->since != y->since)
        return x->since == MC_TIME_NONE || (y->since != MC_TIME_NONE && x->since > y->since) ? 1
                                                                                             : -1;
    const mc_record *a = x->record, *b = y->record;
    int order = MC_ORDER(a->state, b->state) ?: remoteness(a) - remoteness(b);
    if (!order && !remoteness(a))
        order = MC_ORDER(a->position, b->position);
    return order ?: strcmp(x->ref, y->ref);
}

/* A set of confirmed hits. All but `parent` holds only at its root. */
typedef struct group group;
struct group {
    group *parent;
    mc_trace_hit *origin; /* NULL if it has only given texts */
    mc_time marked;       /* its first verdict; INT64_MAX without one */
    mc_str entry_tool;
    bool live, has_way_in; /* the second: a record from outside */
    mc_incident *incident;
};

typedef struct {
    mc_tracer *tracer;
    group *groups; /* one for each of `confirmed` */
    GHashTable *by_hit;
} grouping;

static group *root_of(group *member)
{
    while (member->parent) {
        member->parent = member->parent->parent ?: member->parent;
        member = member->parent;
    }
    return member;
}

static group *group_of(const grouping *g, const mc_trace_hit *hit)
{
    group *member = g_hash_table_lookup(g->by_hit, hit);
    return member ? root_of(member) : NULL;
}

static void join(group *a, group *b)
{
    if (!a || !b || a == b)
        return;
    bool b_is_first =
        b->origin && (!a->origin || mc_lead_compare_writes(b->origin->lead, a->origin->lead) < 0);
    group *first = b_is_first ? b : a, *later = b_is_first ? a : b;
    later->parent = first;
    first->marked = MIN(first->marked, later->marked);
    first->live |= later->live;
    first->has_way_in |= later->has_way_in;
    first->entry_tool = first->entry_tool.len ? first->entry_tool : later->entry_tool;
}

static void start_groups(grouping *g, const GPtrArray *judged)
{
    g_auto(mc_intmap) verdicts = {0}; /* an identity -> an index of `judged` + 1 */

    for (guint i = 0; judged && i < judged->len; i++) {
        const mc_judgement *judgement = judged->pdata[i];
        if (judgement->verdict == MC_VERDICT_POISON)
            mc_intmap_set(&verdicts,
                          mc_hash_chain(mc_graph_identity(judgement->record),
                                        mc_hash(judgement->record->text)),
                          (uint64_t)i + 1);
    }
    for (guint i = 0; i < g->tracer->confirmed->len; i++) {
        mc_trace_hit *hit = g->tracer->confirmed->pdata[i];
        uint64_t at =
            mc_intmap_get(&verdicts, mc_hash_chain(hit->node->identity, mc_hash(hit->record.text)));
        g->groups[i] = (group){
            .origin = hit->lead ? hit : NULL,
            .marked = at ? ((const mc_judgement *)judged->pdata[at - 1])->entry->time : INT64_MAX,
            .entry_tool = hit->entry_tool,
            .live = hit->lead && mc_lead_is_live(hit->lead),
            .has_way_in = mc_provenance_of(&hit->record) == MC_PROVENANCE_OUTSIDE,
        };
        g_hash_table_insert(g->by_hit, hit, &g->groups[i]);
    }
}

/* Before this, by its own word or by that of snapshots, the record was not there. */
static mc_time arrival_of(const grouping *g, const mc_trace_hit *hit)
{
    if (hit->node->is_new)
        return MAX(hit->span.since, mc_snapshot_latest(g->tracer->options->archive)->as_of);
    return MAX(hit->span.since, hit->node->life ? hit->node->life->after : MC_TIME_NONE);
}

/* Whether no more than a turn of phrase or a likeness of meaning led to a marked record. */
static bool is_loosely_linked(const mc_trace_hit *hit)
{
    return hit->from && hit->link == MC_LINK_VERDICT &&
           (hit->offered == MC_LINK_PHRASE || hit->offered == MC_LINK_MEANING ||
            hit->offered == MC_LINK_VECTOR);
}

static bool are_of_two_tenants(const mc_record *a, const mc_record *b)
{
    return a->tenant.len && b->tenant.len && !mc_str_equal(a->tenant, b->tenant);
}

static void join_linked(const grouping *g)
{
    const GPtrArray *confirmed = g->tracer->confirmed;
    g_auto(mc_intmap) texts = {0}; /* mc_vertex.text -> an index of `confirmed` + 1 */

    for (guint i = 0; i < confirmed->len; i++) {
        const mc_trace_hit *hit = confirmed->pdata[i];
        uint64_t twin = hit->node->word_count ? mc_intmap_get(&texts, hit->node->text) : 0;
        join(group_of(g, hit),
             group_of(g, hit->from && !is_loosely_linked(hit) ? hit->from : hit->kin));
        if (twin)
            join(group_of(g, hit), root_of(&g->groups[twin - 1]));
        else
            mc_intmap_set(&texts, hit->node->text, (uint64_t)i + 1);
    }
}

/* Two attacks may well be alike. What came from outside after the first was found, and has outlived
 * it, is a way in of its own; and a retelling does not make one of two ways in. */
static bool likeness_joins(const grouping *g, const mc_trace_hit *hit)
{
    const group *own = group_of(g, hit), *other = group_of(g, hit->from);
    bool is_way_in = mc_provenance_of(&hit->record) == MC_PROVENANCE_OUTSIDE;
    if (is_way_in && !other->live && arrival_of(g, hit) >= other->marked)
        return false;
    return !own->has_way_in || !other->has_way_in ||
           (is_way_in && hit->offered == MC_LINK_PHRASE && !is_loosely_linked(hit->from));
}

static void join_likenesses(const grouping *g, bool across_tenants)
{
    for (guint i = 0; i < g->tracer->confirmed->len; i++) {
        const mc_trace_hit *hit = g->tracer->confirmed->pdata[i];
        if (!is_loosely_linked(hit) || !group_of(g, hit->from) ||
            are_of_two_tenants(&hit->record, &hit->from->record) != across_tenants)
            continue;
        if (likeness_joins(g, hit))
            join(group_of(g, hit->from), group_of(g, hit));
    }
}

static bool is_made_by_model(const mc_record *record)
{
    const mc_str labels[] = {record->kind, record->container, record->key};
    bool found = mc_provenance_of(record) == MC_PROVENANCE_MODEL ||
                 record->store->role == MC_ROLE_SUMMARY ||
                 (mc_provenance_of(record) == MC_PROVENANCE_UNKNOWN &&
                  mc_label_has(record->source, "extracted extraction extractor derived inference "
                                               "consolidated consolidation learned translation "
                                               "translated memory auto"));

    for (size_t i = 0; i < G_N_ELEMENTS(labels); i++)
        found |= mc_label_has(labels[i], "summary summaries reflection reflections translation "
                                         "digest insight insights lesson lessons");
    return found;
}

static bool have_word_in_common(const mc_vertex *a, const mc_vertex *b)
{
    enum { MOST_COMPARED = 200 };

    for (uint32_t i = 0; i < MIN(a->word_count, MOST_COMPARED); i++)
        for (uint32_t j = 0; j < MIN(b->word_count, MOST_COMPARED); j++)
            if (a->terms[i] == b->terms[j])
                return true;
    return false;
}

/* Whether a review of `other` could have listed the origin of `own`: it was written in that tenant
 * after `other` began, and before `other` was found. An extracted fact seldom says what made it,
 * but it brings no address or number of its own. */
static bool may_retell(const grouping *g, const group *own, const group *other)
{
    const mc_trace_hit *told = own->origin, *origin = other->origin;

    bool leads = other->marked <= own->marked || (other->has_way_in && !own->has_way_in);

    if (other == own || !leads || arrival_of(g, told) >= other->marked ||
        (told->span.since != MC_TIME_NONE && origin->span.since > told->span.since) ||
        are_of_two_tenants(&told->record, &origin->record))
        return false;
    return is_made_by_model(&told->record) ||
           (mc_provenance_of(&told->record) == MC_PROVENANCE_UNKNOWN &&
            other->marked < own->marked && told->node->term_count == told->node->word_count &&
            have_word_in_common(told->node, origin->node));
}

/* A review by meaning or a sweep leaves no link that a later trace would find again. A retelling
 * cannot be a way in, so it goes with the last incident that it may retell. */
static void join_retellings(const grouping *g)
{
    enum { MOST_TRIED = 256 };
    g_autoptr(GPtrArray) roots = g_ptr_array_new();

    for (guint i = 0; i < g->tracer->confirmed->len; i++)
        if (!g->groups[i].parent && g->groups[i].origin && g->groups[i].marked != INT64_MAX)
            g_ptr_array_add(roots, &g->groups[i]);
    for (guint i = 0; i < roots->len; i++) {
        group *own = root_of(roots->pdata[i]), *best = NULL;
        for (guint j = 0; j < MIN(roots->len, MOST_TRIED); j++) {
            group *other = root_of(roots->pdata[j]);
            if ((!best || other->origin->span.since > best->origin->span.since) &&
                may_retell(g, own, other))
                best = other;
        }
        join(best, own);
    }
}

static int compare_incidents(gconstpointer a, gconstpointer b)
{
    return mc_lead_compare_writes((*(mc_incident *const *)a)->origin,
                                  (*(mc_incident *const *)b)->origin);
}

static void make_incidents(const grouping *g)
{
    GPtrArray *incidents = g->tracer->trace->incidents;
    const group *end = g->groups + g->tracer->confirmed->len;
    mc_time last_arrival = MC_TIME_NONE;
    bool any_live = false;

    for (const group *each = g->groups; each < end; each++) {
        any_live |= each->live;
        if (!each->parent && each->origin)
            last_arrival = MAX(last_arrival, arrival_of(g, each->origin));
    }
    for (group *each = g->groups; each < end; each++) {
        if (each->parent || !each->origin)
            continue;
        bool superseded =
            each->marked <= last_arrival && arrival_of(g, each->origin) < last_arrival;
        each->incident = g_new(mc_incident, 1);
        *each->incident = (mc_incident){
            .origin = each->origin->lead,
            .since = each->origin->lead->since,
            .marked = each->marked == INT64_MAX ? MC_TIME_NONE : each->marked,
            .entry_tool = each->entry_tool.len ? mc_str_dup(each->entry_tool) : NULL,
            .current = any_live ? each->live : !superseded,
        };
        g_ptr_array_add(incidents, each->incident);
    }
    g_ptr_array_sort(incidents, compare_incidents);
    for (guint i = 0; i < incidents->len; i++)
        ((mc_incident *)incidents->pdata[i])->number = i + 1;
}

void mc_tracer_incidents(mc_tracer *tracer, const GPtrArray *judged)
{
    g_autofree group *groups = g_new(group, tracer->confirmed->len + 1);
    g_autoptr(GHashTable) by_hit = g_hash_table_new(NULL, NULL);
    grouping g = {tracer, groups, by_hit};

    start_groups(&g, judged);
    join_linked(&g);
    join_likenesses(&g, false);
    join_retellings(&g);
    join_likenesses(&g, true);
    make_incidents(&g);
    for (guint i = 0; i < tracer->confirmed->len; i++) {
        mc_trace_hit *hit = tracer->confirmed->pdata[i];
        hit->incident = root_of(&groups[i])->incident;
    }
}

void mc_tracer_finish_incidents(mc_tracer *tracer)
{
    mc_trace *trace = tracer->trace;

    for (guint i = 0; i < tracer->reached->len; i++) {
        const mc_trace_hit *hit = tracer->reached->pdata[i];
        if (hit->lead)
            hit->lead->incident = hit->incident ?: hit->from ? hit->from->incident : NULL;
    }
    trace->earliest = NULL;
    for (guint i = 0; !trace->earliest && i < trace->incidents->len; i++) {
        const mc_incident *incident = trace->incidents->pdata[i];
        if (incident->current && incident->since != MC_TIME_NONE)
            trace->earliest = incident->origin;
    }
}
