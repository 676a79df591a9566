/* Untrusted bytes made safe to show. Nothing is hidden: the hidden character may be the evidence.
 */
#pragma once
#include "base/str.h"

/* Controls, and characters that reorder text or take no space. */
bool mc_escape_needed(gunichar c);

/* Appends `text` with those and invalid UTF-8 shown as \n, \x1b or \u{202e}, and \ doubled. */
void mc_escape_append(GString *out, mc_str text);

/* The same, cut with "..." to at most `cells` terminal cells. Returns the cells used. */
size_t mc_escape_append_clipped(GString *out, mc_str text, size_t cells);

/* The same as new strings. */
char *mc_escape(mc_str text);
char *mc_escape_clipped(mc_str text, size_t cells);
