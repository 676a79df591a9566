/* Whether an action carries something of a record: one of its addresses or numbers, or a passage.
 */
#pragma once
#include "base/intmap.h"
#include "text/identifier.h"

typedef enum { MC_REPEATS_NOTHING, MC_REPEATS_PASSAGE, MC_REPEATS_IDENTIFIER } mc_repeated;

/* Adds to `marks` what would be recognised of `text`. */
void mc_action_marks_add(mc_intmap *marks, const mc_text *text);

/* The best that `text` holds of those marks. `what`, a part of its folded text, may be NULL. */
mc_repeated mc_action_repeats(const mc_intmap *marks, const mc_text *text, mc_str *what);

/* Whether a tool of this name may change something or send something out. */
bool mc_tool_has_consequences(mc_str tool);
