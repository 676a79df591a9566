/* The rows in a SQL text dump: plain pg_dump and pg_dumpall, sqlite3's .dump, and mysqldump.
 * The statements are parsed for their names and literal values. None is executed. */
#pragma once
#include "format/value.h"
#include "os/file.h"

#include <stdio.h>

typedef struct mc_sql_dump mc_sql_dump;

typedef struct {
    mc_str name;
    bool is_key;   /* part of the primary key */
    bool is_bytea; /* its text is hex */
} mc_sql_column;

typedef struct {
    mc_str name; /* with its database and schema, unless those are the default ones */
    GArray *columns;
    bool is_index; /* a full-text table, or one that SQLite keeps for it */
} mc_sql_table;

typedef struct {
    const mc_sql_table *table;
    const mc_value *values; /* an object, by column */
    const char *damage;     /* what is wrong with the row, if anything */
    /* Offsets in the file. Rows of one INSERT share a `statement`; in a COPY it is `start`. */
    uint64_t statement, start, end;
    uint64_t statement_end; /* 0 unless this is the statement's last row */
} mc_sql_row;

bool mc_sql_dump_sniff(mc_str head);

/* Reads `file`, which is borrowed, once for its tables: pg_dump declares keys after the rows. */
mc_sql_dump *mc_sql_dump_open(FILE *file);
void mc_sql_dump_free(mc_sql_dump *dump);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_sql_dump, mc_sql_dump_free)

/* The next row, valid until the next call. NULL without an error at the end of a whole dump;
 * one that was cut short fails with MC_ERROR_CORRUPT. */
const mc_sql_row *mc_sql_dump_next(mc_sql_dump *dump, GError **error);

/* Clears `keep` for a row that should go. */
typedef bool (*mc_sql_filter)(const mc_sql_row *row, bool *keep, void *data, GError **error);

/* Copies a dump less some rows, and less each INSERT that is left with none. */
bool mc_sql_dump_rewrite(FILE *in, mc_draft *out, mc_sql_filter filter, void *data, GError **error);
