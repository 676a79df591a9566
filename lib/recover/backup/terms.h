/* What bears on a check's verdicts, as digests. A result holds only while all of it is the same. */
#pragma once
#include "recover/backup/check.h"

mc_digest mc_check_list_digest(const mc_check_options *options);
/* The options, and the registered stores. */
mc_digest mc_check_options_digest(const mc_check_options *options);
/* Of `backups` (mc_backup) as they now are: the same on each machine that reaches them. */
mc_digest mc_check_backups_digest(const GPtrArray *backups);

/* Adds what is known of a backup besides its files, and returns the paths of those, lent. */
GPtrArray *mc_check_add_backup(mc_sha256 *sha, const mc_backup *backup);
