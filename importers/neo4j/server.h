/* One database of a Neo4j server, as an engine of store/table. */
#pragma once
#include "importers/neo4j/graph.h"
#include "importers/neo4j/query.h"

typedef struct {
    mc_database base;
    mc_cypher *cypher;
} mc_neo4j;

/* Appends a clause that matches each row of `table` as `n`, and a relationship's ends as `a` and
 * `b`. With a `key`, only those with the key in the parameter $n. */
void mc_neo4j_match(GString *text, mc_str table, mc_str key);
/* The same for nodes alone, under any name, with the key in the parameter of that name. */
void mc_neo4j_match_node(GString *text, mc_str table, const char *name, mc_str key);

/* Appends the clause that returns such a row. */
void mc_neo4j_return(GString *text, const mc_table *table, bool with_vectors);
/* NULL for a node that lies in another table. */
mc_value *mc_neo4j_cells(const mc_table *table, const mc_value *row, mc_arena *arena);

/* The table for the nodes with this typed list of labels. */
mc_str mc_neo4j_node_table(const mc_value *labels, mc_arena *arena);

/* For mc_engine. */
bool mc_neo4j_rows(mc_database *database, const mc_table *table, const mc_row_query *query,
                   GError **error);
bool mc_neo4j_can_change(mc_database *database, const mc_row_change *change, GError **error);
bool mc_neo4j_change(mc_database *database, const mc_row_change *changes, size_t count,
                     size_t circle, GError **error);
