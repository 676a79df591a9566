/* Changing a store that is one or more databases, which mc_importer.open_database opens. Edits to
 * its other files, and to any other kind of store, are left as they are by all of these. */
#pragma once
#include "store/edit.h"
#include "store/importer.h"
#include "store/table/count.h"

/* A ready mc_importer.apply: one transaction for each database. It makes just the edits given, so
 * they must have been through mc_tables_follow(). */
bool mc_tables_apply(mc_store *store, const mc_edit *edits, size_t count, GError **error);

typedef struct {
    mc_table_counts *tables; /* is added to */
    GPtrArray *records;      /* takes each mc_record that is made */
    GPtrArray *notes;        /* takes text */
    bool leaves_out; /* a record stays out, and fails no plan, if a row that it refers to is gone */
} mc_follow_output;

/* Completes those of `edits` (mc_edit) that are to `store`, as its schema requires. Rows that
 * cascade go, at any depth, and references are set to null or to their default; each of these is an
 * edit to an MC_RECORD_DEPENDENT. Such a row does not come back while one that it refers to is
 * missing. Fails with MC_ERROR_CONFLICT, naming the rows, where a foreign key forbids an edit.
 * Changes no store, and may be called again with the result. */
bool mc_tables_follow(mc_store *store, GArray *edits, const mc_follow_output *out, GError **error);

/* For edits that lead back to a snapshot whose release took a row for one record, or for a copy,
 * where it is now several records or none. Such a row is set back as a whole, or left alone. */
bool mc_tables_regroup(mc_store *store, GArray *edits, const mc_follow_output *out, GError **error);

/* For saved records that no read gives: dependent rows, and the rows of such a snapshot. Gives
 * `sink` each row that stands in the place of one of `records`, as that record with other native
 * bytes if the row has changed. */
bool mc_tables_find_saved(mc_store *store, const GPtrArray *records, mc_sink sink, void *data,
                          GError **error);
