/* From the files at some paths to stores. Nothing is unpacked: a tar, zip or compressed file
 * becomes a store of the format MC_FORMAT_BUNDLE. Private to lib/store. */
#pragma once
#include "store/importer.h"
#include "store/stores.h"

#define MC_FORMAT_BUNDLE "bundle"
#define MC_FORMAT_UNKNOWN "unknown"

typedef struct {
    mc_importers importers;
    mc_map *map;            /* may be NULL */
    bool exhaustive;        /* see mc_estate_options */
    const char *bundle;     /* for mc_store.bundle; may be NULL */
    GHashTable *excluded;   /* optional: a set of locations to pass by without a word */
    GHashTable *registered; /* optional: its keys are the locations of an archive's stores */
    GHashTable *settled;    /* see mc_estate_options */
    /* These are added to; see mc_estate. Each store is named by its path below the one given. */
    GPtrArray *stores, *skipped;
    GPtrArray *folders; /* may be NULL */
} mc_recognition;

/* Both fail only on cancellation. */

/* `paths` ends with NULL. */
bool mc_recognise_paths(const mc_recognition *job, const char *const *paths, GError **error);
/* No store reaches outside `folder`. Paths are shown as `label` and then the name in the folder. */
bool mc_recognise_folder(const mc_recognition *job, const char *folder, const char *label,
                         GError **error);

bool mc_store_is_bundle(const mc_store *store);
/* Whether it is the .git of a work tree: a part of what lies around it, and no backup by itself. */
bool mc_store_is_git_folder(const mc_store *store);
/* Whether it is an empty file that is usually so, such as a lock file or a blank note. */
bool mc_store_is_placeholder(const mc_store *store);
