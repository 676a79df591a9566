/* The registry in memory, for the files that load it, scan it and add to it. */
#pragma once
#include "archive/registry.h"

/* A path that the user registered. */
typedef struct {
    mc_root root;   /* first, so that an array of sources is one of roots */
    GPtrArray *map; /* specs */
} mc_registered_path;

typedef struct {
    mc_archive *archive;
    mc_arena *arena;
    mc_map *no_rules; /* which most stores share */
    GPtrArray *sources, *stores;
    GHashTable *by_name;
    GHashTable *by_location; /* of the stores that are not forgotten; filled for each scan */
    GPtrArray *forgotten;    /* locations */
    GPtrArray *signs;        /* of mc_sign */
    guint entries;           /* of the ledger, that it is true of */
    GPtrArray *new_signs;    /* those that the latest scan met and the ledger lacks; or NULL */
} mc_registry;

mc_registry *mc_registry_load(mc_archive *archive, GError **error);
void mc_registry_free(mc_registry *all);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_registry, mc_registry_free)
/* Lent until the archive's next change. */
mc_registry *mc_registry_current(mc_archive *archive, GError **error);

/* A copy that lasts as long as the registry. */
char *mc_registry_keep(mc_registry *all, const char *text);
void mc_registry_put_location(GString *line, const mc_registry *all, const char *location);
/* NULL unless that very location was registered. */
mc_registered_path *mc_registry_source_at(const mc_registry *all, const char *location);
mc_registered_path *mc_registry_add_source(mc_registry *all, const char *path,
                                           const char *location);
mc_registration *mc_registry_add_store(mc_registry *all, mc_registration store);

/* mc_registry_estate(), which also sets `new_signs`. */
mc_estate *mc_registry_scan(mc_registry *all, mc_importers importers, const mc_map *map,
                            GError **error);
