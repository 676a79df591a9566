/* OpenClaw's SQLite index of its notes. A chunk is a run of lines from one file, and so a copy of
 * several records. The file holds standing intents too, which are records, and conversations and
 * credentials, which are left alone. */
#pragma once
#include "importers/kit/sqlite_store.h"

bool mc_openclaw_is_index(const mc_source *source);
/* An mc_sqlite_read_fn. */
bool mc_openclaw_read_index(mc_reader *reader, const mc_file *file, mc_sqlite *sqlite,
                            GError **error);

/* Whether a record lies in a note, and not in a database. */
bool mc_openclaw_is_line(const mc_record *record);

/* Makes those of `edits` that are of `file`. For the others, which have been made to the notes,
 * it brings the chunks into line and has OpenClaw embed those notes again. */
bool mc_openclaw_edit_index(const mc_store *store, const mc_file *file, const mc_edit *edits,
                            size_t count, GError **error);
