#include "case/meaning.h"
#include "archive/list/verdict.h"
#include "recover/quarantine.h"

#define GROUP "meaning"

/* For new sentences, where nobody asked for the model or gave it a budget. */
#define UNASKED_BUDGET (10 * MC_SECOND)

static bool read_config(const mc_archive *archive, mc_meaning_wish *wish, GError **error)
{
    GKeyFile *config = archive ? mc_archive_config(archive) : NULL;
    g_autofree char *enabled =
        config ? g_key_file_get_string(config, GROUP, "enabled", NULL) : NULL;
    g_autofree char *budget = config ? g_key_file_get_string(config, GROUP, "budget", NULL) : NULL;
    g_autofree char *word = g_ascii_strdown(enabled ? g_strstrip(enabled) : "false", -1);
    bool is_on = g_strv_contains((const char *[]){"true", "yes", "on", "1", NULL}, word);
    if (!is_on && !g_strv_contains((const char *[]){"false", "no", "off", "0", NULL}, word))
        return mc_fail(error, MC_ERROR_USAGE,
                       "the config's [meaning] enabled=%s: give true or false", enabled);
    if (wish->use == MC_MEANING_AS_CONFIGURED)
        wish->use = is_on ? MC_MEANING_ON : MC_MEANING_OFF;
    return wish->budget || !budget ||
           (mc_duration_parse(mc_str_of(budget), MC_SECOND, &wish->budget) && wish->budget > 0) ||
           mc_fail(error, MC_ERROR_USAGE,
                   "the config's [meaning] budget=%s: give a duration such as 90s or 10m", budget);
}

static bool open_with(const mc_archive *archive, mc_meaning_wish wish, const char *cache,
                      mc_meaning **meaning, GError **error)
{
    *meaning = NULL;
    if (!read_config(archive, &wish, error))
        return false;
    return wish.use == MC_MEANING_OFF ||
           (*meaning =
                mc_meaning_open(&(mc_meaning_options){cache, wish.budget, wish.depth}, error));
}

static char *cache_of(const mc_archive *archive)
{
    return archive ? g_build_filename(mc_archive_path(archive), "index", NULL) : NULL;
}

bool mc_case_open_meaning(const mc_archive *archive, mc_meaning_wish wish, mc_meaning **meaning,
                          GError **error)
{
    g_autofree char *cache = cache_of(archive);
    return open_with(archive, wish, cache, meaning, error);
}

bool mc_case_resume_meaning(const mc_archive *archive, mc_meaning_wish wish, mc_meaning **meaning,
                            GError **error)
{
    if (!mc_case_open_meaning(archive, wish, meaning, error))
        return false;
    g_autofree char *cache = cache_of(archive);
    if (*meaning || wish.use != MC_MEANING_AS_CONFIGURED || !cache ||
        !mc_meaning_was_used(cache, wish.depth) ||
        g_key_file_has_key(mc_archive_config(archive), GROUP, "enabled", NULL))
        return true;
    read_config(archive, &wish, NULL);
    *meaning = mc_meaning_open(
        &(mc_meaning_options){cache, wish.budget ?: UNASKED_BUDGET, wish.depth}, NULL);
    return true;
}

bool mc_case_open_passing_meaning(const mc_archive *archive, mc_meaning_wish wish,
                                  mc_meaning **meaning, GError **error)
{
    return open_with(archive, wish, NULL, meaning, error);
}

bool mc_case_complete_gists(mc_archive *archive, mc_list *list, mc_change *change,
                            mc_meaning *meaning, size_t *added, GError **error)
{
    if (!mc_list_lacks_gists(list))
        return true;
    g_autoptr(GPtrArray) quarantined = mc_quarantined(archive, error);
    g_autoptr(mc_verdicts) verdicts = quarantined ? mc_verdicts_load(archive, error) : NULL;
    if (!verdicts)
        return false;
    g_autoptr(GArray) texts = g_array_new(FALSE, FALSE, sizeof(mc_str));
    for (guint i = 0; i < quarantined->len; i++)
        g_array_append_val(texts, ((mc_record *)quarantined->pdata[i])->text);
    const GPtrArray *judged = mc_verdicts_all(verdicts);
    for (guint i = 0; i < judged->len; i++) {
        const mc_record *record = ((const mc_judgement *)judged->pdata[i])->record;
        g_autoptr(GArray) named = mc_verdicts_sentences(verdicts, record);
        g_array_append_vals(texts, &record->text, 1);
        if (named)
            g_array_append_vals(texts, named->data, named->len);
    }
    return mc_list_add_gists(list, change, meaning, texts, added, error);
}
