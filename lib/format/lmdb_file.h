/* LMDB files, read page by page. liblmdb trusts its file, and faults on one that is cut short or
 * forged; it also has no way to freed pages. This reads the 64-bit little-endian data format 1. */
#pragma once
#include "base/error.h"
#include "base/str.h"

#include <lmdb.h>

/* The data format of a file that starts with `head`; 0 if it is not LMDB. */
unsigned mc_lmdb_format(mc_str head);

typedef struct mc_lmdb mc_lmdb;

/* Changes nothing, unless a program has the environment open: then a reader's slot is taken in the
 * lock file, which is all that keeps a writer from reusing our pages. */
mc_lmdb *mc_lmdb_open(const char *path, GError **error);
void mc_lmdb_close(mc_lmdb *lmdb);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_lmdb, mc_lmdb_close)

bool mc_lmdb_took_slot(const mc_lmdb *lmdb);

/* Whether a data file is the data.mdb of a folder, rather than a file with a -lock beside it. */
bool mc_lmdb_in_folder(const char *path);
char *mc_lmdb_lock_path(const char *path);
/* The length that liblmdb gives a lock file, which it then writes through a mapping. */
enum { MC_LMDB_LOCK_SIZE = 8192 };

/* mdb_env_open() for a data file, under the name that leads to the lock file of its other users. */
int mc_lmdb_open_env(MDB_env *env, const char *path, unsigned flags);
/* Whether any program has its environment open. */
bool mc_lmdb_in_use(const char *path);

typedef struct {
    mc_str database; /* empty for the main one; unknown on a freed page */
    mc_str key, value;
    bool duplicates; /* its database allows several values for a key */
    uint64_t page;
    uint64_t offset; /* of the value in the file */
} mc_lmdb_entry;

typedef bool (*mc_lmdb_sink)(const mc_lmdb_entry *entry, void *data, GError **error);

/* Gives every live entry. Damage costs the pages concerned, and is told by mc_lmdb_finish(). */
bool mc_lmdb_each(mc_lmdb *lmdb, mc_lmdb_sink sink, void *data, GError **error);
/* After that: every entry on a page that is no longer in use, stale copies of live ones included.
 */
bool mc_lmdb_each_freed(mc_lmdb *lmdb, mc_lmdb_sink sink, void *data, GError **error);

/* Reads bytes of the file, such as an entry's value again. */
bool mc_lmdb_read(const mc_lmdb *lmdb, uint64_t offset, void *buffer, size_t len);

/* Fails with MC_ERROR_CORRUPT if damage was met, or MC_ERROR_CONFLICT if a writer came. */
bool mc_lmdb_finish(mc_lmdb *lmdb, GError **error);
