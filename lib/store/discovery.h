/* Finds stores where their products put them, or where their settings say. */
#pragma once
#include "store/estate.h"

typedef struct {
    const char *product;
    /* The folder that `pattern` starts from: "~", "/", the variable that names it, as in
     * "$MEM0_DIR", "." for each project, or ".." for each project and each folder above one.
     * A place whose variable is not set is passed over. */
    const char *base;
    const char *pattern; /* as for glob(3), with braces; "" for the base itself */
    /* The formats to expect there, parted by spaces, where anything else could be there too. */
    const char *formats;
    /* If set, `pattern` leads to settings, in which this regular expression's group is the path. */
    const char *setting;
    /* If set, that group lists quoted names instead. These are sought in each folder that the
     * settings hold for, after each of these prefixes, which are written as `pattern` is. */
    const char *names_in;
    bool is_log; /* only the start of the file is read, and its first match counts */
} mc_usual_place;

/* Each list ends with an empty one. */
typedef struct {
    const mc_usual_place *stores;
    const mc_usual_place *projects; /* where agents list the folders that they have worked in */
} mc_usual_places;

typedef struct {
    const mc_usual_places *places;
    mc_importers importers;
    /* It, and the folders a few levels below it, are projects too. NULL is the working folder. */
    const char *folder;
    /* The rest is optional, and leaves out what is known already. */
    const GPtrArray *known; /* of mc_store */
    bool (*is_known)(const char *location, void *data);
    void *data;
} mc_discovery_options;

typedef struct {
    GPtrArray *stores;   /* of mc_store, not read yet */
    GPtrArray *products; /* for each store, the product whose place it is in */
    GPtrArray *paths;    /* those that lead to all of them */
    GPtrArray *projects; /* the absolute folders that were taken for projects */
} mc_discovery;

/* Changes nothing, and fails only on cancellation. */
mc_discovery *mc_discover(const mc_discovery_options *options, GError **error);
mc_discovery *mc_discovery_new(void);
void mc_discovery_free(mc_discovery *discovery);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_discovery, mc_discovery_free)
