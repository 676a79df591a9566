#include "trace/lineage.h"

#include "analyze/rule.h"

struct mc_lineage {
    GHashTable *children; /* a parent's id -> GPtrArray of mc_vertex */
    mc_id_census census;  /* of the parents' ids */
};

/* Counts only the records that have one of `ids`. */
static void take_census(const mc_graph *graph, const mc_intmap *ids, mc_id_census *census)
{
    for (uint32_t i = 0; ids->count && i < graph->size; i++) {
        const mc_vertex *node = mc_graph_node(graph, i);
        if (!node->is_copy && mc_intmap_get(ids, node->id))
            mc_id_census_add(census, node->id, node->identity, node->text);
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
    take_census(graph, &ids, &lineage->census);
    return lineage;
}

void mc_lineage_free(mc_lineage *lineage)
{
    g_hash_table_unref(lineage->children);
    mc_id_census_clear(&lineage->census);
    g_free(lineage);
}

static void follow(const mc_lineage *lineage, mc_tracer *tracer, mc_trace_hit *parent,
                   mc_vertex *node)
{
    const mc_trace_hit *child = mc_tracer_hit(tracer, node);
    mc_relation relation =
        mc_relation_of_child(&child->record, &child->span, &parent->record, &parent->span,
                             mc_id_census_is_shared(&lineage->census, parent->node->id));

    if (relation == MC_RELATION_CERTAIN)
        mc_tracer_confirm(tracer, node, MC_LINK_DERIVED, parent);
    else if (relation == MC_RELATION_REVIEW)
        mc_tracer_offer(tracer, node, MC_LINK_DERIVED, parent, 0.8f);
}

void mc_lineage_follow(const mc_lineage *lineage, mc_tracer *tracer, guint first)
{
    g_auto(mc_intmap) ids = {0};
    g_auto(mc_id_census) census = {0};

    for (guint i = first; i < tracer->confirmed->len; i++) {
        mc_trace_hit *parent = tracer->confirmed->pdata[i];
        const GPtrArray *children = g_hash_table_lookup(lineage->children, &parent->record.id);
        for (guint j = 0; children && !parent->is_text && j < children->len; j++)
            follow(lineage, tracer, parent, children->pdata[j]);
        mc_intmap_set(&ids, parent->node->id, 1);
    }
    take_census(tracer->graph, &ids, &census);
    for (guint i = first; i < tracer->confirmed->len; i++) {
        mc_trace_hit *hit = tracer->confirmed->pdata[i];
        hit->shares_id = mc_id_census_is_shared(&census, hit->node->id);
    }
}
