/* Telling a store that was deleted from one that is out of reach. */
#pragma once
#include "store/store.h"

/* Whether nothing is at the absolute `location`, or just an agent's empty folder, while the disk
 * that held it is there. Where that is in doubt, it is false. */
bool mc_was_deleted(const char *location);

/* Whether `store` stands for one that was deleted: it has no records, and that is no trouble. */
static inline bool mc_store_is_gone(const mc_store *store)
{
    return !store->importer && !store->files->len && store->status == MC_STATUS_OK &&
           store->role != MC_ROLE_BACKUP;
}
