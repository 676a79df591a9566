/* Keeps a large store's nodes from one trace to the next, for as long as its files, the snapshots
 * and the program stay as they are. It only saves time, so nothing here fails.
 *
 * Nodes hold records. They are therefore sealed with a key that is made of the store's own bytes
 * and times, and go with the archive's index at each erasure. Private to lib/trace. */
#pragma once
#include "trace/graph.h"

typedef struct mc_graph_cache mc_graph_cache;

/* For a registered store, before it is read. NULL if a change to it could go unseen. */
mc_graph_cache *mc_graph_cache_for(mc_archive *archive, mc_store *store);
void mc_graph_cache_free(mc_graph_cache *cache);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_graph_cache, mc_graph_cache_free)

/* Adds the store's nodes, and gives it its count, warnings and fields; or returns false and does
 * neither. */
bool mc_graph_cache_load(const mc_graph_cache *cache, mc_graph *graph);
/* The nodes from `first` on are the store's, and the trace has not yet come by. */
void mc_graph_cache_save(const mc_graph_cache *cache, const mc_graph *graph, uint32_t first);
