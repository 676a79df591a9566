/* The table stage1_outputs of Codex's database: what it has drawn from each session, as Markdown.
 * Codex writes the notes again from it. Each block of a cell is a record. */
#pragma once
#include "importers/notes/notes.h"

bool mc_codex_is_database(const mc_source *source);

/* The session that a text was drawn from, and when that last ran. */
typedef struct {
    mc_str session;
    mc_time time;
} mc_codex_origin;

/* The content key of each block -> its first mc_codex_origin, which lives in `arena`. What cannot
 * be read is left out, and is reported by mc_codex_read_database(). `file` may be NULL. */
GHashTable *mc_codex_origins(const mc_file *file, mc_arena *arena);

/* `hook` sees each record before it is emitted. */
bool mc_codex_read_database(mc_reader *reader, const mc_file *file, mc_markdown_hook hook,
                            void *data, GError **error);

/* Makes the edits, which are all of this file, in one transaction. */
bool mc_codex_edit_database(const mc_file *file, const mc_edit *edits, size_t count,
                            GError **error);

void mc_codex_guard_database(mc_guards *guards, const mc_file *file);
