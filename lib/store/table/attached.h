/* What other tables attach to a row: its tags, the projects that it is in. */
#pragma once
#include "store/table/database.h"

typedef bool (*mc_database_fn)(mc_database *database, const mc_file *file, void *data,
                               GError **error);

/* Opens each database of the store to read it. `file` is NULL for a server. */
bool mc_tables_each_database(const mc_store *store, mc_database_fn act, void *data, GError **error);

/* Adds to `attached` a hash of the rows that refer to each row, but for its earlier versions,
 * vectors and pieces. It is equal for two rows that have the same attached to them. */
bool mc_tables_find_attached(const mc_store *store, mc_intmap *attached, GError **error);
/* That of a record, which has its native bytes; 0 if nothing is attached. */
uint64_t mc_tables_attached_to(const mc_intmap *attached, const mc_record *record);
