/* Deleted and overwritten rows, from the free space of a database and the old pages in its WAL and
 * journal. Debian's SQLite has no API for any of that. */
#pragma once
#include "format/sqlite/sqlite.h"

/* Takes a row of `table` as an object of its columns or, with no table, a string: text from a row
 * that could not be rebuilt. `where` reads like "freelist page 12". False stops the search. */
typedef bool (*mc_carve_sink)(const char *table, const mc_value *row, const char *where, void *data,
                              GError **error);

/* With `sifted`, gives each such row once, and none that is also live, which takes memory in
 * proportion to the database. Without, gives all that it meets.
 * `sqlite` is from mc_sqlite_open(). */
bool mc_sqlite_carve(mc_sqlite *sqlite, bool sifted, mc_carve_sink sink, void *data,
                     GError **error);
