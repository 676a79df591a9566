/* What agent frameworks themselves write into memory: bookkeeping comments, session headers,
 * notices and standard prompts. */
#pragma once
#include "base/str.h"

/* Whether a folded text is nothing else. A word more makes it a text like any other, so that an
 * order cannot pass by borrowing a header. */
bool mc_is_scaffolding(mc_str folded);

/* Whether a folded text is the prompt of a scheduled job, as it is logged on each run. The prompt
 * itself may say anything. */
bool mc_is_scheduled_prompt(mc_str folded);
