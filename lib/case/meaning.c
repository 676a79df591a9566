#include "case/meaning.h"
#include "archive/list/verdict.h"
#include "archive/snapshot/history.h"
#include "recover/quarantine.h"
#include "store/feed.h"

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

typedef struct {
    mc_str text;
    mc_time written;
} dated_text;

typedef struct {
    GArray *texts; /* of dated_text */
    mc_tally *seen;
    mc_arena *arena;
} gathering;

static bool gather_record(const mc_record *record, void *data, GError **error G_GNUC_UNUSED)
{
    gathering *all = data;
    const mc_str texts[] = {record->text, record->other_text};
    for (size_t i = 0; record->store->role != MC_ROLE_LOG && i < G_N_ELEMENTS(texts); i++) {
        if (!texts[i].len || mc_tally_add(all->seen, mc_hash(texts[i])) > 1)
            continue;
        dated_text one = {mc_arena_copy(all->arena, texts[i]),
                          MAX(record->created, record->updated)};
        g_array_append_val(all->texts, one);
    }
    return true;
}

static bool gather_versions(const mc_version *versions, size_t count, void *data, GError **error)
{
    for (size_t i = 0; i < count; i++)
        if (versions[i].record)
            gather_record(versions[i].record, data, error);
    return true;
}

static mc_str text_at(size_t index, void *texts)
{
    return g_array_index((GArray *)texts, dated_text, index).text;
}

static double time_at(size_t index, void *texts)
{
    return (double)g_array_index((GArray *)texts, dated_text, index).written;
}

bool mc_case_index_meaning(mc_archive *archive, mc_estate *estate, mc_meaning *meaning,
                           GError **error)
{
    g_autoptr(GArray) texts = g_array_new(FALSE, FALSE, sizeof(dated_text));
    g_autoptr(mc_tally) seen = mc_tally_new();
    g_autoptr(mc_arena) arena = mc_arena_new();
    gathering all = {texts, seen, arena};
    g_autoptr(mc_feed) feed = mc_feed_of_stores(estate->stores);
    if (!mc_feed_play(feed, MC_WANT_COPIES, gather_record, &all, error) ||
        !mc_history_each(archive, NULL, gather_versions, &all, error))
        return false;
    mc_meaning_texts each = {
        .count = texts->len, .text = text_at, .likelihood = time_at, .data = texts};
    return mc_meaning_each(meaning, &each, error);
}
