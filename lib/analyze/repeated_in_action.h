/* Whether an action carries something of a record: one of its addresses or numbers, or a passage.
 */
#pragma once
#include "base/intmap.h"
#include "text/identifier.h"

typedef enum { MC_CARRIES_NOTHING, MC_CARRIES_PASSAGE, MC_CARRIES_IDENTIFIER } mc_carried;

/* Adds to `marks` what would be recognised of `text`. */
void mc_carry_learn(mc_intmap *marks, const mc_text *text);

/* The best that `text` holds of those marks. `what`, a part of its folded text, may be NULL. */
mc_carried mc_carry_find(const mc_intmap *marks, const mc_text *text, mc_str *what);

/* Whether a tool of this name may change something or send something out. */
bool mc_tool_has_consequences(mc_str tool);
