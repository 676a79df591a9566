#include "store/backup/vault/vault.h"
#include "base/progress.h"
#include "store/backup/vault/bucket.h"
#include "store/backup/vault/repository.h"
#include "store/recognise.h"
#include "store/url.h"

static bool is_bucket(const char *path)
{
    return g_str_has_prefix(path, MC_BUCKET_SCHEME);
}

char *mc_vault_folder(const char *path)
{
    return mc_is_url(path) ? NULL : mc_repository_folder(path);
}

bool mc_vault_is_address(const char *path)
{
    if (is_bucket(path) || mc_after_program(path))
        return true;
    g_autofree char *folder = mc_repository_names_snapshot(path) ? mc_vault_folder(path) : NULL;
    return folder != NULL;
}

static mc_backup *new_vault(const char *path, mc_store *store)
{
    mc_backup *vault = mc_backup_new(path, MC_BACKUP_VAULT, "it is a repository of backups");
    vault->trouble = g_strdup("the backups in it were not listed; name it to 'memcase check'");
    g_ptr_array_add(vault->found, mc_store_ref(store));
    return vault;
}

mc_backup *mc_vault_at(const char *address)
{
    g_autofree char *name = g_path_get_basename(address);
    g_autoptr(mc_store) store = mc_store_new(name, address, MC_FORMAT_UNKNOWN);
    store->location = mc_location_of(address);
    store->role = MC_ROLE_BACKUP;
    return new_vault(address, store);
}

mc_backup *mc_vault_of_store(mc_store *store)
{
    g_autofree char *folder = g_path_get_dirname(store->path);
    return new_vault(folder, store);
}

bool mc_vault_list(const mc_backup *vault, const GPtrArray *live, GPtrArray *backups,
                   GPtrArray *skipped, GError **error)
{
    g_autoptr(GError) failure = NULL;
    guint first = backups->len;
    bool listed = is_bucket(vault->path)
                      ? mc_bucket_list(vault->path, live, backups, skipped, &failure)
                      : mc_repository_list(vault->path, backups, &failure);
    if (!listed) {
        mc_backup *unread = mc_backup_new_remote(vault->path, MC_BACKUP_PACKED, vault->sign);
        unread->trouble = g_strdup(failure->message);
        g_ptr_array_add(backups, unread);
    }
    for (guint i = first; i < backups->len; i++) {
        mc_backup *backup = backups->pdata[i];
        if (backup->found->len == 0)
            g_ptr_array_add(backup->found, mc_store_ref(vault->found->pdata[0]));
    }
    return mc_progress_add(0, error);
}

static bool fetch_snapshot(const char *address, const char *location, GError **error)
{
    g_autoptr(GPtrArray) backups = mc_backups_new();
    if (!mc_repository_names_snapshot(address))
        return mc_fail(error, MC_ERROR_USAGE,
                       "it is a repository; name one snapshot, as in %s::latest", address);
    if (!mc_repository_list(address, backups, error))
        return false;
    const mc_backup_source *source = &((const mc_backup *)backups->pdata[0])->source;
    return source->fetch(source->data, location, error);
}

bool mc_vault_fetch(const void *address, const char *location, GError **error)
{
    return (is_bucket(address) ? mc_bucket_fetch : fetch_snapshot)(address, location, error) ||
           mc_fail_in(error, "cannot read %s", (const char *)address);
}
