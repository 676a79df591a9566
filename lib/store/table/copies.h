/* Which rows are copies of another table's records. Private to lib/store/table.
 *
 * A row that refers to a record is its copy if it holds that record's text and no other, if it is
 * there for its vector, a piece of its text or an earlier version, or if it has no text and the
 * schema cascades to it. So is a row of a full-text table that repeats a record. Anything else
 * merely points at one. */
#pragma once
#include "store/table/links.h"

typedef struct mc_copies mc_copies;

/* `facts` is from mc_table_facts_of(), and must outlive the result. */
mc_copies *mc_copies_new(mc_database *database, const GArray *facts);
void mc_copies_free(mc_copies *copies);

/* Whether all rows of the table must be noted, for those that may be copies of them. */
bool mc_copies_needs(const mc_copies *copies, const mc_table *table);
/* Notes a row, which was emitted as `record` unless that is NULL. */
void mc_copies_note(mc_copies *copies, const mc_row *row, const mc_record *record);
/* Says that all rows of the table have been noted, so that one which was not is gone. */
void mc_copies_complete(mc_copies *copies, const mc_table *table);

/* Gets ready for the rows of `table`. Those that it has links to come before. */
void mc_copies_begin(mc_copies *copies, const mc_table *table);
/* Makes `record`, which was taken from `row`, a copy if it is one. `text` is the cell or member
 * that its text is from, or NULL. */
bool mc_copies_tie(mc_copies *copies, const mc_row *row, const mc_value *text, mc_record *record);
/* Gives a live record the vector that another table holds for it. */
void mc_copies_add_vector(mc_copies *copies, const mc_row *row, mc_record *record);
