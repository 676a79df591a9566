/* Statements that are prepared once and run often, with their values bound in one call. */
#pragma once
#include "format/sqlite/sqlite.h"

typedef struct {
    mc_sqlite *sqlite;
    GHashTable *prepared;
} mc_queries;

/* Must be cleared before `sqlite` is closed. */
mc_queries mc_queries_of(mc_sqlite *sqlite);
void mc_queries_clear(mc_queries *queries);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(mc_queries, mc_queries_clear)

/* `sql` is a literal. `types` has a letter for each value that follows: `i` for an int64_t, `t` and
 * `b` for an mc_str as text or as a blob, `v` for an mc_value pointer. The result is lent until
 * the same `sql` is given again. */
sqlite3_stmt *mc_query(mc_queries *queries, GError **error, const char *sql, const char *types,
                       ...);
/* The same, stepped to its first row. NULL without an error if there is none. */
sqlite3_stmt *mc_query_row(mc_queries *queries, GError **error, const char *sql, const char *types,
                           ...);
/* The same, run to its end. */
bool mc_query_run(mc_queries *queries, GError **error, const char *sql, const char *types, ...);
