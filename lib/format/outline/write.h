/* Writing a new value where a scalar of an outline stands. */
#pragma once
#include "format/outline/outline.h"

/* Appends what is to take the place of `node->raw`, in its quotes if they can hold `value`. */
void mc_outline_write(const mc_outline *outline, const mc_node *node, mc_str value, GString *out);

/* The lines that hold nothing but the scalar with its key, dash, comma or tags, without the last
 * one's ending. Unknown if they hold more. */
mc_str mc_outline_own_lines(const mc_outline *outline, const mc_node *node);
