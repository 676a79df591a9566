/* Which tables of an unknown schema hold copies of another table's records. Private to lib/store.
 */
#pragma once
#include "format/sqlite/sqlite.h"

typedef struct {
    const mc_sqlite_table *parent; /* has a key of one column; NULL if the table is no such table */
    const char *column;            /* holds that key */
    bool is_history;               /* otherwise only its rows without text are copies */
    const char *vector;            /* its column of vectors, or NULL */
} mc_sqlite_link;

/* By a foreign key, or by a column named for the parent, such as memory_id. */
mc_sqlite_link mc_sqlite_link_of(mc_sqlite *sqlite, const mc_sqlite_table *table);

/* The mc_field, owner or tenant, whose columns all refer to `table` in one of those ways; otherwise
 * MC_FIELD_COUNT. */
int mc_sqlite_roster_by_link(mc_sqlite *sqlite, const mc_sqlite_table *table);

/* The first column that would be taken for `field`, which is an mc_field; or NULL. */
const char *mc_sqlite_column_for(const mc_sqlite_table *table, int field);
