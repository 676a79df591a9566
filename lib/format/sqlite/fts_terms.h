/* Words that linger in an FTS5 index. Deleting a row only adds markers, so its words stay in the
 * file until the index is merged or rebuilt, though no query shows them. */
#pragma once
#include "format/sqlite/sqlite.h"

/* Returns how many terms the database's indexes keep that no row has, and adds up to `most` of them
 * to `terms`, as text. An index that cannot be read has none. */
uint64_t mc_fts_stale_terms(mc_sqlite *sqlite, GPtrArray *terms, guint most);
