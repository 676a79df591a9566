/* The backups at an address s3://BUCKET/PREFIX. Private to this folder. */
#pragma once
#include "store/backup/backup.h"

#define MC_BUCKET_SCHEME "s3://"

/* See mc_vault_list(). */
bool mc_bucket_list(const char *address, const GPtrArray *live, GPtrArray *backups,
                    GPtrArray *skipped, GError **error);
/* Makes `location` the file or the folder that `address` stands for. */
bool mc_bucket_fetch(const char *address, const char *location, GError **error);
