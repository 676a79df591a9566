/* The report's drawings: SVG in a page, and characters in Markdown. */
#pragma once
#include "report/page.h"
#include "report/timeline.h"

/* A lane for each kind of moment. */
void mc_figure_timeline(mc_page *page, const GArray *moments);
void mc_figure_tree(mc_page *page, const GArray *tree);
