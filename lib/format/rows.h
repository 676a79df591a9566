/* Saved SQLite rows: a record's `native` bytes in any store built on SQLite. They are a run of
 * msgpack arrays [table, {column: value}], which keep each value's type and bytes. */
#pragma once
#include "format/sqlite/sqlite.h"

/* Appends a row, given as an object such as mc_sqlite_row() returns. */
void mc_rows_append(GString *rows, mc_str table, const mc_value *row);

/* An object with a member for each row, named for its table; strings point into `rows`. */
mc_value *mc_rows_parse(mc_str rows, mc_arena *arena, GError **error);

/* Appends `rows` to `out` with one column of each row of `table` changed. The new value is text
 * or a blob as the old one was. */
bool mc_rows_set(GString *out, mc_str rows, const char *table, const char *column, mc_str value,
                 GError **error);

/* These take a connection from mc_sqlite_edit(). A row is known by its primary key, or else by
 * all its values. `rowid` is a hint for the first row, or -1. */

/* Turns `before` into `after`, either of which may be unknown, updating in place where a row keeps
 * its key. Fails with MC_ERROR_CONFLICT if another row has taken a key. */
bool mc_rows_replace(mc_sqlite *sqlite, mc_str before, mc_str after, int64_t rowid, GError **error);

/* Sets `*cell` to `column` of the row that has the cells of `row`, one of mc_rows_parse(); to NULL
 * if there is none. */
bool mc_rows_cell(mc_sqlite *sqlite, const mc_value *row, mc_str column, mc_arena *arena,
                  mc_value **cell, GError **error);
