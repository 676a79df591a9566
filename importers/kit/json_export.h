/* A server's documents, exported as JSON, as an engine of store/table. The files are held whole.
 * They can lose documents and have members changed, and all their other bytes stay. */
#pragma once
#include "importers/kit/documents.h"

typedef struct mc_json_export mc_json_export;

typedef struct {
    mc_table *table;
    mc_value *cells;
    const mc_value *members; /* the object that a changed cell is written to */
    /* What goes with the row: a child of `parent`, or without one a value at the top of its file.
     */
    const mc_value *whole,
        *parent;      /* an echo within another's `whole` has just that, as `parent` */
    bool leaves_null; /* `whole` gives way to null, as its neighbours go by their positions */
    bool is_echo;     /* it repeats a document, so it is changed with that one, and is no row */
} mc_json_document;

typedef struct {
    /* Calls mc_json_export_add() for each document in a value at the top of `file`, or in an item
     * of a list there, whose `parent` that is. False if it is not of this kind of export. */
    bool (*find)(mc_json_export *export, const mc_file *file, const mc_value *value,
                 const mc_value *parent);
    /* Optional. Is given all the mc_json_document before their columns are sampled. */
    void (*finish)(mc_schema *schema, GArray *documents);
} mc_json_export_kind;

/* Opens all the files of `store`. */
mc_database *mc_json_export_open(const mc_store *store, const mc_json_export_kind *kind,
                                 GError **error);

/* Its arena lives as long as the export. */
mc_schema *mc_json_export_schema(const mc_json_export *export);
void mc_json_export_add(mc_json_export *export, const mc_json_document *document);

/* A cell for each member. What is nested is its JSON, but for a scalar of Extended JSON. */
mc_value *mc_json_export_cells(const mc_value *members, mc_arena *arena);

/* For mc_importer.claim: makes a backup of the store, and takes each file beside `source` whose
 * name is that of `source` with one of these two words in the place of the other. */
void mc_json_export_claim(mc_store *store, const mc_source *source, const char *one,
                          const char *other);
