/* Finds the files below a path. Private to lib/store. */
#pragma once
#include "store/importer.h"
#include "store/source_state.h"

typedef struct {
    mc_source_pool *pool;
    GHashTable *seen;   /* devices and inodes, as text */
    GPtrArray *skipped; /* see mc_estate */
    GPtrArray *folders; /* the same; may be NULL */
    /* Called for what exists, or should, and cannot be looked at. */
    void (*unreadable)(const char *path, const char *location, const char *member, const char *why,
                       void *data);
    /* Called for a folder that is a backup in a form of its own: a git repository. */
    void (*packed)(const char *path, const char *location, const char *member, void *data);
    void *data;
    bool exhaustive;      /* see mc_estate_options */
    GHashTable *excluded; /* see mc_recognition */
    guint passed_by;      /* how many of those were met */
    guint code;           /* files and folders of a project that were passed over */
} mc_walk;

/* `path` is how `location` is shown. Fails only on cancellation. */
bool mc_walk_from(mc_walk *walk, const char *path, const char *location, GError **error);
