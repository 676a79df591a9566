/* Ready parts for importers whose stores are SQLite files, and whose `native` is saved rows. */
#pragma once
#include "format/rows.h"
#include "store/importer.h"

/* Reads one open database. */
typedef bool (*mc_sqlite_read_fn)(mc_reader *reader, const mc_file *file, mc_sqlite *sqlite,
                                  GError **error);

/* Opens `file` as evidence, calls `read`, and checks that no writer came between. */
bool mc_sqlite_read_file(mc_reader *reader, const mc_file *file, mc_sqlite_read_fn read,
                         GError **error);

/* An mc_sqlite_read_fn for any schema, for a product's unknown versions too. */
bool mc_sqlite_read_any(mc_reader *reader, const mc_file *file, mc_sqlite *sqlite, GError **error);

/* What that does for one table, so that an application's own table beside a product's is read too.
 * Shadow tables and indexes over other tables give nothing. Damage becomes a problem. */
bool mc_sqlite_read_table(mc_reader *reader, const mc_file *file, mc_sqlite *sqlite,
                          const mc_sqlite_table *table, GError **error);

/* Makes a record of a row that was recovered from free space: an object of the table's columns,
 * of which an INTEGER PRIMARY KEY may be null. Returns false if the row holds no text. */
typedef bool (*mc_sqlite_salvage_fn)(mc_reader *reader, const char *table, const mc_value *row,
                                     mc_record *record);

/* With MC_WANT_DELETED, emits the deleted and overwritten rows of `file`, its WAL and its journal.
 * Without `salvage`, fields are found by name. Call it after the live rows have been emitted. */
bool mc_sqlite_read_deleted(mc_reader *reader, const mc_file *file, mc_sqlite *sqlite,
                            mc_sqlite_salvage_fn salvage, GError **error);

/* Whether `file` is a database, rather than a -wal or anything else. */
bool mc_file_is_sqlite(const mc_file *file);

/* Makes one edit through an open connection. */
bool mc_sqlite_apply_edit(mc_sqlite *sqlite, const mc_edit *edit, GError **error);

/* Ready hooks of an mc_importer. They cover every database among the store's files; `apply` goes
 * by each record's `file`, one transaction a file, with `position` as the rowid. */
bool mc_sqlite_apply(mc_store *store, const mc_edit *edits, size_t count, GError **error);
/* Changes the text, and the vector, wherever the saved rows hold them, in JSON too. */
bool mc_sqlite_reword(const mc_record *record, mc_str text, mc_str vector, GString *native,
                      GError **error);
bool mc_sqlite_reindex(mc_store *store, GError **error);
/* Guards every ordinary table. */
bool mc_sqlite_guard(const mc_store *store, mc_guards *guards, GError **error);
