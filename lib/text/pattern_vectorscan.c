/* Vectorscan, or Hyperscan, matches all expressions in one pass and never backtracks. */
#include "text/pattern_engine.h"
#ifdef MC_HAVE_libhs

#include <hs.h>

typedef struct {
    hs_database_t *database;
    GAsyncQueue *scratches; /* those that no thread is using */
} compiled;

static void free_scratch(void *scratch)
{
    hs_free_scratch(scratch);
}

static void *compile(const char *const *expressions, unsigned count, mc_patterns_options options,
                     GError **error)
{
    g_autofree unsigned *flags = g_new(unsigned, count), *ids = g_new(unsigned, count);
    for (unsigned i = 0; i < count; i++) {
        flags[i] = HS_FLAG_CASELESS | HS_FLAG_SINGLEMATCH | (options.utf8 ? HS_FLAG_UTF8 : 0) |
                   (options.dot_all ? HS_FLAG_DOTALL : 0) |
                   (options.allow_empty ? HS_FLAG_ALLOWEMPTY : 0);
        ids[i] = i;
    }
    hs_database_t *database;
    hs_compile_error_t *mistake;
    if (hs_compile_multi(expressions, flags, ids, count, HS_MODE_BLOCK, NULL, &database,
                         &mistake) != HS_SUCCESS) {
        mc_fail(error, MC_ERROR_USAGE, MC_PATTERN_MISTAKE, expressions[MAX(mistake->expression, 0)],
                mistake->message);
        hs_free_compile_error(mistake);
        return NULL;
    }
    compiled *all = g_new(compiled, 1);
    *all = (compiled){.database = database, .scratches = g_async_queue_new_full(free_scratch)};
    return all;
}

static void free_compiled(void *data)
{
    compiled *all = data;
    g_async_queue_unref(all->scratches);
    hs_free_database(all->database);
    g_free(all);
}

static int note_match(unsigned id, unsigned long long from G_GNUC_UNUSED,
                      unsigned long long to G_GNUC_UNUSED, unsigned flags G_GNUC_UNUSED,
                      void *results)
{
    ((mc_pattern_result *)results)[id] = MC_PATTERN_FOUND;
    return 0;
}

static void scan(const void *data, mc_str text, mc_pattern_result *results)
{
    const compiled *all = data;
    hs_scratch_t *scratch = g_async_queue_try_pop(all->scratches);
    if (!scratch && hs_alloc_scratch(all->database, &scratch) != HS_SUCCESS)
        g_error("out of memory for matching patterns");
    hs_scan(all->database, text.ptr, (unsigned)text.len, 0, scratch, note_match, results);
    g_async_queue_push(all->scratches, scratch);
}

const mc_pattern_engine mc_pattern_engine_vectorscan = {
    .compile = compile,
    .scan = scan,
    .free = free_compiled,
};
#endif
