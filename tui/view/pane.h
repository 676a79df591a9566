/* Escaped text in a rectangle of the screen, measured in cells as curses does. */
#pragma once
#include "tui/model/grid.h"

#include <curses.h>

typedef struct {
    int y, x, height, width;
    const char *sought; /* stands out, in any letter case; may be NULL */
    bool breaks;        /* an escaped line feed starts a line, which is indented */
} mc_pane;

attr_t mc_tone_style(mc_tone tone);

/* Fills line `row` of the pane, and cuts what does not fit. Returns the cells that text took. */
int mc_pane_line(mc_pane pane, int row, attr_t style, const char *text);

/* Draws `text` from its wrapped line `*scroll`, which is lowered if that is past the end. Returns
 * whether more follows. A line wraps under what comes after its first run of two spaces. */
bool mc_pane_text(mc_pane pane, const char *text, int *scroll);

/* The next wrapped line after `scroll`, or with a `step` of -1 before it, in which what is sought
 * starts. It goes round, and gives `scroll` if there is no other. */
int mc_pane_find(mc_pane pane, const char *text, int scroll, int step);

/* How many lines `text` wraps to, counting no further than `most`. */
int mc_wrapped_height(const char *text, int width, int most);
