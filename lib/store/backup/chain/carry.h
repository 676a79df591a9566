/* Completes the unpacked tars of a chain with the files that each takes from those before it. */
#pragma once
#include "format/bundle.h"
#include "store/backup/chain/chain.h"

typedef struct {
    const mc_increment *link;
    const char *folder;
    mc_bundle *bundle;
} mc_unpacked_tar;

/* `tars` has the whole chain, newest first. The first becomes its whole tree, and has the damage of
 * the others. With `moves`, those are left in pieces. Otherwise they gain, as hard links, what is
 * needed to read the files that later tars replace or delete. */
void mc_chain_carry(const mc_unpacked_tar *tars, bool moves);

/* The set of the files that `link` takes, by their names in the tree of its base. They are lent. */
GHashTable *mc_increment_taken(const mc_increment *link);
