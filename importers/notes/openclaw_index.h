/* OpenClaw's SQLite index of its notes. A chunk is a run of lines from one file, and so a copy of
 * several records. The file may hold conversations and credentials too, which are left alone. */
#pragma once
#include "store/importer.h"

bool mc_openclaw_is_index(const mc_source *source);
bool mc_openclaw_read_index(mc_reader *reader, const mc_file *file, GError **error);

/* Makes those of `edits` that are of `file`. For the others, which have been made to the notes,
 * it brings the chunks into line and has OpenClaw embed those notes again. */
bool mc_openclaw_edit_index(const mc_store *store, const mc_file *file, const mc_edit *edits,
                            size_t count, GError **error);
void mc_openclaw_guard_index(mc_guards *guards, const mc_file *file);
