/* Chains of incremental tars. Each tar stands for the whole tree at its time: what it holds, and
 * what it takes from the tree of the one that it builds on. memcase-backups(7) has the rules. */
#pragma once
#include "base/time.h"

typedef struct mc_increment mc_increment;
struct mc_increment {
    char *path;
    mc_increment *base;  /* NULL if it takes nothing from another */
    GHashTable *carried; /* the files that it takes: each name, to the name in that tree */
    GPtrArray *excluded; /* the names that it lists, and that are taken to have been excluded */
    char *lack;          /* why the tree is not whole, or NULL */
    mc_time modified;    /* the latest in the tree, and after that of `base` */
    unsigned length;     /* of the chain up to here */
};

void mc_increment_unref(mc_increment *link);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_increment, mc_increment_unref)

/* Remembers the tars that it has read. */
typedef struct mc_chains mc_chains;
mc_chains *mc_chains_new(void);
void mc_chains_free(mc_chains *chains);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_chains, mc_chains_free)

/* Looks among the tars around it. NULL if `path` is no incremental tar. */
mc_increment *mc_chains_find(mc_chains *chains, const char *path);
/* The same for a tar that is taken by itself. */
mc_increment *mc_increment_alone(const char *path);
