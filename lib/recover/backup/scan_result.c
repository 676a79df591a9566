/* What a scan has found. */
#include "format/json_out.h"
#include "recover/backup/scan.h"

const char *mc_check_verdict_name(mc_check_verdict verdict)
{
    static const char *const names[] = {"clean", "unreadable", "residue", "live"};
    return names[verdict];
}

mc_sighting *mc_sighting_new(const mc_record *record, const mc_invalidation *entry,
                             const char *match)
{
    mc_sighting *sighting = g_new0(mc_sighting, 1);
    sighting->record = record ? mc_record_copy(record) : NULL;
    sighting->path = record ? mc_str_dup(record->path) : NULL;
    sighting->entry = entry;
    sighting->match = match;
    return sighting;
}

void mc_sighting_free(void *data)
{
    mc_sighting *sighting = data;
    mc_record_free(sighting->record);
    g_clear_pointer(&sighting->terms, g_ptr_array_unref);
    g_free(sighting->path);
    g_free(sighting->place);
    g_free(sighting->passage);
    g_free(sighting);
}

GPtrArray *mc_sightings_new(void)
{
    return g_ptr_array_new_with_free_func(mc_sighting_free);
}

mc_scan_result *mc_scan_result_new(void)
{
    mc_scan_result *result = g_new0(mc_scan_result, 1);
    result->hits = mc_sightings_new();
    result->review = mc_sightings_new();
    result->set_aside = g_ptr_array_new_with_free_func(g_free);
    result->unread = g_ptr_array_new_with_free_func(g_free);
    return result;
}

void mc_scan_put_coverage(GString *out, const mc_scan_result *found)
{
    mc_json_begin_object(out, "values");
    mc_json_put_int(out, "matched", (int64_t)found->leaves.matched);
    mc_json_put_int(out, "textless", (int64_t)found->leaves.textless);
    mc_json_put_int(out, "media", (int64_t)found->leaves.media);
    mc_json_put_int(out, "opaque", (int64_t)found->leaves.opaque);
    mc_json_put_int(out, "set_aside", (int64_t)found->leaves.set_aside);
    mc_json_end_object(out);
    mc_json_put_texts(out, "set_aside", found->set_aside);
}

void mc_scan_result_free(mc_scan_result *inspection)
{
    if (!inspection)
        return;
    g_ptr_array_unref(inspection->hits);
    g_ptr_array_unref(inspection->review);
    g_ptr_array_unref(inspection->unread);
    g_ptr_array_unref(inspection->set_aside);
    g_free(inspection);
}
