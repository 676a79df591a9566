/* Whose vectors a table has that is made to search them. It can have no foreign key, and a wrong
 * answer would remove the vectors of good records, so the answer needs evidence. */
#pragma once
#include "store/table/database.h"

typedef struct {
    const mc_table *parent; /* NULL if none is known */
    mc_column *column, *parent_column;
    bool has_orphans;  /* a row that leads to none of the parent's has lost its record */
    const char *doubt; /* why its rows, or those that lead nowhere, must stay; or NULL */
} mc_mirror;

/* Reads the keys of `table`, which `is_for_vectors`, and of those that it may mirror. */
mc_mirror mc_mirror_of(mc_database *database, const mc_table *table, mc_arena *arena);

/* Whether a column of `parent` refers to `table`, a table of vectors, by a key or by its name. */
bool mc_mirror_is_pointed_at(const mc_schema *schema, const mc_table *table, const mc_table *parent,
                             mc_arena *arena);

/* Adds a sentence to `notes` for each table of vectors that a repair leaves alone out of doubt. */
void mc_mirror_note_doubts(mc_database *database, GPtrArray *notes);
