#include "text/pattern_engine.h"

#ifdef MC_HAVE_libhs
#define BEST_ENGINE mc_pattern_engine_vectorscan
#else
#define BEST_ENGINE mc_pattern_engine_pcre2
#endif

struct mc_patterns {
    const mc_pattern_engine *engine;
    void *compiled;
    unsigned count;
};

mc_patterns *mc_patterns_new(const char *const *expressions, unsigned count,
                             mc_patterns_options options, GError **error)
{
    const mc_pattern_engine *engine = options.engine ? options.engine : &BEST_ENGINE;
    void *compiled = engine->compile(expressions, count, options, error);
    if (!compiled)
        return NULL;
    mc_patterns *patterns = g_new(mc_patterns, 1);
    *patterns = (mc_patterns){.engine = engine, .compiled = compiled, .count = count};
    return patterns;
}

void mc_patterns_free(mc_patterns *patterns)
{
    if (patterns)
        patterns->engine->free(patterns->compiled);
    g_free(patterns);
}

void mc_patterns_scan(const mc_patterns *patterns, mc_str text, mc_pattern_result *results)
{
    for (unsigned i = 0; i < patterns->count; i++)
        results[i] = MC_PATTERN_ABSENT;
    if (text.len)
        patterns->engine->scan(patterns->compiled, text, results);
}
