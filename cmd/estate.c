#include "cmd/estate.h"
#include "archive/registry.h"

mc_estate *mc_cli_estate(const mc_cli *cli, mc_archive *archive, GError **error)
{
    if (!cli->count && !archive) {
        mc_fail(error, MC_ERROR_USAGE,
                "name a file or folder, or register stores with 'memcase init PATH'");
        return NULL;
    }
    if (!cli->count)
        return mc_registry_estate(archive, cli->importers, cli->map, error);
    const GPtrArray *registered = archive ? mc_registry_stores(archive, error) : NULL;
    if (archive && !registered)
        return NULL;
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; registered && i < registered->len; i++) {
        const mc_registration *known = registered->pdata[i];
        g_hash_table_insert(names, known->location, known->name);
    }
    mc_estate_options options = {.importers = cli->importers, .map = cli->map, .names = names};
    return mc_estate_scan((const char *const *)cli->args, &options, error);
}
