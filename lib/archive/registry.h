/* The registered stores. A path is registered once and scanned anew each time, so a store that
 * appears below it is picked up, and one that has gone is unreadable rather than forgotten. */
#pragma once
#include "archive/ledger/ledger.h"
#include "store/estate.h"

/* The stores as they are now, under their registered names, roles and maps, with `map` (which may
 * be NULL) on top. Backups are set aside in mc_estate.backups. Nothing is read yet. */
mc_estate *mc_registry_estate(mc_archive *archive, mc_importers importers, const mc_map *map,
                              GError **error);

/* What the archive knows that tells backups from live stores, lent until its next change. */
bool mc_registry_backup_context(mc_archive *archive, mc_backup_context *context, GError **error);

/* Whether `location` lies in a path that is registered, or that the user has had it forget. */
bool mc_registry_knows(mc_archive *archive, const char *location);

/* A store's registration, lent until the archive's next change. */
typedef struct {
    unsigned number; /* from 1; names its sheet in snapshots */
    char *name, *location, *format;
    mc_role role;
    bool forgotten;
} mc_registration;

/* Every mc_registration there has been, by number. */
const GPtrArray *mc_registry_stores(mc_archive *archive, GError **error);
/* NULL if there is none, or if mc_registry_stores() fails. */
const mc_registration *mc_registry_find(mc_archive *archive, const char *name);

typedef struct {
    const char *const *paths; /* ends with NULL */
    const mc_role *role;      /* of all that is found there; NULL to guess */
    const mc_map *map;        /* may be NULL; kept for those paths */
    bool all_live;            /* no name there is a sign of a backup */
    const char *reason;
} mc_registry_request;

/* Registers the paths, or changes their role and map, and returns what is found there. The backups
 * have yet to be recorded, with archive/snapshot/backup.h. Fails if a path is missing. */
mc_estate *mc_registry_add(mc_archive *archive, mc_importers importers,
                           const mc_registry_request *request, GError **error);

/* Stops following these paths or store names. Their history stays. */
bool mc_registry_forget(mc_archive *archive, const char *const *names, const char *reason,
                        GError **error);

/* Gives each of `stores` its number in `numbers` (unsigned), registering in `change` those that
 * are new, and the signs of backups that the latest scan met. A file of no known format gets 0. */
bool mc_registry_number(mc_change *change, const GPtrArray *stores, GArray *numbers,
                        GError **error);
