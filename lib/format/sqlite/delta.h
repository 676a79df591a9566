/* Where two versions of a database can differ, told from their pages. It is of use where one was
 * made from a copy of the other, and spares reading the rows that lie untouched. */
#pragma once
#include "format/sqlite/sqlite.h"

typedef struct {
    int64_t first, last;
} mc_rowid_range;

/* From a table's name to a GArray of mc_rowid_range, ascending and apart, outside which the table
 * has the same rows in both. Nothing is known of a table that is not there. */
GHashTable *mc_sqlite_delta(const char *one, const char *other);
