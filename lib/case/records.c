#include "case/records.h"
#include "archive/registry.h"
#include "archive/snapshot/resolve.h"
#include "text/sentences.h"

GPtrArray *mc_case_resolve(const mc_plan_context *context, const mc_map *map,
                           const char *const *names, GError **error)
{
    g_autoptr(mc_estate) estate =
        mc_registry_estate(context->archive, context->importers, map, error);
    if (!estate)
        return NULL;
    g_autoptr(mc_feed) feed = mc_feed_of_stores(estate->stores);
    return mc_resolve(context->archive, feed, MC_WANT_LIVE, names, error);
}

static GArray *parse_sentences(mc_verdict verdict, const GPtrArray *records,
                               const char *const *given, GError **error)
{
    if (verdict != MC_VERDICT_POISON || records->len != 1) {
        mc_fail(error, MC_ERROR_USAGE, "sentences can be named only as poison, and in one record");
        return NULL;
    }
    const mc_record *record = records->pdata[0];
    g_autoptr(GArray) numbers = g_array_new(FALSE, FALSE, sizeof(size_t));
    for (; *given; given++) {
        guint64 parsed;
        if (!g_ascii_string_to_unsigned(*given, 10, 1, G_MAXINT, &parsed, NULL) ||
            !mc_sentence_at(record->text, parsed).len) {
            mc_fail(error, MC_ERROR_USAGE, "%s has no sentence '%s'; 'memcase show' numbers them",
                    MC_RECORD_REF(record), *given);
            return NULL;
        }
        size_t number = parsed;
        if (!g_array_binary_search(numbers, &number, mc_compare_sizes, NULL))
            g_array_sort(g_array_append_val(numbers, number), mc_compare_sizes);
    }
    return g_steal_pointer(&numbers);
}

GPtrArray *mc_case_mark(const mc_plan_context *context, mc_verdict verdict,
                        const char *const *names, const char *const *sentences, bool dry_run,
                        GError **error)
{
    g_autoptr(GPtrArray) records = mc_case_resolve(context, NULL, names, error);
    if (!records)
        return NULL;
    g_autoptr(GArray) numbers = NULL;
    if (sentences && *sentences && !(numbers = parse_sentences(verdict, records, sentences, error)))
        return NULL;
    if (!dry_run && !mc_mark(context->archive, verdict, records, numbers, context->reason, error))
        return NULL;
    return g_steal_pointer(&records);
}

static bool ignore(const mc_record *record G_GNUC_UNUSED, void *data G_GNUC_UNUSED,
                   GError **error G_GNUC_UNUSED)
{
    return true;
}

bool mc_case_count_records(const mc_estate *estate, GError **error)
{
    g_autoptr(mc_feed) feed = mc_feed_of_stores(estate->stores);
    return mc_feed_play(feed, MC_WANT_LIVE, ignore, NULL, error);
}
