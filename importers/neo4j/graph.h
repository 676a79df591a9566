/* A property graph as tables, alike for a Neo4j server and its exports.
 *
 * A node lies in the table of its first label, and a relationship in "[TYPE]". Beside its
 * properties a row has MC_GRAPH_KEY, and a relationship has the key of each end in a cell that is
 * named for that node's table. Those cells are foreign keys that cascade, so a node takes its
 * relationships along. */
#pragma once
#include "importers/kit/documents.h"

/* The property `uuid`; or MC_GRAPH_NAMED and "NAME=VALUE" for another that is unique to a node; or
 * else MC_GRAPH_PASSING and the server's own id, which a new node or relationship cannot be given.
 */
#define MC_GRAPH_KEY "$id"
#define MC_GRAPH_NAMED "$"
#define MC_GRAPH_PASSING "#"
#define MC_GRAPH_LABELS "$labels" /* of a node, as JSON */
#define MC_GRAPH_OUT "$out:"
#define MC_GRAPH_IN "$in:"

/* `labels` is an array of strings. Graphiti's come before all others. */
mc_str mc_graph_node_table(const mc_value *labels, mc_arena *arena);
mc_str mc_graph_link_table(mc_str type, mc_arena *arena);

bool mc_graph_is_link(mc_str table);
/* The label or type of a table; empty for nodes with no label. */
mc_str mc_graph_word(mc_str table);

/* Declares that rows of `link` may end in `nodes`. `side` is MC_GRAPH_OUT or MC_GRAPH_IN. */
void mc_graph_declare_end(mc_schema *schema, mc_table *link, const char *side, mc_str nodes);
void mc_graph_add_end(mc_value *cells, const char *side, mc_str nodes, mc_str key, mc_arena *arena);

/* An mc_product_read_fn: Graphiti's facts, episodes and summaries. */
bool mc_graphiti_read(mc_tables *tables, GError **error);
