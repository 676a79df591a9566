/* Latin letters as they are typed on a keyboard that has no accents. */
#pragma once
#include "base/str.h"

/* Writes `text` so to `out`, and returns the length, which is no more than its own. */
size_t mc_accents_strip(mc_str text, char *out);
