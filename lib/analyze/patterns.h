/* Regular expressions. The user's are matched all at once, in time that is linear in the text
 * whatever they say; our own are fixed, and also tell where they matched. */
#pragma once
#include "base/error.h"
#include "base/str.h"

typedef struct mc_patterns mc_patterns;

/* `expressions` are C strings, matched whatever their case. Fails with MC_ERROR_USAGE. */
mc_patterns *mc_patterns_new(const GPtrArray *expressions, GError **error);
void mc_patterns_free(mc_patterns *patterns);

/* Calls `matched` once with the index of each expression found in `text`. Thread-safe. */
void mc_patterns_scan(const mc_patterns *patterns, mc_str text,
                      void (*matched)(guint index, void *data), void *data);

/* One of our own, over bytes; it is compiled when first used. */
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
