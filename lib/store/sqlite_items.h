/* The items of a row (see store/items.h). An item's `native` is two saved rows: the cells that say
 * which row it is in, and then one of no table that says where in that. Private to lib/store. */
#pragma once
#include "store/sqlite_store.h"

/* The names, lent by `table`, of the columns that find a row again: its key and those that say
 * whose it is. Empty if they do not tell all rows apart. */
GPtrArray *mc_sqlite_locators(mc_sqlite *sqlite, const mc_sqlite_table *table);

/* Those cells of `row`, less any that are themselves memory; NULL if the rest would not do. */
const mc_value *mc_sqlite_locator(const mc_sqlite_table *table, const GPtrArray *locators,
                                  const mc_value *row, mc_arena *arena);

/* Emits the items of `row`, which would otherwise have been `whole`. */
bool mc_sqlite_emit_items(mc_reader *reader, const mc_value *locator, const mc_value *row,
                          const mc_record *whole, GError **error);

bool mc_sqlite_is_item(const mc_record *record);
bool mc_sqlite_edit_item(mc_sqlite *sqlite, const mc_edit *edit, GError **error);
