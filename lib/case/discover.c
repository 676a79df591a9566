#include "case/discover.h"
#include "archive/registry.h"

static bool is_known(const char *location, void *archive)
{
    return mc_registry_knows(archive, location);
}

mc_discovery *mc_case_discover(mc_archive *archive, const mc_usual_places *places,
                               mc_importers importers, const GPtrArray *registered,
                               const char *folder, GError **error)
{
    g_autofree char *around = g_path_get_dirname(mc_archive_path(archive));
    mc_discovery_options options = {.places = places,
                                    .importers = importers,
                                    .folder = folder ?: around,
                                    .known = registered,
                                    .is_known = is_known,
                                    .data = archive};
    return mc_discover(&options, error);
}

mc_discovery *mc_case_unregistered(mc_archive *archive, const mc_usual_places *places,
                                   mc_importers importers, const GPtrArray *registered,
                                   GError **error)
{
    if (!mc_archive_discovers(archive))
        return mc_discovery_new();
    g_autoptr(mc_estate) estate = NULL;
    if (!registered && !(estate = mc_registry_estate(archive, importers, NULL, error)))
        return NULL;
    return mc_case_discover(archive, places, importers, registered ?: estate->stores, NULL, error);
}

bool mc_case_register_found(mc_archive *archive, mc_importers importers, const mc_discovery *found,
                            const char *reason, GError **error)
{
    if (!found->paths->len)
        return true;
    g_autofree const char **paths = g_new0(const char *, found->paths->len + 1);
    for (guint i = 0; i < found->paths->len; i++)
        paths[i] = found->paths->pdata[i];
    mc_registry_request request = {.paths = paths, .reason = reason};
    g_autoptr(mc_estate) added = mc_registry_add(archive, importers, &request, error);
    return added != NULL;
}
