/* Which live store a store in a backup is a copy of. */
#pragma once
#include "store/estate.h"

typedef struct {
    mc_store *store;
    const mc_store *live; /* NULL if none fits, or several fit equally well */
    int score;
    size_t prefix; /* the length of the start of its path that the live one's lacks */
} mc_pairing;

/* The live stores that copies are paired with. They are indexed once many copies have been, so one
 * that serves a single copy needs no clearing. */
typedef struct {
    const mc_estate *registered; /* may be NULL */
    unsigned asked;
    GHashTable *by_ending;
} mc_counterparts;

void mc_counterparts_clear(mc_counterparts *among);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(mc_counterparts, mc_counterparts_clear)

mc_pairing mc_pairing_closest(mc_store *store, mc_counterparts *among);
/* Has the store read under the live one's name, role and map, so that its records keep their refs.
 * Of a dump, only what the server's URL takes in is then read. */
void mc_pairing_adopt(const mc_pairing *pair);
/* Both steps, but all of a dump is still read. A store with no counterpart gets just `map`, which
 * may be NULL. */
void mc_store_adopt(mc_store *store, mc_counterparts *among, const mc_map *map);

/* Whether `ending` is the last components of a path, which may lead into archives. */
bool mc_path_ends_in(const char *path, mc_str ending);
