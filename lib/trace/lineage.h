/* Declared children, followed to any depth without going over the graph for each generation.
 * Private to lib/trace. */
#pragma once
#include "trace/tracer.h"

typedef struct mc_lineage mc_lineage;

mc_lineage *mc_lineage_new(const mc_graph *graph);
void mc_lineage_free(mc_lineage *lineage);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_lineage, mc_lineage_free)

/* Confirms the descendants of the confirmed from index `first` on, and sets `shares_id` of both. */
void mc_lineage_follow(const mc_lineage *lineage, mc_tracer *tracer, guint first);
