/* The inside of an open archive, for the files of this folder. */
#pragma once
#include "archive/archive.h"
#include "archive/git/repo.h"
#include "archive/ledger/ledger.h"

#define MC_REF_LEDGER "refs/heads/ledger"
#define MC_REF_SNAPSHOTS "refs/heads/main"
#define MC_REF_BACKUPS "refs/heads/backups"
#define MC_REF_SNAPSHOT_FORMAT "refs/tags/snapshot-%u"

struct mc_archive {
    char *path;
    char *id;       /* random, and the same in every clone */
    bool clone;     /* `path` is the repository itself */
    int lock;       /* -1 for a reader */
    int brief_lock; /* see mc_archive_lock_briefly() */
    mc_repo *repo;
    GKeyFile *config;
    mc_key *key;
    mc_arena *arena;    /* lives as long as the archive */
    GPtrArray *entries; /* mc_entry */
    bool changing;      /* an mc_change is open */
    /* What mc_ledger_check() found; neither is set until it has run. */
    bool trusted;
    char *distrust;
    /* What other files load on demand, by name. */
    GData *parts;   /* kept until the archive closes */
    GData *derived; /* dropped at each change */
};

/* The path of a member of the archive's folder. */
char *mc_archive_file(const mc_archive *archive, const char *name);

/* Reads the entries that `entries` does not hold yet. */
bool mc_ledger_load(mc_archive *archive, GError **error);

/* Checks an entry's sheets against its root, showing each tombstone to `visit` unless that is
 * NULL. Fails with MC_ERROR_VERIFY. */
bool mc_entry_check(mc_archive *archive, const mc_entry *entry, mc_line_visitor visit, void *data,
                    GError **error);

/* The same in two steps, between which the digest of each mc_sealed_sheet is filled in. */
GArray *mc_entry_sheets(mc_archive *archive, const mc_entry *entry, GError **error);
bool mc_entry_check_root(const mc_entry *entry, GArray *sheets, GError **error);

/* Fails with MC_ERROR_VERIFY unless the entry at `index` bears that place's number, this archive's
 * id and the hash of the entry before. */
bool mc_ledger_check_link(const mc_archive *archive, guint index, GError **error);

bool mc_entry_is_erasure(const mc_entry *entry);
/* Adds the digests that an erasure lists to the set `erased`. */
bool mc_entry_add_erased(mc_archive *archive, const mc_entry *erasure, GHashTable *erased,
                         GError **error);
/* Fails with MC_ERROR_VERIFY unless the tombstone's digest is in that set. */
bool mc_tombstone_check(const mc_line *line, GHashTable *erased, GError **error);

/* An erasure goes between these two. If it is cut short, the next writer does the second. */
bool mc_archive_begin_purge(mc_archive *archive, GError **error);
bool mc_archive_finish_purge(mc_archive *archive, GError **error);
/* Whether erased bytes may still lie in the folder. */
bool mc_archive_purge_is_due(const mc_archive *archive);

/* The key whose valid signature the entry bears. */
bool mc_entry_signer(const mc_archive *archive, const mc_entry *entry, mc_public_key *signer,
                     GError **error);
