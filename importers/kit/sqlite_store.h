/* Ready parts for importers whose stores are SQLite files, and whose `native` is saved rows. */
#pragma once
#include "format/rows.h"
#include "format/sqlite/sqlite.h"
#include "importers/kit/sqlite_files.h"
#include "importers/kit/tables.h"

/* The tables of an open database. Closing the result leaves `sqlite` open, unless it is `given`. */
mc_database *mc_sqlite_database(mc_sqlite *sqlite, bool given, GError **error);

/* Reads one open database. */
typedef bool (*mc_sqlite_read_fn)(mc_reader *reader, const mc_file *file, mc_sqlite *sqlite,
                                  GError **error);
/* Opens `file` as evidence, calls `read`, and checks that no writer came between. */
bool mc_sqlite_read_file(mc_reader *reader, const mc_file *file, mc_sqlite_read_fn read,
                         GError **error);

/* Starts a read of the tables of `sqlite`. NULL on failure. */
mc_tables *mc_sqlite_tables_new(mc_reader *reader, const mc_file *file, mc_sqlite *sqlite,
                                GError **error);
/* Reads what is still unread of those, and then the deleted rows. */
bool mc_sqlite_read_rest(mc_tables *tables, mc_sqlite *sqlite, GError **error);
/* An mc_sqlite_read_fn that does both. */
bool mc_sqlite_read_all(mc_reader *reader, const mc_file *file, mc_sqlite *sqlite, GError **error);
/* Reads a product's database of a version newer than we know as any other, and bars edits. */
bool mc_sqlite_read_unknown(mc_reader *reader, const mc_file *file, mc_sqlite *sqlite,
                            const char *product, GError **error);

/* Makes a record of a row that was recovered from free space: an object of the table's columns,
 * of which an INTEGER PRIMARY KEY may be null. Returns false if the row holds no text. */
typedef bool (*mc_sqlite_salvage_fn)(mc_reader *reader, const char *table, const mc_value *row,
                                     mc_record *record);
/* The one that goes by the table's layout, or else by the names of its columns. */
bool mc_sqlite_salvage(mc_reader *reader, const char *table, const mc_value *row,
                       mc_record *record);
/* With MC_WANT_DELETED, emits the deleted and overwritten rows of `file`, its WAL and its journal.
 * `salvage` may be NULL for that one. Call it after the live rows have been emitted. */
bool mc_sqlite_read_deleted(mc_reader *reader, const mc_file *file, mc_sqlite *sqlite,
                            mc_sqlite_salvage_fn salvage, GError **error);

/* Makes one edit to just its saved rows, through a connection from mc_sqlite_edit(). For a product
 * that knows itself what goes with them. */
bool mc_sqlite_apply_edit(mc_sqlite *sqlite, const mc_edit *edit, GError **error);

/* Ready hooks of an mc_importer. `read` is for a store of one file; the others cover every database
 * among the store's files. */
bool mc_sqlite_read_store(mc_reader *reader, GError **error);
mc_database *mc_sqlite_open_database(const mc_store *store, const mc_file *file, bool to_change,
                                     GError **error);
bool mc_sqlite_reindex(mc_store *store, GError **error);

/* For a store that is nothing but such tables. */
#define MC_SQLITE_HOOKS                                                                            \
    .file_engine = &mc_sqlite_files, .open_database = mc_sqlite_open_database,                     \
    .apply = mc_tables_apply, .reword = mc_tables_reword, .reindex = mc_sqlite_reindex
