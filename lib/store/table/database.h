/* A database of tables, whatever its engine. An engine gives its schema, its rows and the means to
 * change rows. What is a record, what is a copy and what goes with it are decided in this folder,
 * the same way for all. */
#pragma once
#include "format/schema.h"
#include "store/importer.h"

typedef struct {
    const mc_table *table;
    mc_value *cells;  /* an object, by column, as the engine has them; this is what is saved */
    int64_t position; /* see mc_record */
    uint64_t offset;  /* where a script has it; otherwise 0 */
} mc_row;

/* The row is lent for the call, in which other queries may run. False stops the query. */
typedef bool (*mc_row_fn)(const mc_row *row, void *data, GError **error);

typedef struct {
    mc_row_fn take;
    void *data;
    mc_arena *arena; /* is reset before each row */

    /* All that follows is optional, and only spares work: an engine may give more. */
    const GPtrArray *columns; /* of mc_column: the only ones needed */
    uint64_t limit;
    bool skims;        /* only rows whose key mc_reader_wants_key() */
    const char *where; /* SQL, for a table that only one engine ever has */

    /* An object: only rows with these cells, of which one is in an indexed column. */
    const mc_value *equal;
    /* Damage is told to the reader. A second look at the same rows leaves this out. */
    bool reports;
} mc_row_query;

/* A row that goes has no `after`, and one that comes no `before`. */
typedef struct {
    const mc_table *table;
    mc_value *before, *after;
    int64_t position;
    bool leads;              /* it is a record's own row, and not one that was saved with that */
    const mc_record *record; /* to name in a message */
} mc_row_change;

typedef struct {
    /* Gives the rows that lie in `table` itself, and not those of its parts. */
    bool (*rows)(mc_database *database, const mc_table *table, const mc_row_query *query,
                 GError **error);
    /* Optional. Refuses, while it is only planned, a change that is bound to fail. */
    bool (*can_change)(mc_database *database, const mc_row_change *change, GError **error);
    /* Makes all the changes or none, and runs no trigger of the database's. They come so that each
     * keeps the foreign keys whole, but for the last `circle`, which only do so together. */
    bool (*change)(mc_database *database, const mc_row_change *changes, size_t count, size_t circle,
                   GError **error);
    /* Optional, where a table ends with its last row: adds one to the schema, for a row to come. */
    mc_table *(*add_table)(mc_database *database, mc_str name);
    /* Optional. Sets `*stays` if the row could not be put back, and so is to keep a notice. */
    bool (*must_stay)(mc_database *database, const mc_row *row, bool *stays, GError **error);
    void (*close)(mc_database *database);
    /* Optional: what a plan must say if a row goes or comes back. */
    const char *return_caveat;
    bool remote; /* each query costs a round trip */
} mc_engine;

typedef struct mc_table_products mc_table_products;

/* An engine's own struct starts with this. */
struct mc_database {
    const mc_engine *engine;
    mc_schema *schema;
    const mc_table_products *products; /* see store/table/layout.h */
    mc_reader *reader;                 /* while it is read for records; otherwise NULL */
    bool lost;                         /* a failure has ended the connection */
    const char *damage;                /* why an engine knows that it lacks rows; or NULL */
    GHashTable *indexes;               /* for mc_database_find() */
};

void mc_database_close(mc_database *database);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_database, mc_database_close)

/* The rows of `table` and, if it is partitioned, of its partitions. */
bool mc_database_rows(mc_database *database, const mc_table *table, const mc_row_query *query,
                      GError **error);

typedef struct {
    const mc_table *table;
    const GPtrArray *columns;     /* of mc_column */
    const GPtrArray *compared_as; /* other columns, whose rule of equality holds; or NULL */
    const GPtrArray *needed;      /* the only ones that are wanted besides; NULL for all */
    bool for_each_row;            /* it is asked as often as some table has rows */
} mc_row_index;

/* Gives, in the table's order, the rows whose indexed columns have the values that `cells` has in
 * `of_columns`. A null matches nothing. Where the engine cannot find them quickly, the table is
 * read once into an index that moves to $TMPDIR if it is large. That shows no later change. */
bool mc_database_find(mc_database *database, const mc_row_index *index, const mc_value *cells,
                      const GPtrArray *of_columns, mc_row_fn take, void *data, GError **error);
/* Does that reading now, if it will be needed, which costs less than within another query. */
bool mc_database_prepare(mc_database *database, const mc_row_index *index, GError **error);

/* The same for the rows that have each cell of the object `cells`. */
bool mc_database_find_like(mc_database *database, const mc_table *table, const mc_value *cells,
                           mc_row_fn take, void *data, GError **error);
/* Sets `*found` to the first of those, copied to `arena`; its `cells` are NULL if there is none. */
bool mc_database_find_one(mc_database *database, const mc_table *table, const mc_value *cells,
                          mc_arena *arena, mc_row *found, GError **error);
