/* A product's table, known by its columns wherever it turns up: in the product's SQLite file, in a
 * file shared with others, in a SQL dump, or as a row recovered from free space. */
#pragma once
#include "store/sqlite_store.h"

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
} mc_layout;

/* Every layout, from importers/table.c. Ends with NULL. */
extern const mc_layout *const mc_layout_table[];

/* The layout of a table with the members of `row` as its columns, or NULL. */
const mc_layout *mc_layout_of(mc_str table, const mc_value *row);

typedef struct {
    const char *table;
    const mc_layout *layout;
    mc_str container; /* the table's name, if unknown */
    /* Optional. Adjusts a record before it is emitted. `native`, unless it is NULL, has the row and
     * takes those that depend on it. */
    bool (*finish)(mc_reader *reader, const mc_value *payload, mc_record *record, GString *native,
                   void *data, GError **error);
    void *data;
    const char *clause; /* optional: "WHERE ..." */
} mc_table_job;

/* Damage costs a row, or the rest of the table. False means that the stream has been stopped. */
bool mc_layout_read(mc_reader *reader, const mc_file *file, mc_sqlite *sqlite,
                    const mc_table_job *job, GError **error);

/* Reads the tables not named in `done`, each by its layout or else as any table is, and then the
 * deleted rows. */
bool mc_layout_read_rest(mc_reader *reader, const mc_file *file, mc_sqlite *sqlite,
                         const char *done, GError **error);

/* Reads a database of a version newer than we know as any other, and bars edits. */
bool mc_layout_read_unknown(mc_reader *reader, const mc_file *file, mc_sqlite *sqlite,
                            const char *product, GError **error);

/* An mc_sqlite_salvage_fn. */
bool mc_layout_salvage(mc_reader *reader, const char *table, const mc_value *row,
                       mc_record *record);

/* Ready hooks for a store that is one database of such tables. */
bool mc_layout_read_store(mc_reader *reader, GError **error);
bool mc_layout_reword(const mc_record *record, mc_str text, mc_str vector, GString *native,
                      GError **error);

/* Guards each ordinary table of `file` but those in `except`. */
bool mc_guard_tables(mc_guards *guards, const mc_file *file, const char *except, mc_raise raise,
                     GError **error);
