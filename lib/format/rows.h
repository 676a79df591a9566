/* Saved rows: a record's `native` bytes in any store of tables. They are a run of msgpack arrays
 * [table, {column: value}], which keep each value's type and bytes. */
#pragma once
#include "base/error.h"
#include "format/value.h"

/* Appends a row, given as an object by column. */
void mc_rows_append(GString *rows, mc_str table, const mc_value *row);

/* An object with a member for each row, named for its table; strings point into `rows`. */
mc_value *mc_rows_parse(mc_str rows, mc_arena *arena, GError **error);

/* Appends `rows` to `out` with one column of each row of `table` changed. The new value is text
 * or a blob as the old one was. */
bool mc_rows_set(GString *out, mc_str rows, const char *table, const char *column, mc_str value,
                 GError **error);

/* Cells are flat, and have few types. Where a row stands for a document, its last cell has what the
 * engine needs besides to write that document exactly. It holds no text. */
void mc_row_add_types(mc_value *row, mc_str types, mc_arena *arena);
bool mc_cell_is_types(const mc_value *cell);
