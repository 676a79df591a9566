/* What products know of their own tables. A table is known by its columns wherever it turns up: in
 * the product's file, in one shared with others, on a server, in a dump, or in free space. */
#pragma once
#include "store/edit.h"
#include "store/reader.h"
#include "store/table/database.h"

typedef struct {
    const char *table;   /* NULL where the application may choose the name */
    const char *columns; /* those that it must have, parted by spaces */
    /* Fills `record`, its key included, and returns what --map looks in. NULL is damage if `error`
     * is set, and otherwise a row that holds no record. */
    const mc_value *(*take)(mc_reader *reader, const mc_value *row, mc_record *record,
                            GError **error);
    /* For rewording: the column that holds the text, alone or in JSON; or else a function with the
     * contract of mc_importer.reword, which is also given the saved rows. */
    const char *text_column;
    bool (*reword)(const mc_record *record, const mc_value *rows, mc_str text, mc_str vector,
                   GString *native, GError **error);
    /* Optional: the product's other tables beside it that hold no records, parted by spaces. */
    const char *housekeeping;
    /* Its product updates a row as it reads it, so a freeze must pass over updates in silence. */
    bool updates_on_read;
} mc_layout;

typedef struct mc_tables mc_tables;

/* Less than a layout: the table is read as any other, with what its names do not tell. Each member
 * is optional, and each list is parted by spaces. */
typedef struct {
    /* The table has one of these names, those columns, and a table of that name beside it. */
    const char *tables, *columns, *beside;

    bool is_housekeeping; /* it holds settings, keys or accounts, and is not read */
    const char *tenant, *owner, *derived_from; /* columns */
    const char *idle; /* columns, and members within them, that hold no memory */
    bool has_members; /* each member of an object in it stands alone */
    bool is_recalled; /* its rows are no copies, though they repeat those that they refer to */
    /* For a row that is one record. */
    bool (*adjust)(mc_tables *tables, const mc_row *row, const mc_value *view, mc_record *record,
                   GError **error);
} mc_table_hint;

/* Where a record lies that is a part of one cell. */
typedef struct {
    const mc_table *table; /* NULL if its row cannot be told any more */
    mc_value *cells;       /* that find the row */
    mc_str column;
    bool makes_row; /* if the row is gone, one with those cells is made to put the record back */
} mc_part_place;

/* One way in which records are parts of a cell. `saved` is a record's parsed `native`. */
typedef struct {
    /* The saved value that has the part's own bytes; NULL if the record is no such part. */
    mc_value *(*bytes)(const mc_value *saved);
    bool (*locate)(mc_database *database, const mc_record *record, const mc_value *saved,
                   mc_arena *arena, mc_part_place *place, GError **error);
    /* Appends `cell`, of the row `cells`, with the edit made, unless that has not `changed` it. */
    bool (*edit)(const mc_value *cells, mc_str cell, const mc_edit *edit, GString *out,
                 bool *changed, GError **error);
    /* Optional, with the contract of mc_importer.reword. */
    bool (*reword)(const mc_record *record, mc_str text, GString *native, GError **error);
} mc_cell_parts;

/* For a product whose tables only make sense together: reads those that the database has, with
 * store/table/read.h. False means that the stream has been stopped. */
typedef bool (*mc_product_read_fn)(mc_tables *tables, GError **error);

/* Each list ends with NULL. importers/table.c has them. */
struct mc_table_products {
    const mc_layout *const *layouts; /* the first that fits wins */
    const mc_product_read_fn *readers;
    const mc_cell_parts *const *parts;
    const mc_table_hint *const *hints; /* lists of them, each ending with an empty one */
};

/* `table` may be NULL. */
bool mc_layout_fits(const mc_layout *layout, const mc_table *table);
/* Both give NULL if none fits. */
const mc_layout *mc_layout_of_table(const mc_table_products *products, const mc_table *table);
const mc_layout *mc_layout_of_row(const mc_table_products *products, mc_str table,
                                  const mc_value *row);

/* The first that fits, or NULL. */
const mc_table_hint *mc_hint_of_table(const mc_database *database, const mc_table *table);
/* `view` less its idle columns, and those that hold JSON's null. */
const mc_value *mc_hint_view(const mc_table_hint *hint, const mc_value *view, mc_arena *arena);
/* Fills the fields that it names. */
void mc_hint_take(const mc_table_hint *hint, mc_reader *reader, const mc_value *view,
                  mc_record *record);

/* For each table, by its number: whether a product or a framework keeps only its own state in it.
 */
bool *mc_layout_housekeeping(const mc_database *database);

/* The way in which the record with these saved rows is a part of a cell; NULL if it is not. */
const mc_cell_parts *mc_cell_parts_of(const mc_table_products *products, const mc_value *saved);
