/* The rows in a SQL dump: pg_dump in all its formats, pg_dumpall, sqlite3's .dump, and mysqldump.
 * The statements are parsed for their names and literal values. None is executed. */
#pragma once
#include "format/schema.h"
#include "os/file.h"

typedef struct mc_sql_dump mc_sql_dump;

/* The table whose rows are the large objects, each with its `oid` and `data`. */
#define MC_SQL_LARGE_OBJECTS "pg_largeobject"
/* The table of the rows that are MC_SQL_STATISTICS. */
#define MC_SQL_STATISTICS_TABLE "pg_statistic"

/* Any other statement of PostgreSQL's that has strings is given as a row of those. Its table is not
 * in the schema, and it can be left out but not changed. */
typedef enum {
    MC_SQL_DATA,
    MC_SQL_DEFINITION,
    MC_SQL_STATISTICS, /* values of a column, sampled for the planner */
} mc_sql_row_kind;

/* How a dump has said that it writes its texts. */
typedef struct {
    const char *encoding; /* NULL for UTF-8, and for none in particular */
    bool has_escapes;     /* a backslash is one in any string */
} mc_sql_spelling;

/* Offsets in the file, or in the script of an archive. */
typedef struct {
    uint64_t start, end;
} mc_sql_span;

typedef struct {
    mc_sql_row_kind kind;
    const mc_table *table;
    /* An object, by column, with each value as the dump's own engine would give it. */
    mc_value *values;
    const GArray *cells;    /* the mc_sql_span of each value */
    const GArray *computed; /* the same for generated columns, which are not among those */
    const char *damage;     /* what is wrong with the row, if anything */
    bool in_copy;           /* otherwise it is in an INSERT */
    mc_sql_spelling spelling;
    /* Rows of one INSERT share a `statement`; in a COPY it is `start`. */
    uint64_t statement, start, end;
    uint64_t statement_end; /* 0 unless this is the statement's last row */
} mc_sql_row;

bool mc_sql_dump_sniff(mc_str head);

/* Reads the file once, for its schema and for where each table's rows lie. `fd` is borrowed. */
mc_sql_dump *mc_sql_dump_open(int fd);
/* A table's name starts with that of its database, where a script connects to one. In this, the
 * names in `database` do not. */
mc_sql_dump *mc_sql_dump_open_in(int fd, const char *database);
void mc_sql_dump_free(mc_sql_dump *dump);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_sql_dump, mc_sql_dump_free)

/* A full-text table has the rows of the table in which SQLite keeps its content. */
mc_schema *mc_sql_dump_schema(const mc_sql_dump *dump);
/* The database that a script had connected to when it named `table`, or NULL. */
const char *mc_sql_dump_database(const mc_table *table);
/* Of char *: what starts each statement that creates a trigger or a function, as in
 * "FUNCTION public.f", unquoted. */
const GPtrArray *mc_sql_dump_routines(const mc_sql_dump *dump);
/* Whether it has rows that are MC_SQL_STATISTICS. */
bool mc_sql_dump_has_statistics(const mc_sql_dump *dump);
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
 * All other bytes are kept, but for the terms of full-text indexes, which are made anew. A large
 * object that is left out stays, and is empty. The statements of `ending` come last. */
bool mc_sql_dump_rewrite(const mc_sql_dump *dump, mc_draft *out, mc_sql_filter filter, void *data,
                         mc_str ending, GError **error);
