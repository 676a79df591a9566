/* What has to be guarded to stop a store's writers. Importers describe it; recover/freeze/freeze.h
 * puts the guards in place, proves them and takes them away. */
#pragma once
#include "store/store.h"

/* How the name starts of a link that marks a frozen file, where no attribute can. */
#define MC_FROZEN_PREFIX ".memcase-frozen"

typedef enum {
    MC_WRITE_INSERT = 1 << 0,
    MC_WRITE_UPDATE = 1 << 1,
    MC_WRITE_DELETE = 1 << 2,
    MC_WRITE_ANY = MC_WRITE_INSERT | MC_WRITE_UPDATE | MC_WRITE_DELETE,
} mc_writes;

/* How a trigger refuses. Which one a client survives depends on the client. */
typedef enum { MC_RAISE_ABORT, MC_RAISE_ROLLBACK, MC_RAISE_IGNORE } mc_raise;

typedef struct {
    const mc_file *file;
    char *table;
    mc_writes writes;
    mc_raise raise;
} mc_table_guard;

typedef struct {
    GPtrArray *tables;  /* of mc_table_guard */
    GPtrArray *paths;   /* absolute files and folders, to be made immutable or else read-only */
    GPtrArray *caveats; /* text: what the freeze cannot stop */
    const char *danger; /* why it needs --force, or NULL */
} mc_guards;

mc_guards *mc_guards_new(void);
void mc_guards_free(mc_guards *guards);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_guards, mc_guards_free)

/* What the store's importer says must be guarded. */
mc_guards *mc_guards_of(const mc_store *store, GError **error);

/* A table that the database `file` lacks is passed over. */
void mc_guard_table(mc_guards *guards, const mc_file *file, const char *table, mc_writes writes,
                    mc_raise raise);
/* Just that file or folder, not what is in it. */
void mc_guard_path(mc_guards *guards, const char *location);
void mc_guard_caveat(mc_guards *guards, const char *caveat);

/* A ready mc_importer.guard for plain files: every file of the store and, where the store is a
 * folder, the folders that hold them. */
bool mc_guard_files(const mc_store *store, mc_guards *guards, GError **error);
