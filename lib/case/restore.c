#include "case/restore.h"
#include "archive/registry.h"
#include "case/check.h"
#include "case/meaning.h"

static bool load_archive(mc_prepared_restore *prepared, const mc_restore_request *request,
                         const mc_list *exported, GError **error)
{
    prepared->registered =
        mc_registry_estate(request->archive, request->stage.importers, request->stage.map, error);
    if (!prepared->registered)
        return false;
    prepared->list = mc_list_load(request->archive, error);
    if (!prepared->list)
        return false;
    size_t added = 0;
    if (request->filter.meaning && !mc_case_complete_gists(request->archive, prepared->list, NULL,
                                                           request->filter.meaning, &added, error))
        return false;
    mc_list_merge merge;
    return !exported || mc_list_import(prepared->list, NULL, exported, &merge, error);
}

mc_prepared_restore *mc_case_prepare_restore(mc_restore_request request, const mc_list *exported,
                                             GError **error)
{
    g_autoptr(mc_prepared_restore) prepared = g_new0(mc_prepared_restore, 1);
    if (request.archive && !load_archive(prepared, &request, exported, error))
        return NULL;
    prepared->matcher = mc_list_matcher_new(prepared->list ?: exported);
    request.stage.registered = prepared->registered;
    request.filter.matcher = prepared->matcher;
    prepared->set_aside = mc_case_set_aside(request.archive, request.filter.set_aside);
    request.filter.set_aside = (const char *const *)prepared->set_aside;
    prepared->restore = mc_restore_prepare(&request, error);
    return prepared->restore ? g_steal_pointer(&prepared) : NULL;
}

void mc_prepared_restore_free(mc_prepared_restore *prepared)
{
    mc_restore_free(prepared->restore);
    g_clear_pointer(&prepared->matcher, mc_list_matcher_free);
    g_clear_pointer(&prepared->list, mc_list_free);
    mc_estate_free(prepared->registered);
    g_strfreev(prepared->set_aside);
    g_free(prepared);
}
