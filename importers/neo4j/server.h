/* One database of a Neo4j server, as an engine of store/table. */
#pragma once
#include "importers/neo4j/graph.h"
#include "importers/neo4j/query.h"

typedef struct {
    mc_database base;
    mc_cypher *cypher;
    GString *node_keys; /* the WHEN clauses that give the key of a node `x` without a uuid */
    mc_tally *tied;     /* nodes with a relationship that could not be put back; NULL until asked */
} mc_neo4j;

/* Fills `node_keys`, once the tables have their columns. */
bool mc_neo4j_find_keys(mc_neo4j *neo4j, GError **error);
/* Appends an expression for the key of `variable`. */
void mc_neo4j_append_key(GString *text, const mc_neo4j *neo4j, const char *variable, bool is_node);
/* Appends the condition that it has the key in the parameter of its name, unless `key` is unknown.
 */
void mc_neo4j_append_key_test(GString *text, const char *variable, mc_str key);
/* The name in a key that is MC_GRAPH_NAMED; otherwise NULL. */
char *mc_neo4j_key_property(mc_str key);
/* Whether the row, or a node at its end, has only the server's own id. */
bool mc_neo4j_has_passing_key(const mc_value *cells);

/* Appends a clause that matches each row of `table` as `n`, and a relationship's ends as `a` and
 * `b`. With a `key`, only those with the key in the parameter $n. */
void mc_neo4j_match(GString *text, mc_str table, mc_str key);
/* The same for nodes alone, under any name, with the key in the parameter of that name. */
void mc_neo4j_match_node(GString *text, mc_str table, const char *name, mc_str key);

/* Appends the clause that returns such a row. */
void mc_neo4j_return(GString *text, const mc_neo4j *neo4j, const mc_table *table,
                     bool with_vectors);
/* NULL for a node that lies in another table. */
mc_value *mc_neo4j_cells(const mc_table *table, const mc_value *row, mc_arena *arena);

/* The table for the nodes with this typed list of labels. */
mc_str mc_neo4j_node_table(const mc_value *labels, mc_arena *arena);

/* For mc_engine. */
bool mc_neo4j_must_stay(mc_database *database, const mc_row *row, bool *stays, GError **error);
bool mc_neo4j_rows(mc_database *database, const mc_table *table, const mc_row_query *query,
                   GError **error);
bool mc_neo4j_can_change(mc_database *database, const mc_row_change *change, GError **error);
bool mc_neo4j_change(mc_database *database, const mc_row_change *changes, size_t count,
                     size_t circle, GError **error);
