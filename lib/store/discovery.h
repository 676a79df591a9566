/* Finds stores where their products put them unless told otherwise. */
#pragma once
#include "store/estate.h"

typedef struct {
    const char *product;
    /* The folder that `pattern` starts from: ".", "~", "/", or the variable that names it, as in
     * "$MEM0_DIR". A place whose variable is not set is passed over. */
    const char *base;
    const char *pattern; /* as for glob(3), with braces; "" for the base itself */
    /* The formats to expect there, parted by spaces, where anything else could be there too. */
    const char *formats;
} mc_usual_place;

typedef struct {
    GPtrArray *stores;   /* of mc_store, already read for their counts */
    GPtrArray *products; /* for each store, the product whose place it is in */
    GPtrArray *paths;    /* those that lead to all of them and to nothing else */
} mc_discovery;

/* `places` ends with an empty one. Changes nothing, and fails only on cancellation. */
mc_discovery *mc_discover(const mc_usual_place *places, mc_importers importers, GError **error);
void mc_discovery_free(mc_discovery *discovery);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_discovery, mc_discovery_free)
