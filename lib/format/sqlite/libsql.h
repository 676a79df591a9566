/* libSQL's vector indexes. SQLite can neither update one nor vacuum a file that has one, so they
 * are dropped first. The vectors stay in their tables, from which libSQL builds an index anew. */
#pragma once
#include "format/sqlite/sqlite.h"

/* The set of the names of the tables that hold their data. */
GHashTable *mc_libsql_shadow_tables(mc_sqlite *sqlite);

/* Adds a sentence for each to `notes`, with the statement that makes it again. */
void mc_libsql_note_indexes(mc_sqlite *sqlite, GPtrArray *notes);

/* Those on `table`, or all if that is NULL, with the data that libSQL keeps for them. */
bool mc_libsql_drop_indexes(mc_sqlite *sqlite, const char *table, GError **error);
