/* The items of a row (see store/items.h). An item's `native` is two saved rows: the cells that say
 * which row it is in, and then one of no table that says where in that. */
#pragma once
#include "store/table/layout.h"

extern const mc_cell_parts mc_list_items;

/* How the rows of one table are found again. It starts out zeroed but for the first two. */
typedef struct {
    mc_database *database;
    const mc_table *table;
    GPtrArray *columns; /* its key and those that say whose a row is */
    enum { MC_LOCATOR_UNTRIED, MC_LOCATOR_UNIQUE, MC_LOCATOR_REPEATS } without_key;
} mc_locator;

void mc_locator_clear(mc_locator *locator);

/* Those cells of `row`, less any that are themselves memory. NULL if the rest do not tell it from
 * all others. */
const mc_value *mc_locator_cells(mc_locator *locator, const mc_row *row, mc_arena *arena);

/* Emits the items in `view`, which is that of a row that would otherwise have been `whole`.
 * `located` is from mc_locator_cells(). */
bool mc_list_items_emit(mc_reader *reader, const mc_table *table, const mc_value *located,
                        const mc_value *view, const mc_record *whole, GError **error);
