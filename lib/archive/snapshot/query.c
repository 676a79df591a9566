#include "archive/snapshot/query.h"
#include "archive/registry.h"
#include "text/fold.h"
#include "text/patterns.h"

bool mc_query_passes(const mc_query_filter *filter, const mc_record *record)
{
    return record && (filter->with_copies || record->state == MC_STATE_LIVE) &&
           (!filter->tenant || mc_str_is(record->tenant, filter->tenant)) &&
           (!filter->owner || mc_str_is(record->owner, filter->owner)) &&
           (!filter->session || mc_str_is(record->session, filter->session));
}

bool mc_query_check(mc_archive *archive, const mc_query_filter *filter, GError **error)
{
    const GPtrArray *stores = mc_registry_stores(archive, error);
    return stores && (!filter->store || mc_registry_find(archive, filter->store) ||
                      mc_fail(error, MC_ERROR_USAGE, "there is no store %s; see 'memcase status'",
                              filter->store));
}

typedef struct {
    const mc_query_filter *filter;
    mc_search_visitor visit;
    void *data;
    GString *query, *folded;
    mc_patterns *pattern;
} search;

static void clear_search(search *job)
{
    g_string_free(job->query, TRUE);
    g_string_free(job->folded, TRUE);
    mc_patterns_free(job->pattern);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(search, clear_search)

static mc_pattern_result find_in(search *job, mc_str text)
{
    mc_pattern_result written = MC_PATTERN_ABSENT, folded = MC_PATTERN_ABSENT;
    if (text.len == 0)
        return MC_PATTERN_ABSENT;
    if (job->pattern && g_utf8_validate_len(text.ptr, text.len, NULL))
        mc_patterns_scan(job->pattern, text, &written);
    if (written == MC_PATTERN_FOUND)
        return written;
    mc_fold(text, job->folded);
    if (job->pattern)
        mc_patterns_scan(job->pattern, mc_str_of_string(job->folded), &folded);
    else if (mc_str_find(mc_str_of_string(job->folded), mc_str_of_string(job->query)))
        folded = MC_PATTERN_FOUND;
    return MAX(written, folded);
}

static bool search_versions(const mc_version *versions, size_t count, void *data, GError **error)
{
    search *job = data;
    for (size_t i = 0; i < count; i++) {
        const mc_record *record = versions[i].record;
        if (!mc_query_passes(job->filter, record) || record->flags & MC_RECORD_UNPARTED)
            continue;
        mc_pattern_result result = find_in(job, record->text);
        if (result != MC_PATTERN_FOUND) {
            mc_pattern_result other = find_in(job, record->other_text);
            result = MAX(result, other);
        }
        if (result == MC_PATTERN_GAVE_UP)
            return mc_fail(error, MC_ERROR_LIMIT,
                           "the pattern is too slow to try on record %.*s; simplify it, or build "
                           "memcase with Vectorscan",
                           MC_STR_ARG(record->id));
        if (result == MC_PATTERN_FOUND &&
            !job->visit(&versions[i], i + 1 == count && !versions[i].gone, job->data, error))
            return false;
    }
    return true;
}

static bool compile(search *job, const char *pattern, GError **error)
{
    job->pattern = mc_patterns_new(&pattern, 1,
                                   (mc_patterns_options){.utf8 = true, .allow_empty = true}, error);
    return job->pattern;
}

bool mc_search(mc_archive *archive, const char *query, bool regex, const mc_query_filter *filter,
               mc_search_visitor visit, void *data, GError **error)
{
    g_auto(search) job = {.filter = filter,
                          .visit = visit,
                          .data = data,
                          .query = g_string_new(NULL),
                          .folded = g_string_new(NULL)};
    mc_fold(mc_str_of(query), job.query);
    if (!regex && job.query->len == 0)
        return mc_fail(error, MC_ERROR_USAGE,
                       "nothing is left of that text once it is folded; try --regex");
    return (!regex || compile(&job, query, error)) && mc_query_check(archive, filter, error) &&
           mc_history_each(archive,
                           &(mc_history_options){.store = filter->store, .with_frames = true},
                           search_versions, &job, error);
}

static bool rank_versions(const mc_version *versions, size_t count, void *data, GError **error)
{
    search *job = data;
    for (size_t i = 0; i < count; i++) {
        const mc_record *record = versions[i].record;
        if (!mc_query_passes(job->filter, record) ||
            find_in(job, record->text) == MC_PATTERN_FOUND ||
            find_in(job, record->other_text) == MC_PATTERN_FOUND)
            continue;
        mc_near_version near = {versions[i], i + 1 == count && !versions[i].gone};
        near.version.record = NULL;
        if (!mc_ranking_add(job->data, record, g_memdup2(&near, sizeof near), error))
            return false;
    }
    return true;
}

mc_ranking *mc_search_meaning(mc_archive *archive, const char *query, const mc_gist *gist,
                              const mc_query_filter *filter, mc_meaning *meaning, GError **error)
{
    mc_ranking_options options = {
        .queries = gist, .count = 1, .best = 10, .least = 0.3f, .plenty = 0.6f};
    g_autoptr(mc_ranking) ranking = mc_ranking_new(meaning, &options);
    g_auto(search) job = {.filter = filter,
                          .data = ranking,
                          .query = g_string_new(NULL),
                          .folded = g_string_new(NULL)};
    mc_fold(mc_str_of(query), job.query);
    return mc_history_each(archive, &(mc_history_options){.store = filter->store}, rank_versions,
                           &job, error)
               ? g_steal_pointer(&ranking)
               : NULL;
}
