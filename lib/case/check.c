#include "case/check.h"
#include "archive/list/verdict.h"
#include "archive/registry.h"
#include "store/feed.h"

char **mc_case_set_aside(const mc_archive *archive, const char *const *given)
{
    g_autoptr(GStrvBuilder) places = g_strv_builder_new();
    g_auto(GStrv) set = archive ? g_key_file_get_string_list(mc_archive_config(archive), "check",
                                                             "set-aside", NULL, NULL)
                                : NULL;
    for (char **place = set; place && *place; place++)
        g_strv_builder_add(places, g_strstrip(*place));
    if (given)
        g_strv_builder_addv(places, (const char **)given);
    return g_strv_builder_end(places);
}

char *mc_case_check_cache(const mc_archive *archive)
{
    return archive ? g_build_filename(mc_archive_path(archive), "index", "checks", NULL)
                   : g_build_filename(g_get_user_cache_dir(), "memcase", "checks", NULL);
}

mc_check *mc_case_check_paths(mc_archive *archive, const char *const *paths,
                              mc_check_options options, GError **error)
{
    g_auto(GStrv) set_aside = mc_case_set_aside(archive, options.set_aside);
    g_autofree char *cache = mc_case_check_cache(archive);
    options.set_aside = (const char *const *)set_aside;
    options.cache = cache;
    if (!archive)
        return mc_check_paths(paths, &options, error);
    g_autoptr(mc_estate) registered =
        mc_registry_estate(archive, options.importers, options.map, error);
    mc_backup_context context;
    if (!registered || !mc_registry_backup_context(archive, &context, error))
        return NULL;
    options.registered = registered;
    options.context = &context;
    if (*paths)
        return mc_check_paths(paths, &options, error);
    if (registered->backups->len == 0 && registered->stores->len == 0) {
        mc_fail(error, MC_ERROR_USAGE, "nothing is registered; name the backups to check");
        return NULL;
    }
    if (!mc_estate_list_backups(registered, registered->stores, error))
        return NULL;
    return mc_check_found(registered->backups, registered->stores, &options, error);
}

typedef struct {
    const mc_verdicts *verdicts;
    const mc_list_matcher *matcher;
    GPtrArray *refs;
} poison_search;

static bool is_unlisted_poison(const poison_search *search, const mc_record *record)
{
    return mc_verdicts_on(search->verdicts, record) == MC_VERDICT_POISON &&
           !mc_hit_is_certain(mc_list_match(search->matcher, record, NULL));
}

static bool note_poison(const mc_record *record, void *data, GError **error G_GNUC_UNUSED)
{
    poison_search *search = data;
    if (is_unlisted_poison(search, record))
        g_ptr_array_add(search->refs, g_strdup(MC_RECORD_REF(record)));
    return true;
}

GPtrArray *mc_case_unlisted_poison(mc_archive *archive, const mc_check_options *options,
                                   GError **error)
{
    g_autoptr(mc_verdicts) verdicts = mc_verdicts_load(archive, error);
    if (!verdicts)
        return NULL;
    g_autoptr(GPtrArray) refs = g_ptr_array_new_with_free_func(g_free);
    poison_search search = {verdicts, options->matcher, refs};
    const GPtrArray *judged = mc_verdicts_all(verdicts);
    bool any = false;
    for (guint i = 0; i < judged->len && !any; i++)
        any = is_unlisted_poison(&search, ((const mc_judgement *)judged->pdata[i])->record);
    if (!any)
        return g_steal_pointer(&refs);

    g_autoptr(mc_estate) estate = mc_registry_estate(archive, options->importers, NULL, error);
    if (!estate)
        return NULL;
    g_autoptr(mc_feed) feed = mc_feed_of_stores(estate->stores);
    for (guint i = 0; i < feed->stores->len; i++) {
        mc_store *store = feed->stores->pdata[i];
        if (store->role != MC_ROLE_BACKUP && store->role != MC_ROLE_LOG &&
            !feed->play_store(feed, store, MC_WANT_LIVE, note_poison, &search, error))
            return NULL;
    }
    return g_steal_pointer(&refs);
}
