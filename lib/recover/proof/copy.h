/* A private copy of a store's files, on which its importer can work as on the store itself. */
#pragma once
#include "os/scratch.h"
#include "recover/proof/repair.h"
#include "store/importer.h"

typedef struct {
    mc_scratch *scratch; /* each file lies below it under its whole path */
    mc_store *store;
    /* Its `files` are all that the repair may reach, whether or not they exist yet, at their
     * original locations and as they were when they were copied. Journals and locks are not. */
    mc_store *originals;
    uint64_t stamp; /* of those and their WALs */
} mc_store_copy;

/* Unless the store is `ours`, others may be writing, and each database is copied as one state. */
mc_store_copy *mc_store_copy_new(const mc_store *store, const mc_repair *repair, bool ours,
                                 GError **error);
void mc_store_copy_free(mc_store_copy *copy);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_store_copy, mc_store_copy_free)

/* Where the copy has what lies at `location`. */
char *mc_store_copy_locate(const mc_store_copy *copy, const char *location);

/* Whether nobody has written to the originals since they were copied. */
bool mc_store_copy_is_current(const mc_store_copy *copy);
