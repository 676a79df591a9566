/* Rows that a repair deals with although no read gives them as records. Private to lib/store/table.
 */
#pragma once
#include "store/table/database.h"

/* sqlite-vec keeps this many bytes of a text in its slot, and all of a longer one elsewhere. */
enum { MC_TEXT_IN_SLOT = 12 };

/* An MC_RECORD_DEPENDENT that saves `cells`, which are those of `row` or some of them. It lies in
 * the store and file of `beside`, and has its tenant and owner unless the row names its own. */
mc_record mc_row_record(const mc_database *database, const mc_row *row, const mc_value *cells,
                        const mc_record *beside, mc_arena *arena);

/* Sets `*found` to the row whose text is in `cells`, of a table with `texts_of`. Its own `cells`
 * are NULL if it is gone. */
bool mc_row_of_text(mc_database *database, const mc_table *texts, const mc_value *cells,
                    mc_arena *arena, mc_row *found, GError **error);

/* `native` with `cells` as its first row. */
mc_str mc_row_saved_with(mc_str native, const mc_value *cells, mc_arena *arena);

/* "row id=7 of invoices": by its key, or else by `otherwise` (mc_column). */
const char *mc_row_describe(const mc_row *row, const GPtrArray *otherwise, mc_arena *arena);

/* Whether the column of this name is in one of the table's foreign keys. */
bool mc_table_refers_by(const mc_table *table, mc_str column);
