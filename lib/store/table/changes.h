/* What edits to records come to in rows. Private to lib/store/table. */
#pragma once
#include "store/table/layout.h"

typedef struct {
    mc_row_change change;
    mc_edit *whole;   /* the edit that saves all of the row, or NULL */
    mc_edit *clears;  /* the one that sets only its references, or NULL */
    GPtrArray *parts; /* those to parts of its cells, or NULL; with `whole`, they are not made */
} mc_planned_row;

typedef struct {
    mc_database *database;
    mc_arena *arena;
    GPtrArray *rows;    /* of mc_planned_row */
    GHashTable *by_row; /* a GPtrArray of them, as rows without a key may have twins */
    GHashTable *by_place;
} mc_row_changes;

/* Reads the rows whose cells are edited in part. `edits` are mc_edit, and are lent to the result.
 */
mc_row_changes *mc_row_changes_of(mc_database *database, const GPtrArray *edits, GError **error);
void mc_row_changes_free(mc_row_changes *changes);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_row_changes, mc_row_changes_free)

/* What names a row: its table and its key, or else all its cells. */
mc_str mc_row_name(const mc_table *table, const mc_value *cells, mc_arena *arena);

/* The change to a row as it is now, or to its twin of that number from 0. NULL if there is none. */
mc_planned_row *mc_row_changes_find(const mc_row_changes *changes, const mc_row *row, guint twin);
/* Adds one that leaves the row as it is. */
mc_planned_row *mc_row_changes_add(mc_row_changes *changes, const mc_row *row);

/* Whether it changes anything. */
bool mc_row_change_is_real(const mc_row_change *change);

/* Those that do (mc_row_change), as mc_engine.change takes them. */
GArray *mc_row_changes_in_order(const mc_row_changes *changes, size_t *circle);
