/* A PostgreSQL database, through libpq. Values travel in PostgreSQL's own text form, so that a row
 * of any type can be put back as it was. */
#pragma once
#include "importers/kit/layout.h"

#include <libpq-fe.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(PGresult, PQclear)

typedef struct {
    char *name;       /* as a record's container: with its schema, unless that is "public" */
    char *quoted;     /* for SQL */
    char *schema;     /* quoted too */
    GArray *columns;  /* of mc_pg_column: those that can be inserted */
    bool partitioned; /* its rows are all in other tables */
    bool is_view;     /* a materialised one */
    /* If its rows go when a row of another table does: that table's name, and those of our columns
     * that hold its key, joined by line feeds. */
    char *parent, *parent_key;
} mc_pg_table;

typedef struct {
    char *name, *quoted, *type;
    bool is_key, is_number;
    bool is_bytes, is_bytes_array; /* bytea, or a domain over it */
} mc_pg_column;

typedef struct {
    PGconn *conn;
    GPtrArray *tables; /* of mc_pg_table, by name: those that could hold text or vectors */
    char *warning;     /* the last that the server gave */
    bool narrowed;     /* the URL names the tables */
    bool patient;      /* the server may take as long as it likes */
} mc_pg;

/* Connects, runs `begin` unless it is NULL, and lists the tables. */
mc_pg *mc_pg_open(const mc_store *store, const char *begin, GError **error);
void mc_pg_close(mc_pg *pg);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_pg, mc_pg_close)

const mc_pg_table *mc_pg_table_named(const mc_pg *pg, mc_str name);
bool mc_pg_has_column(const mc_pg_table *table, const char *name);

/* `values`, which may be NULL, is of text or NULL, for $1 and so on. Without them `sql` may be
 * several statements. The result is the last one's, and may be the start of a COPY. */
PGresult *mc_pg_query(mc_pg *pg, const char *sql, const GPtrArray *values, GError **error);
bool mc_pg_exec(mc_pg *pg, GError **error, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* The first value of the first row as a number, or -1 on failure. */
int64_t mc_pg_number(mc_pg *pg, const char *sql, GError **error);

/* The next line of a COPY, to be freed with PQfreemem(). NULL without an error at its end. */
char *mc_pg_copy_line(mc_pg *pg, size_t *len, GError **error);

#define MC_PG_FREEZE "memcase_freeze"

bool mc_pg_read(mc_reader *reader, GError **error);
bool mc_pg_can_apply(const mc_store *store, const mc_edit *edits, size_t count, GError **error);
bool mc_pg_apply(mc_store *store, const mc_edit *edits, size_t count, GError **error);
bool mc_pg_reword(const mc_record *record, mc_str text, mc_str vector, GString *native,
                  GError **error);
bool mc_pg_reindex(mc_store *store, GError **error);
extern const mc_server_freezer mc_pg_freezer;
