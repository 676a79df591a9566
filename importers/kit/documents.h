/* For engines whose rows are documents: see MC_DIALECT_DOCUMENTS. */
#pragma once
#include "importers/kit/tables.h"

/* A table's columns are the fields of this many of its first rows. */
enum { MC_DOCUMENTS_SAMPLED = 100 };

/* The table of this name, which is added, with `key` as its key, if it is not there yet. */
mc_table *mc_documents_table(mc_schema *schema, mc_str name, const char *key);

/* Adds a column for each of the cells, up to a limit that keeps their lookup quick. */
void mc_documents_sample(mc_schema *schema, mc_table *table, const mc_value *cells);

/* Reads the store through its importer's `open_database`. A ready mc_importer.read. */
bool mc_documents_read(mc_reader *reader, GError **error);

/* For mc_engine.can_change, in a dump or export. */
bool mc_documents_only_lose(mc_database *database, const mc_row_change *change, GError **error);

/* Changes that are looked up by the row as it is now. */
GHashTable *mc_documents_due(const mc_row_change *changes, size_t count);
/* The one for this row, which is then no longer due; or NULL. */
const mc_row_change *mc_documents_take_due(GHashTable *due, const mc_table *table,
                                           const mc_value *cells);
