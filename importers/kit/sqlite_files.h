/* SQLite's files as such, whatever their tables mean. */
#pragma once
#include "store/importer.h"

extern const mc_file_engine mc_sqlite_files;

/* Whether `file` is a database, rather than a -wal or anything else. */
bool mc_file_is_sqlite(const mc_file *file);

/* Guards each table of `file` but those in `except`, which are parted by spaces. */
bool mc_sqlite_guard_tables(mc_guards *guards, const mc_file *file, const char *except,
                            mc_raise raise, GError **error);
/* A ready mc_importer.guard, for every table of every database among the store's files. */
bool mc_sqlite_guard(const mc_store *store, mc_guards *guards, GError **error);
