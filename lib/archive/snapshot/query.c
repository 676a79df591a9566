#include "archive/snapshot/query.h"
#include "archive/registry.h"
#include "archive/snapshot/frame.h"
#include "store/stores.h"
#include "text/fold.h"
#include "text/patterns.h"

static bool passes(const mc_query_filter *filter, const mc_record *record)
{
    return record && (filter->with_copies || record->state == MC_STATE_LIVE) &&
           (!filter->tenant || mc_str_is(record->tenant, filter->tenant)) &&
           (!filter->owner || mc_str_is(record->owner, filter->owner)) &&
           (!filter->session || mc_str_is(record->session, filter->session));
}

static bool check_store(mc_archive *archive, const mc_query_filter *filter, GError **error)
{
    const GPtrArray *stores = mc_registry_stores(archive, error);
    return stores && (!filter->store || mc_registry_find(stores, filter->store) ||
                      mc_fail(error, MC_ERROR_USAGE, "there is no store %s; see 'memcase status'",
                              filter->store));
}

void mc_diff_gaps_clear(mc_diff_gaps *gaps)
{
    g_clear_pointer(&gaps->unknown, g_ptr_array_unref);
    g_clear_pointer(&gaps->unframed, g_ptr_array_unref);
}

typedef struct {
    const mc_query_filter *filter;
    mc_diff_visitor visit;
    void *data;
    mc_diff_gaps *gaps;
    bool records_differ; /* in the store at hand */
} comparison;

static bool compare_versions(const mc_version *versions, size_t count, void *data, GError **error)
{
    comparison *diff = data;
    diff->records_differ = true;
    if (!versions[0].record || !versions[count - 1].record) {
        diff->gaps->erased++;
        return true;
    }
    const mc_record *before = count == 2 || versions[0].gone ? versions[0].record : NULL;
    const mc_record *after = count == 2 || !before ? versions[count - 1].record : NULL;
    if (!passes(diff->filter, before) && !passes(diff->filter, after))
        return true;
    /* To the agent, a record that turns into a copy of itself is gone. */
    if (!diff->filter->with_copies && before && after && before->state != after->state)
        *(before->state == MC_STATE_LIVE ? &after : &before) = NULL;
    return diff->visit(before, after, diff->data, error);
}

/* Returns whether there is anything to compare. */
static bool note_gap(mc_diff_gaps *gaps, const char *name, const mc_store *store, const char *side)
{
    if (!store)
        g_ptr_array_add(gaps->unknown, g_strdup_printf("%s: not covered by %s", name, side));
    else if (store->status != MC_STATUS_OK)
        g_ptr_array_add(
            gaps->unknown,
            g_strdup_printf("%s: %s in %s", name,
                            store->status == MC_STATUS_PARTIAL ? "read in part" : "unreadable",
                            side));
    gaps->unreadable |= store && store->status != MC_STATUS_OK;
    return store && store->status != MC_STATUS_UNREADABLE;
}

static bool compare_frames(mc_archive *archive, const mc_history_options *sides, comparison *diff,
                           GError **error)
{
    if (diff->filter->tenant || diff->filter->owner || diff->filter->session)
        return true;
    g_autoptr(mc_frames) before = mc_frames_open(archive, sides->between[0], sides->store, error);
    g_autoptr(mc_frames) after =
        before ? mc_frames_open(archive, sides->between[1], sides->store, error) : NULL;
    if (!after)
        return false;
    if (before->files->len && after->files->len)
        return mc_frames_diff(before, after, diff->records_differ, diff->visit, diff->data, error);
    if (!mc_digest_equal(&before->contents, &after->contents))
        g_ptr_array_add(diff->gaps->unframed, mc_store_ref(after->store));
    return true;
}

bool mc_diff(mc_archive *archive, const char *from, const char *to, const mc_query_filter *filter,
             mc_diff_visitor visit, void *data, mc_diff_gaps *gaps, GError **error)
{
    *gaps = (mc_diff_gaps){.unknown = g_ptr_array_new_with_free_func(g_free),
                           .unframed = mc_stores_new()};
    g_autoptr(mc_feed) first = mc_snapshot_feed_named(archive, from, error);
    if (!first)
        return false;
    g_autoptr(mc_feed) second = mc_snapshot_feed_named(archive, to, error);
    if (!second || !check_store(archive, filter, error))
        return false;

    comparison diff = {.filter = filter, .visit = visit, .data = data, .gaps = gaps};
    const GPtrArray *stores = mc_registry_stores(archive, NULL);
    for (guint i = 0; i < stores->len; i++) {
        const char *name = ((const mc_registration *)stores->pdata[i])->name;
        const mc_store *before = mc_stores_find(first->stores, name),
                       *after = mc_stores_find(second->stores, name);
        if ((!before && !after) || (filter->store && strcmp(filter->store, name) != 0) ||
            !note_gap(gaps, name, before, from) || !note_gap(gaps, name, after, to))
            continue;
        mc_history_options options = {
            .store = name,
            .changed_only = true,
            .between = {mc_snapshot_of_store(first, before), mc_snapshot_of_store(second, after)},
        };
        diff.records_differ = false;
        if (!mc_history_each(archive, &options, compare_versions, &diff, error) ||
            !compare_frames(archive, &options, &diff, error))
            return false;
    }
    return true;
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
        if (!passes(job->filter, record) || record->flags & MC_RECORD_UNPARTED)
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
    return (!regex || compile(&job, query, error)) && check_store(archive, filter, error) &&
           mc_history_each(archive,
                           &(mc_history_options){.store = filter->store, .with_frames = true},
                           search_versions, &job, error);
}

static bool rank_versions(const mc_version *versions, size_t count, void *data, GError **error)
{
    search *job = data;
    for (size_t i = 0; i < count; i++) {
        const mc_record *record = versions[i].record;
        if (!passes(job->filter, record) || find_in(job, record->text) == MC_PATTERN_FOUND ||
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
