/* The archive: a private folder that holds snapshots, the ledger and all that the ledger vouches
 * for. memcase-archive(5) gives its format.
 *
 * An open archive shows the state at its opening, plus its own changes. Any number of readers may
 * work beside the one writer. Use a handle from one thread at a time. */
#pragma once
#include "archive/ledger/key.h"

#define MC_ARCHIVE_FORMAT 1
#define MC_ARCHIVE_DEFAULT ".memcase"

typedef struct mc_archive mc_archive;

typedef enum {
    MC_ARCHIVE_READ,
    MC_ARCHIVE_WRITE, /* holds the lock until it is freed, and needs the key */
} mc_archive_mode;

/* Whether `path` is an archive, or a clone of the repository in one. */
bool mc_archive_exists(const char *path);

/* Makes an archive in a new or empty folder and opens it for writing. It signs with the OpenSSH
 * key at `key_path`, or with a new one of its own if that is NULL. */
mc_archive *mc_archive_create(const char *path, const char *key_path, GError **error);

/* Fails with MC_ERROR_NOT_FOUND if there is none, MC_ERROR_LOCKED if another writer is at work,
 * and MC_ERROR_UNSUPPORTED if its format is newer than ours. A writer first finishes whatever an
 * interrupted one left undone. */
mc_archive *mc_archive_open(const char *path, mc_archive_mode mode, GError **error);

/* Makes a reader a writer until mc_archive_unlock(). Other writers wait for it instead of failing.
 * Fails as mc_archive_open() does, and with MC_ERROR_CONFLICT if the archive has moved on. */
bool mc_archive_lock_briefly(mc_archive *archive, GError **error);
void mc_archive_unlock(mc_archive *archive);
/* Whether the ledger on disk is no longer the one that this handle shows. */
bool mc_archive_has_moved_on(const mc_archive *archive);

void mc_archive_free(mc_archive *archive);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_archive, mc_archive_free)

/* The absolute path of the folder. */
const char *mc_archive_path(const mc_archive *archive);
/* The file `config`; empty in a clone. See memcase-config(5). */
GKeyFile *mc_archive_config(const mc_archive *archive);

/* Whether it takes in whatever stores memcase-discover(1) finds from the folder around it. */
bool mc_archive_discovers(const mc_archive *archive);
bool mc_archive_set_discovers(mc_archive *archive, GError **error);

/* The private key, read when first asked for: $MEMCASE_KEY, else the one that the config names,
 * else the archive's own. Fails unless it is the key that the ledger expects, and has
 * signed its last entry. */
const mc_key *mc_archive_key(mc_archive *archive, GError **error);

/* Records that the key at `key_path` signs from now on. The old key endorses the change if it is
 * at hand, which `endorsed` tells. Takes the lock itself. */
bool mc_archive_change_key(const char *path, const char *key_path, bool *endorsed, GError **error);
