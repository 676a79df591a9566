/* A vault is a place of many backups that has to be asked for them: a restic or borg repository, or
 * a prefix in an S3 bucket. A scan only notes it, as one mc_backup of the form MC_BACKUP_VAULT, so
 * that commands which read no backup need no password and no network. */
#pragma once
#include "store/backup/backup.h"

/* Whether `path` is the address of a vault or of a backup in one, rather than a local path. */
bool mc_vault_is_address(const char *path);
/* The folder of the local repository that `path` names or leads into, or NULL. */
char *mc_vault_folder(const char *path);

mc_backup *mc_vault_at(const char *address);
/* The same for a store of which mc_store_is_repository() holds. */
mc_backup *mc_vault_of_store(mc_store *store);

/* Adds its backups to `backups`, and to `skipped` what lies among them and is none. If it cannot be
 * listed in full, one of them has `trouble`. `live` (of mc_store, or NULL) helps to tell where one
 * backup ends. Fails only on cancellation. */
bool mc_vault_list(const mc_backup *vault, const GPtrArray *live, GPtrArray *backups,
                   GPtrArray *skipped, GError **error);

/* As mc_backup_source.fetch, for the one backup at `address`. */
bool mc_vault_fetch(const void *address, const char *location, GError **error);
