#include "case/records.h"
#include "archive/registry.h"
#include "archive/snapshot/resolve.h"
#include "case/beside.h"
#include "case/gained.h"
#include "recover/sentence_cuts.h"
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

static char *describe_gain(const mc_record *record, const mc_gain *gain)
{
    GString *note = g_string_new(NULL);
    g_string_printf(
        note, "Since snapshot %u, %s has only gained text, so just that is the poison: sentence%s",
        gain->snapshot, MC_RECORD_REF(record), gain->sentences->len > 1 ? "s" : "");
    for (guint i = 0; i < gain->sentences->len; i++)
        g_string_append_printf(note, "%s %zu", i ? "," : "",
                               g_array_index(gain->sentences, size_t, i));
    if (gain->joint)
        g_string_append(note, ", less the old line that it was joined to");
    g_string_append_printf(note, ". To mark all of it: memcase mark poison %s --whole",
                           MC_RECORD_REF(record));
    return g_string_free(note, FALSE);
}

static bool mark_poison(const mc_plan_context *context, const GPtrArray *records, bool dry_run,
                        GPtrArray *notes, GError **error)
{
    g_autoptr(GHashTable) gains = mc_gains_find(context->archive, records, error);
    g_autoptr(GPtrArray) whole = g_ptr_array_new();
    g_autofree mc_record *others = g_new(mc_record, records->len);
    if (!gains)
        return false;
    for (guint i = 0; i < records->len; i++) {
        mc_record *record = records->pdata[i];
        if (mc_order_beside(record, &others[i])) {
            g_ptr_array_add(notes,
                            g_strdup_printf("The order in %s is in another field than its text, so "
                                            "just that field is the poison. "
                                            "To mark its text too: memcase mark poison %s --whole",
                                            MC_RECORD_REF(record), MC_RECORD_REF(record)));
            g_ptr_array_add(whole, &others[i]);
            continue;
        }
        const mc_gain *gain = g_hash_table_lookup(gains, record);
        char *note = gain ? describe_gain(record, gain) : mc_sentence_advice(record);
        if (note)
            g_ptr_array_add(notes, note);
        if (!gain)
            g_ptr_array_add(whole, record);
        if (gain && !dry_run &&
            !mc_mark_gain(context->archive, record, gain->sentences, gain->joint, context->reason,
                          error))
            return false;
    }
    return dry_run || !whole->len ||
           mc_mark(context->archive, MC_VERDICT_POISON, whole, NULL, context->reason, error);
}

/* Clearing a record takes back a verdict on another of its fields. */
static bool lift_beside(const mc_plan_context *context, const GPtrArray *records, GError **error)
{
    g_autoptr(mc_verdicts) verdicts = mc_verdicts_load(context->archive, error);
    g_autoptr(GPtrArray) fields = g_ptr_array_new();
    for (guint i = 0; verdicts && i < records->len; i++) {
        const mc_judgement *judgement = mc_verdicts_beside(verdicts, records->pdata[i]);
        if (judgement)
            g_ptr_array_add(fields, judgement->record);
    }
    return verdicts && (!fields->len || mc_mark(context->archive, MC_VERDICT_INNOCENT, fields, NULL,
                                                context->reason, error));
}

GPtrArray *mc_case_mark(const mc_plan_context *context, const mc_mark_request *request,
                        GPtrArray *notes, GError **error)
{
    bool in_part = request->sentences && *request->sentences;
    if (in_part && request->whole) {
        mc_fail(error, MC_ERROR_USAGE, "give --sentence or --whole");
        return NULL;
    }
    g_autoptr(GPtrArray) records = mc_case_resolve(context, NULL, request->names, error);
    if (!records)
        return NULL;
    if (request->verdict == MC_VERDICT_POISON && !in_part && !request->whole)
        return mark_poison(context, records, request->dry_run, notes, error)
                   ? g_steal_pointer(&records)
                   : NULL;
    g_autoptr(GArray) numbers = NULL;
    if (in_part &&
        !(numbers = parse_sentences(request->verdict, records, request->sentences, error)))
        return NULL;
    if (request->dry_run)
        return g_steal_pointer(&records);
    if ((request->verdict != MC_VERDICT_POISON && !lift_beside(context, records, error)) ||
        !mc_mark(context->archive, request->verdict, records, numbers, context->reason, error))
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
