#include "archive/connectors.h"
#include "archive/archive_private.h"
#include "base/hash.h"
#include "os/file.h"
#include "store/connector/connector.h"

/* It holds an empty file for each connector. */
static char *folder_of(const mc_archive *archive)
{
    g_autofree char *whose = g_strconcat(archive->id, " ", archive->path, NULL);
    mc_digest digest = mc_sha256_of(mc_str_of(whose));
    return g_build_filename(g_get_user_config_dir(), "memcase", "connectors",
                            MC_DIGEST_TEXT(&digest), NULL);
}

void mc_archive_allow_connectors(const mc_archive *archive)
{
    g_autofree char *folder = folder_of(archive);
    g_autoptr(GPtrArray) names = mc_file_list(folder, NULL);
    for (guint i = 0; names && i < names->len; i++)
        mc_connector_allow(names->pdata[i], NULL);
}

bool mc_archive_remember_connector(const mc_archive *archive, const char *address, GError **error)
{
    g_autofree char *folder = folder_of(archive), *name = mc_connector_name(address);
    g_autofree char *mark = g_build_filename(folder, name, NULL);
    if (g_mkdir_with_parents(folder, 0700) < 0)
        return mc_fail_errno(error, "cannot create %s", folder);
    return mc_connector_allow(name, error) && mc_file_replace(mark, MC_STR(""), error);
}
