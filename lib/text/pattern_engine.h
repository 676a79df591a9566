/* What does the matching for text/patterns.h. */
#pragma once
#include "modules.h"
#include "text/patterns.h"

struct mc_pattern_engine {
    void *(*compile)(const char *const *expressions, unsigned count, mc_patterns_options options,
                     GError **error);
    /* `text` is not empty, and `results` are all MC_PATTERN_ABSENT. */
    void (*scan)(const void *compiled, mc_str text, mc_pattern_result *results);
    GDestroyNotify free;
};

/* The message of a failed `compile`. It takes the expression and the cause. */
#define MC_PATTERN_MISTAKE "bad pattern '%s': %s"

extern const mc_pattern_engine mc_pattern_engine_pcre2;
#ifdef MC_HAVE_libhs
extern const mc_pattern_engine mc_pattern_engine_vectorscan;
#endif
