#include "store/backup/vault/layout.h"
#include "base/path.h"
#include "os/file.h"

static bool has_restic_key(const char *folder)
{
    g_autofree char *keys = g_build_filename(folder, "keys", NULL);
    g_autoptr(GPtrArray) names = mc_file_list(keys, NULL);
    mc_digest id;
    for (guint i = 0; names && i < names->len; i++)
        if (mc_unhex(mc_str_of(names->pdata[i]), &id, sizeof id))
            return true;
    return mc_folder_has(folder, "keys") && mc_folder_has(folder, "snapshots") &&
           mc_folder_has(folder, "index");
}

static bool is_borg_config(const char *path)
{
    char head[512];
    g_auto(mc_fd) fd = mc_file_open(path, NULL, NULL);
    ssize_t got = fd >= 0 ? mc_read_at(fd, head, sizeof head, 0) : -1;
    mc_str text = {head, (size_t)MAX(got, 0)};
    return mc_str_has_prefix(text, MC_STR("[repository]")) &&
           mc_str_find(text, MC_STR("segments_per_dir"));
}

const char *mc_repository_program(const char *folder)
{
    g_autofree char *config = g_build_filename(folder, MC_REPOSITORY_MARK, NULL);
    if (!g_file_test(config, G_FILE_TEST_IS_REGULAR))
        return NULL;
    return is_borg_config(config) ? "borg" : has_restic_key(folder) ? "restic" : NULL;
}

bool mc_repository_owns(const char *program, const char *name)
{
    return g_regex_match_simple(
        strcmp(program, "restic") == 0
            ? "^(config|data|index|keys|locks|snapshots)$"
            : "^(config|data|README|nonce|lock\\.(roster|exclusive)|transactions|"
              "(index|hints|integrity)\\.\\d+)$",
        name, G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0);
}

bool mc_store_is_repository(const mc_store *store)
{
    if (store->importer || store->files->len || !store->location ||
        !g_str_has_suffix(store->location, "/" MC_REPOSITORY_MARK))
        return false;
    g_autofree char *folder = g_path_get_dirname(store->location);
    return mc_repository_program(folder) != NULL;
}
