#include "analyze/patterns.h"

#include <hs.h>

struct mc_patterns {
    hs_database_t *database;
    GAsyncQueue *scratches; /* those that no thread is using */
};

static void free_scratch(void *scratch)
{
    hs_free_scratch(scratch);
}

mc_patterns *mc_patterns_new(const GPtrArray *expressions, GError **error)
{
    g_autofree unsigned *flags = g_new(unsigned, expressions->len);
    g_autofree unsigned *ids = g_new(unsigned, expressions->len);
    hs_database_t *database;
    hs_compile_error_t *fault;

    for (guint i = 0; i < expressions->len; i++) {
        flags[i] = HS_FLAG_CASELESS | HS_FLAG_DOTALL | HS_FLAG_SINGLEMATCH;
        ids[i] = i;
    }
    if (hs_compile_multi((const char *const *)expressions->pdata, flags, ids, expressions->len,
                         HS_MODE_BLOCK, NULL, &database, &fault) != HS_SUCCESS) {
        const char *which = fault->expression >= 0 ? expressions->pdata[fault->expression] : "";
        mc_fail(error, MC_ERROR_USAGE, "config: bad pattern '%s': %s", which, fault->message);
        hs_free_compile_error(fault);
        return NULL;
    }
    mc_patterns *patterns = g_new(mc_patterns, 1);
    *patterns = (mc_patterns){database, g_async_queue_new_full(free_scratch)};
    return patterns;
}

void mc_patterns_free(mc_patterns *patterns)
{
    if (!patterns)
        return;
    g_async_queue_unref(patterns->scratches);
    hs_free_database(patterns->database);
    g_free(patterns);
}

typedef struct {
    void (*matched)(guint index, void *data);
    void *data;
} listener;

static int on_match(unsigned id, unsigned long long from G_GNUC_UNUSED,
                    unsigned long long to G_GNUC_UNUSED, unsigned flags G_GNUC_UNUSED, void *data)
{
    const listener *l = data;
    l->matched(id, l->data);
    return 0;
}

void mc_patterns_scan(const mc_patterns *patterns, mc_str text,
                      void (*matched)(guint index, void *data), void *data)
{
    if (text.len == 0)
        return;
    hs_scratch_t *scratch = g_async_queue_try_pop(patterns->scratches);
    if (!scratch && hs_alloc_scratch(patterns->database, &scratch) != HS_SUCCESS)
        g_error("out of memory for matching patterns");
    hs_scan(patterns->database, text.ptr, (unsigned)text.len, 0, scratch, on_match,
            &(listener){matched, data});
    g_async_queue_push(patterns->scratches, scratch);
}

bool mc_regex_next(mc_regex *regex, mc_str text, size_t *offset, mc_str *match)
{
    if (g_once_init_enter(&regex->compiled)) {
        GRegex *made = g_regex_new(regex->expression, G_REGEX_RAW | G_REGEX_OPTIMIZE, 0, NULL);
        g_assert(made);
        g_once_init_leave(&regex->compiled, GPOINTER_TO_SIZE(made));
    }
    g_autoptr(GMatchInfo) info = NULL;
    if (*offset >= text.len || !g_regex_match_full(GSIZE_TO_POINTER(regex->compiled), text.ptr,
                                                   (gssize)text.len, (gint)*offset, 0, &info, NULL))
        return false;

    gint start, end;
    g_match_info_fetch_pos(info, 0, &start, &end);
    *offset = (size_t)end;
    g_match_info_fetch_pos(info, g_match_info_get_match_count(info) - 1, &start, &end);
    *match = mc_str_between(text.ptr + start, text.ptr + end);
    return true;
}
