/* The rows in a SQL text dump: plain pg_dump and pg_dumpall, sqlite3's .dump, and mysqldump.
 * The statements are parsed for their names and literal values. None is executed. */
#pragma once
#include "format/schema.h"
#include "os/file.h"

typedef struct mc_sql_dump mc_sql_dump;

/* Offsets in the file. */
typedef struct {
    uint64_t start, end;
} mc_sql_span;

typedef struct {
    const mc_table *table;
    /* An object, by column, with each value as the dump's own engine would give it. */
    mc_value *values;
    const GArray *cells; /* the mc_sql_span of each value */
    const char *damage;  /* what is wrong with the row, if anything */
    bool in_copy;        /* otherwise it is in an INSERT */
    /* Rows of one INSERT share a `statement`; in a COPY it is `start`. */
    uint64_t statement, start, end;
    uint64_t statement_end; /* 0 unless this is the statement's last row */
} mc_sql_row;

bool mc_sql_dump_sniff(mc_str head);

/* Reads the file once, for its schema and for where each table's rows lie. `fd` is borrowed. */
mc_sql_dump *mc_sql_dump_open(int fd);
void mc_sql_dump_free(mc_sql_dump *dump);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_sql_dump, mc_sql_dump_free)

/* A full-text table has the rows of the table in which SQLite keeps its content. */
mc_schema *mc_sql_dump_schema(const mc_sql_dump *dump);
/* Fails with MC_ERROR_CORRUPT if the dump is cut short or damaged. Rows before that can be read. */
bool mc_sql_dump_is_whole(const mc_sql_dump *dump, GError **error);

/* The row lives in the arena that was given, which is reset before the next. */
typedef bool (*mc_sql_row_fn)(const mc_sql_row *row, void *data, GError **error);
/* Gives the rows of `table`, or with NULL all in the order of the file. Calls may nest. */
bool mc_sql_dump_rows(const mc_sql_dump *dump, const mc_table *table, mc_arena *arena,
                      mc_sql_row_fn take, void *data, GError **error);

/* Returns the values that the row is to have, in the same order; NULL if it is to go. */
typedef const mc_value *(*mc_sql_filter)(const mc_sql_row *row, void *data);
/* Copies a whole dump with rows changed or left out, and less each INSERT that is left with none.
 * All other bytes are kept, but for the terms of full-text indexes, which are made anew. */
bool mc_sql_dump_rewrite(const mc_sql_dump *dump, mc_draft *out, mc_sql_filter filter, void *data,
                         GError **error);
