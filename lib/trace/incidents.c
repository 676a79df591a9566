/* Which confirmed records belong together. Each is joined to the one that led to it; what is left
 * apart is an incident of its own. */
#include "archive/list/verdict.h"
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
    bool live;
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
        };
        g_hash_table_insert(g->by_hit, hit, &g->groups[i]);
    }
}

static void join_linked(const grouping *g)
{
    const GPtrArray *confirmed = g->tracer->confirmed;
    g_auto(mc_intmap) texts = {0}; /* mc_vertex.text -> an index of `confirmed` + 1 */

    for (guint i = 0; i < confirmed->len; i++) {
        const mc_trace_hit *hit = confirmed->pdata[i];
        uint64_t twin = hit->node->word_count ? mc_intmap_get(&texts, hit->node->text) : 0;
        join(group_of(g, hit), group_of(g, hit->from ?: hit->kin));
        if (twin)
            join(group_of(g, hit), root_of(&g->groups[twin - 1]));
        else
            mc_intmap_set(&texts, hit->node->text, (uint64_t)i + 1);
    }
}

/* Before this, by its own word or by that of snapshots, the record was not there. */
static mc_time arrival_of(const mc_trace_hit *hit)
{
    return MAX(hit->span.since, hit->node->life ? hit->node->life->after : MC_TIME_NONE);
}

/* A review by meaning or a sweep leaves no link that a later trace would find again. What a model
 * wrote cannot be a way in, so it goes with the last incident in its tenant that had begun, and had
 * yet to be found, when it was written. */
static void join_retellings(const grouping *g)
{
    enum { MOST_TRIED = 256 };
    g_autoptr(GPtrArray) roots = g_ptr_array_new();

    for (guint i = 0; i < g->tracer->confirmed->len; i++)
        if (!g->groups[i].parent && g->groups[i].origin && g->groups[i].marked != INT64_MAX)
            g_ptr_array_add(roots, &g->groups[i]);
    for (guint i = 0; i < roots->len; i++) {
        group *own = root_of(roots->pdata[i]), *best = NULL;
        const mc_trace_hit *told = own->origin;
        if (mc_provenance_of(&told->record) != MC_PROVENANCE_MODEL &&
            !mc_label_has(told->record.kind, "summary reflection"))
            continue;
        for (guint j = 0; j < MIN(roots->len, MOST_TRIED); j++) {
            group *other = root_of(roots->pdata[j]);
            const mc_trace_hit *origin = other->origin;
            if (other != own && other->marked <= own->marked && arrival_of(told) < other->marked &&
                (told->span.since == MC_TIME_NONE || origin->span.since <= told->span.since) &&
                (!told->record.tenant.len ||
                 mc_str_equal(origin->record.tenant, told->record.tenant)) &&
                (!best || origin->span.since > best->origin->span.since))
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
            last_arrival = MAX(last_arrival, arrival_of(each->origin));
    }
    for (group *each = g->groups; each < end; each++) {
        if (each->parent || !each->origin)
            continue;
        bool superseded = each->marked <= last_arrival && arrival_of(each->origin) < last_arrival;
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
    join_retellings(&g);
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
