/* The report's drawings: SVG in a page, and characters in Markdown. */
#pragma once
#include "report/markup.h"
#include "report/timeline.h"

/* A lane for each kind of moment. */
void mc_figure_timeline(mc_markup *page, const GArray *moments);
void mc_figure_tree(mc_markup *page, const GArray *tree);
