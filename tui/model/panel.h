/* One view's rows, and where the user is in them. */
#pragma once
#include "tui/model/grid.h"

typedef struct {
    mc_grid *grid; /* NULL until it has been loaded */
    char *empty;   /* what to show without rows */
    char *heading; /* of its columns; may be empty */
    char *filter;  /* words that a row must all have; or NULL */
    GArray *shown; /* of int: the rows that pass and are not hidden; NULL where all do */
    GHashTable *marked, *hidden; /* sets of rows' names */
    int cursor, top, height;
    bool in_detail;
    int scroll, detail_height; /* of the detail, in lines */
    int seek;                  /* 1 or -1: the detail is to scroll on, or back, to what is sought */
} mc_panel;

void mc_panel_init(mc_panel *panel);
void mc_panel_clear(mc_panel *panel);

/* Takes over `grid`, and keeps the selection on the row of the same name. */
void mc_panel_set(mc_panel *panel, mc_grid *grid, const char *heading, const char *empty);
void mc_panel_filter(mc_panel *panel, const char *words);
/* Until `hidden` is emptied. */
void mc_panel_hide(mc_panel *panel, const char *name);

int mc_panel_count(const mc_panel *panel);
mc_row mc_panel_row(const mc_panel *panel, int index);
/* The row at the cursor; all its strings are empty if there is none. */
mc_row mc_panel_current(const mc_panel *panel);
/* Of mc_row: those that are marked, in order, or else the one at the cursor. */
GArray *mc_panel_chosen(const mc_panel *panel);

/* Moves the cursor, or scrolls the detail. */
void mc_panel_move(mc_panel *panel, int delta);
/* Each returns whether there is such a row for the cursor. */
bool mc_panel_go_to(mc_panel *panel, int index);
bool mc_panel_go_to_name(mc_panel *panel, const char *name);
void mc_panel_toggle_mark(mc_panel *panel);
/* Goes to the next row, in the direction of `step`, that has `text` in any letter case. */
bool mc_panel_search(mc_panel *panel, const char *text, int step);
