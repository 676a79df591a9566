/* A row's cells: as keys, and as the values that they stand for. `cells` is an object, by column.
 */
#pragma once
#include "format/schema.h"

static inline const mc_value *mc_cell_of(const mc_value *cells, const mc_column *column)
{
    return mc_value_find(cells, column->name);
}

/* A cell as a part of a key: bytes are in hex, and null is unknown. */
mc_str mc_cell_spelling(const mc_value *cell, mc_arena *arena);

/* What two rows share if one refers to the other: the cells in `columns`, compared as those in
 * `compared_as` are. Unknown if one is null or absent, or if there are no columns. */
mc_str mc_cells_key(const mc_value *cells, const GPtrArray *columns, const GPtrArray *compared_as,
                    mc_arena *arena);

/* The primary key as users see it, with "|" between its parts. Unknown if there is none. */
mc_str mc_cells_id(const mc_table *table, const mc_value *cells, mc_arena *arena);
/* The same as it is in a record's identity, which released archives hold by dialect. */
mc_str mc_cells_record_key(const mc_table *table, const mc_value *cells, mc_dialect dialect,
                           mc_arena *arena);

/* Whether `cells` has each of `some`. */
bool mc_cells_hold(const mc_value *cells, const mc_value *some);
/* With its names and strings. */
mc_value *mc_cells_copy(const mc_value *cells, mc_arena *arena);
/* Gives the cell of that name, if there is one, this value. */
void mc_cells_set(mc_value *cells, mc_str name, const mc_value *value);

/* A copy with a JSON column's lone string decoded and, for an engine that gives all as text, with
 * numbers and truths as such, and arrays as JSON. It lacks the columns that are declared as
 * vectors. `cells` itself where that changes nothing. */
const mc_value *mc_cells_view(const mc_table *table, const mc_value *cells, mc_dialect dialect,
                              mc_arena *arena);
