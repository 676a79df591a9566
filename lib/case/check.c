#include "case/check.h"
#include "archive/registry.h"

mc_check *mc_case_check_paths(mc_archive *archive, const char *const *paths,
                              mc_check_options options, GError **error)
{
    if (!archive)
        return mc_check_paths(paths, &options, error);
    g_autoptr(mc_estate) registered =
        mc_registry_estate(archive, options.importers, options.map, error);
    mc_backup_context context;
    if (!registered || !mc_registry_backup_context(archive, &context, error))
        return NULL;
    options.registered = registered;
    options.context = &context;
    if (*paths)
        return mc_check_paths(paths, &options, error);
    if (registered->backups->len == 0 && registered->stores->len == 0) {
        mc_fail(error, MC_ERROR_USAGE, "nothing is registered; name the backups to check");
        return NULL;
    }
    return mc_check_found(registered->backups, registered->stores, &options, error);
}
