/* restic and borg repositories, read through their own programs. Private to this folder. */
#pragma once
#include "store/backup/backup.h"

/* `address` is "restic:REPO", "borg:REPO" or a repository's folder, perhaps with "::SNAPSHOT". */

/* The folder of the repository that it names, if there is one on this machine; otherwise NULL. */
char *mc_repository_folder(const char *address);
bool mc_repository_names_snapshot(const char *address);

/* Adds an mc_backup for each of its snapshots, or for the one that is named. It may fail after it
 * has added some. */
bool mc_repository_list(const char *address, GPtrArray *backups, GError **error);
