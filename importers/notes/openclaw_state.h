/* The database that OpenClaw's agents share. Each search copies its hits there, to be promoted into
 * MEMORY.md later, and scheduled jobs keep their prompts there. Its other tables hold keys and
 * tokens, and are left alone. */
#pragma once
#include "importers/kit/sqlite_store.h"

#define MC_OPENCLAW_STATE "openclaw.sqlite"

bool mc_openclaw_is_state(const mc_source *source);
/* An mc_sqlite_read_fn. */
bool mc_openclaw_read_state(mc_reader *reader, const mc_file *file, mc_sqlite *sqlite,
                            GError **error);

/* From the name of each note that `edits` (mc_edit) are about, to the hash that it has now. */
GHashTable *mc_openclaw_hash_notes(const mc_store *store, const GArray *edits);

/* Makes those of `edits` that are of `file`. `hashes` are from before the notes were edited. */
bool mc_openclaw_edit_state(const mc_store *store, const mc_file *file, const mc_edit *edits,
                            size_t count, GHashTable *hashes, GError **error);
