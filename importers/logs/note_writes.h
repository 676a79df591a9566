/* What a call of a coding agent's tool writes to notes, as far as its arguments show. */
#pragma once
#include "store/event.h"

/* Adds an MC_EVENT_WRITE to `writes` (of mc_event) for each note, with just its `file`, `seen`,
 * `partial` and `by_command`. `folder` is the working folder, or NULL. Strings live in `arena`. */
void mc_note_writes_of(const mc_value *args, const char *folder, GArray *writes, mc_arena *arena);

/* The lines of `after` that `before` lacks. */
mc_str mc_note_lines_added(mc_str before, mc_str after, mc_arena *arena);
