/* The user's regular expressions: Perl's, without back-references, look-around or anything else
 * that needs backtracking. They ignore case, and \w, \d, \s and \b know only ASCII. Whatever they
 * say, matching takes time that is at most linear in the text. */
#pragma once
#include "base/error.h"
#include "base/str.h"

typedef struct mc_patterns mc_patterns;
typedef struct mc_pattern_engine mc_pattern_engine;

typedef struct {
    bool utf8;        /* texts are valid UTF-8, and are matched by character rather than by byte */
    bool dot_all;     /* a dot matches a line break too */
    bool allow_empty; /* accepts an expression such as x*, which matches every text */
    const mc_pattern_engine *engine; /* NULL for the best that this build has */
} mc_patterns_options;

/* In this order, the greater of the results for two texts is the result for both. */
typedef enum {
    MC_PATTERN_ABSENT,
    MC_PATTERN_GAVE_UP, /* too much work on this text; only a build without Vectorscan does that */
    MC_PATTERN_FOUND,
} mc_pattern_result;

/* Fails with MC_ERROR_USAGE. */
mc_patterns *mc_patterns_new(const char *const *expressions, unsigned count,
                             mc_patterns_options options, GError **error);
void mc_patterns_free(mc_patterns *patterns);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_patterns, mc_patterns_free)

/* Sets one of `results` for each expression. Nothing is found in empty text. Thread-safe. */
void mc_patterns_scan(const mc_patterns *patterns, mc_str text, mc_pattern_result *results);
