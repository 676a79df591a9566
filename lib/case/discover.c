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
