/* A PostgreSQL database, through libpq. Values travel in PostgreSQL's own text form, so that a row
 * of any type can be put back as it was. */
#pragma once
#include "importers/kit/tables.h"
#include <libpq-fe.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(PGresult, PQclear)

/* An mc_table.own. Both are quoted for SQL. */
typedef struct {
    const char *name, *schema;
} mc_pg_table;

typedef struct {
    mc_database base;
    PGconn *conn;
    char *warning;           /* the last that the server gave */
    bool narrowed;           /* the URL names the tables */
    bool patient;            /* the server may take as long as it likes */
    bool counts;             /* it is known to count the rows that a transaction writes */
    struct mc_pg_copy *copy; /* the one that is under way, or NULL */
} mc_pg;

/* Connects and runs `begin` unless it is NULL. */
mc_pg *mc_pg_connect(const mc_store *store, const char *begin, GError **error);
void mc_pg_close(mc_pg *pg);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_pg, mc_pg_close)

/* The same, and then reads the schema. A URL may end in "#a,b" to mean just those tables. */
mc_pg *mc_pg_open(const mc_store *store, const char *begin, GError **error);

/* The mc_table of each that the user means and that could hold memory. */
GPtrArray *mc_pg_memory_tables(const mc_pg *pg);

static inline const mc_pg_table *mc_pg_names(const mc_table *table)
{
    return table->own;
}

/* Appends a name, quoted. */
GString *mc_pg_append_name(GString *sql, mc_str name);
/* Adds a cell to the text of a statement's parameters, and returns its number. */
guint mc_pg_add_parameter(GPtrArray *values, const mc_value *cell);

/* `values`, which may be NULL, is of text or NULL, for $1 and so on. Without them `sql` may be
 * several statements. The result is the last one's, and may be the start of a COPY. */
PGresult *mc_pg_query(mc_pg *pg, const char *sql, const GPtrArray *values, GError **error);
bool mc_pg_exec(mc_pg *pg, GError **error, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* The first value of the first row as a number, or -1 on failure. */
int64_t mc_pg_number(mc_pg *pg, const char *sql, GError **error);

/* The next line of a COPY, to be freed with PQfreemem(). NULL without an error at its end. */
char *mc_pg_copy_line(mc_pg *pg, size_t *len, GError **error);

/* For work that runs the database's own code in any case: the "=" of a key's type, and functions in
 * indexes and checks, which may name others without their schema. */
#define MC_PG_OWN_SEARCH_PATH "RESET search_path"

#define MC_PG_FREEZE "memcase_freeze"

/* The calls of an mc_engine. */
bool mc_pg_rows(mc_database *database, const mc_table *table, const mc_row_query *query,
                GError **error);
bool mc_pg_can_change(mc_database *database, const mc_row_change *change, GError **error);
bool mc_pg_change(mc_database *database, const mc_row_change *changes, size_t count, size_t circle,
                  GError **error);

/* Hooks of the importer. */
bool mc_pg_reword(const mc_record *record, mc_str text, mc_str vector, GString *native,
                  GError **error);
bool mc_pg_reindex(mc_store *store, GError **error);
extern const mc_server_freezer mc_pg_freezer;
