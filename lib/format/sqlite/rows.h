/* Changing rows, through a connection from mc_sqlite_edit(). A row is known by its primary key, or
 * else by all its values. What is done already is no failure; a key that another row has taken is
 * MC_ERROR_CONFLICT. */
#pragma once
#include "format/sqlite/sqlite.h"

typedef struct {
    const mc_sqlite_table *table;
    const mc_value *before, *after; /* objects, by column; either may be NULL */
    int64_t rowid;                  /* where it lies or is to go, or -1 */
    bool leads; /* it is a record's own row, so one that equals it is a twin and not itself */
} mc_sqlite_row_change;

bool mc_sqlite_change_row(mc_sqlite *sqlite, const mc_sqlite_row_change *change, GError **error);

/* Turns the saved rows (format/rows.h) `before` into `after`, either of which may be unknown,
 * updating in place where a row keeps its key. `rowid` is that of the first row. */
bool mc_sqlite_replace_rows(mc_sqlite *sqlite, mc_str before, mc_str after, int64_t rowid,
                            GError **error);
