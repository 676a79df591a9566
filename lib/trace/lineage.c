#include "trace/lineage.h"

#include "analyze/rule.h"

struct mc_lineage {
    GHashTable *children; /* a parent's id -> GPtrArray of mc_vertex */
    mc_intmap shared;     /* the parents' ids that name more than one record */
};

/* Adds to `shared` those of `ids`, whose values must be 1, that records with different texts have.
 */
static void find_shared(const mc_graph *graph, mc_intmap *ids, mc_intmap *shared)
{
    for (uint32_t i = 0; ids->count && i < graph->size; i++) {
        const mc_vertex *node = mc_graph_node(graph, i);
        uint64_t state = node->is_copy ? 0 : mc_intmap_get(ids, node->id);
        const mc_vertex *holder = state > 1 ? mc_graph_node(graph, (uint32_t)state - 2) : NULL;
        if (state == 1)
            mc_intmap_set(ids, node->id, (uint64_t)i + 2);
        else if (holder && holder->identity != node->identity && holder->text != node->text)
            mc_intmap_set(shared, node->id, 1);
    }
}

mc_lineage *mc_lineage_new(const mc_graph *graph)
{
    mc_lineage *lineage = g_new0(mc_lineage, 1);
    g_auto(mc_intmap) ids = {0};

    lineage->children = mc_str_lists_new();
    for (uint32_t i = 0; i < graph->size; i++) {
        const mc_vertex *node = mc_graph_node(graph, i);
        mc_str parents = node->has_parents ? mc_vertex_record(node).derived_from : MC_STR_NONE;
        for (mc_str id; parents.len && mc_str_next(&parents, '\n', &id);) {
            mc_str_lists_add(lineage->children, id, node);
            mc_intmap_set(&ids, mc_name_hash(id), 1);
        }
    }
    find_shared(graph, &ids, &lineage->shared);
    return lineage;
}

void mc_lineage_free(mc_lineage *lineage)
{
    g_hash_table_unref(lineage->children);
    mc_intmap_clear(&lineage->shared);
    g_free(lineage);
}

static bool lie_together(const mc_record *a, const mc_record *b)
{
    return strcmp(a->store->name, b->store->name) == 0 && mc_str_equal(a->container, b->container);
}

static void follow(const mc_lineage *lineage, mc_tracer *tracer, mc_trace_hit *parent,
                   mc_vertex *node)
{
    const mc_trace_hit *child = mc_tracer_hit(tracer, node);
    bool undated = child->since == MC_TIME_NONE;

    if (!undated && (child->since < parent->maybe_since || child->since >= parent->until))
        return;
    /* A parent that never had another text was poisoned whenever the child was written. */
    bool timely = undated ? !parent->edited : child->since >= parent->since;
    /* Where several records have the id, the one meant is that beside the child. */
    bool meant = !mc_intmap_get(&lineage->shared, parent->node->id) ||
                 lie_together(&child->record, &parent->record);
    if (timely && meant)
        mc_tracer_confirm(tracer, node, MC_LINK_DERIVED, parent);
    else
        mc_tracer_offer(tracer, node, MC_LINK_DERIVED, parent, 0.8f);
}

void mc_lineage_follow(const mc_lineage *lineage, mc_tracer *tracer, guint first)
{
    g_auto(mc_intmap) ids = {0};
    g_auto(mc_intmap) shared = {0};

    for (guint i = first; i < tracer->confirmed->len; i++) {
        mc_trace_hit *parent = tracer->confirmed->pdata[i];
        const GPtrArray *children = g_hash_table_lookup(lineage->children, &parent->record.id);
        for (guint j = 0; children && !parent->is_text && j < children->len; j++)
            follow(lineage, tracer, parent, children->pdata[j]);
        mc_intmap_set(&ids, parent->node->id, 1);
    }
    find_shared(tracer->graph, &ids, &shared);
    for (guint i = first; i < tracer->confirmed->len; i++) {
        mc_trace_hit *hit = tracer->confirmed->pdata[i];
        hit->shares_id = mc_intmap_get(&shared, hit->node->id);
    }
}
