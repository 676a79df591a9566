/* How the tables of a schema that nobody has told us bear on each other, by their foreign keys and
 * their names. Private to lib/store/table. */
#pragma once
#include "store/table/database.h"

/* From a table to one whose records its rows may be copies of. */
typedef struct {
    const mc_table *parent;
    GPtrArray *columns, *parent_columns; /* of mc_column, in pairs */
    bool cascades;
    bool outlives;   /* the schema keeps the row, and only clears its reference */
    bool is_history; /* its rows are earlier versions */
    bool is_vectors; /* its rows are there for the vectors of the parent's */
    bool is_partial; /* most rows lead nowhere, so those are not called orphans */
    bool is_pieces;  /* its rows may hold the parent's text, piece by piece */
} mc_table_link;

typedef struct {
    GPtrArray *links;        /* of mc_table_link, the surest first */
    const mc_column *vector; /* its column of vectors, or NULL */
    /* The field whose values it lists: the tenants, owners or agents; or MC_FIELD_COUNT. */
    mc_field lists;
    /* To the conversations that say whose its rows are, if they do not; else without a parent. */
    mc_table_link session;
    bool is_named_list; /* its name says so */
} mc_table_facts;

/* An mc_table_facts for each table, by its number. A partition has those of the whole. */
GArray *mc_table_facts_of(mc_database *database);

/* Whether any of its columns could hold a text or a vector. */
bool mc_table_may_hold_text(const mc_table *table);
