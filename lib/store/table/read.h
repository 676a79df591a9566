/* From a database's tables to records. */
#pragma once
#include "store/table/layout.h"

/* One read of one database. */
struct mc_tables {
    mc_reader *reader;
    const mc_file *file; /* that its records are in */
    mc_database *database;
    bool is_partial; /* it is cut short, so a row that is missing is not known to be gone */
    struct mc_tables_state *state;
};

/* The result closes `database`. */
mc_tables *mc_tables_new(mc_reader *reader, const mc_file *file, mc_database *database);
void mc_tables_free(mc_tables *tables);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_tables, mc_tables_free)

typedef struct {
    const mc_table *table; /* NULL makes the job do nothing */
    const mc_layout *layout;
    mc_str container; /* the table's name, if unknown */
    /* Each cell of what the layout's `take` returns is a record, otherwise like the one that it has
     * filled, and the row stays when they go. */
    bool by_cell;
    /* Optional: whether a row is to be read at all. */
    bool (*wants)(const mc_value *cells, void *data);
    /* Optional. Adjusts a record before it is emitted. `native`, unless it is NULL, has the row and
     * takes those that depend on it. */
    bool (*finish)(mc_reader *reader, const mc_value *payload, mc_record *record, GString *native,
                   void *data, GError **error);
    void *data;
    const char *where; /* see mc_row_query */
} mc_table_job;

/* In all of these, damage costs a row or the rest of a table, and becomes a problem of the store.
 * False means that the stream has been stopped, or the connection lost. */

/* Reads a product's table, with its partitions. */
bool mc_tables_read_job(mc_tables *tables, const mc_table_job *job, GError **error);
/* Reads all that is still unread: products' tables as they know them, and any other by the names
 * and contents of its columns. */
bool mc_tables_read_rest(mc_tables *tables, GError **error);
/* The same with every table taken for an unknown one, for a product's versions that are newer than
 * we know. */
bool mc_tables_read_as_unknown(mc_tables *tables, GError **error);

/* Whether the table is one that the user means, and has been neither read nor passed over. */
bool mc_tables_is_due(const mc_tables *tables, const mc_table *table);
/* Keeps a table, which may be NULL, from being read again. */
void mc_tables_pass_over(mc_tables *tables, const mc_table *table);
/* The table of this name, or NULL. */
const mc_table *mc_tables_named(const mc_tables *tables, const char *name);

/* For a step that failed with `*error`: mc_reader_survive(), unless the connection is lost. */
bool mc_tables_survive(mc_tables *tables, GError **error);
