#include "case/records.h"
#include "archive/registry.h"
#include "archive/snapshot/resolve.h"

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

GPtrArray *mc_case_mark(const mc_plan_context *context, mc_verdict verdict,
                        const char *const *names, bool dry_run, GError **error)
{
    g_autoptr(GPtrArray) records = mc_case_resolve(context, NULL, names, error);
    if (!records)
        return NULL;
    if (!dry_run && !mc_mark(context->archive, verdict, records, context->reason, error))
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
