/* Tells instructions from statements by their grammar, and so for any verb. */
#pragma once
#include "analyze/wording.h"

/* Whether the text tells someone what to do, as opposed to stating or asking something. */
bool mc_is_instruction(const mc_wording *wording);
