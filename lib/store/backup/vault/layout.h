/* Knows a restic or borg repository by the files in it. */
#pragma once
#include "store/store.h"

/* Every such repository has this file, which stands for it among the stores of a scan. */
#define MC_REPOSITORY_MARK "config"

/* "restic" or "borg", if `folder` is a repository of that program; otherwise NULL. */
const char *mc_repository_program(const char *folder);
/* Whether a repository of `program` keeps something of this name in its folder. */
bool mc_repository_owns(const char *program, const char *name);

/* Whether `store` stands for a repository that a scan has met. */
bool mc_store_is_repository(const mc_store *store);
