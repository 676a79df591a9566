/* Our own, fixed regular expressions, over bytes. For the user's, see text/patterns.h. */
#pragma once
#include "base/str.h"

/* It is compiled when first used. */
typedef struct {
    const char *expression;
    gsize compiled;
} mc_regex;

/* Finds the next match at or after `*offset`, and moves that past it. `match` is the last group
 * that took part, or else the whole. Thread-safe. */
bool mc_regex_next(mc_regex *regex, mc_str text, size_t *offset, mc_str *match);

static inline bool mc_regex_find(mc_regex *regex, mc_str text, mc_str *match)
{
    return mc_regex_next(regex, text, &(size_t){0}, match);
}
