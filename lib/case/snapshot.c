#include "case/snapshot.h"
#include "archive/registry.h"

const mc_snapshot *mc_case_snapshot(const mc_plan_context *context, mc_snapshot_depth depth,
                                    mc_estate **estate, GError **error)
{
    *estate = mc_registry_estate(context->archive, context->importers, NULL, error);
    if (!*estate)
        return NULL;
    if ((*estate)->stores->len == 0) {
        mc_fail(error, MC_ERROR_USAGE, "no store is registered; try 'memcase add PATH'");
        return NULL;
    }
    if (depth == MC_SNAPSHOT_CHANGED)
        return mc_snapshot_update(context->archive, (*estate)->stores, context->reason, error);
    mc_snapshot_request request = {.reason = context->reason,
                                   .with_deleted = depth == MC_SNAPSHOT_DELETED};
    return mc_snapshot_take(context->archive, (*estate)->stores, &request, error);
}
