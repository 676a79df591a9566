/* Full-text indexes that keep no content and name no table. A row's words can be taken out of one
 * only by giving just the text that was put in: any other corrupts it. */
#pragma once
#include "format/sqlite/sqlite.h"

static inline bool mc_fts_is_contentless(const mc_sqlite_table *index)
{
    return index->fts_content && !*index->fts_content;
}

/* The one table whose rows give, by rowid and in columns of the same names, just the words that
 * `index` has for them; or NULL. It indexes that table anew in temporary space to compare. */
const mc_sqlite_table *mc_contentless_source(mc_sqlite *sqlite, const mc_sqlite_table *index);

/* Whether a trigger on `table` names `index`, which is then the index of that table alone. */
bool mc_contentless_is_fed_by(mc_sqlite *sqlite, const mc_sqlite_table *index,
                              const mc_sqlite_table *table);

/* Adds a sentence to `notes` for each such index in which a repair leaves words behind. */
void mc_contentless_note(mc_sqlite *sqlite, GPtrArray *notes);
