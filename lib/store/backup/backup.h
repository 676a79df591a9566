/* Backups among the files at some paths. memcase-add(1) gives the signs by which they are known. */
#pragma once
#include "store/backup/chain/chain.h"
#include "store/store.h"

typedef enum {
    MC_BACKUP_PACKED, /* a tar, zip or compressed file, or a stream */
    MC_BACKUP_FOLDER,
    MC_BACKUP_DUMP,
    MC_BACKUP_STORE, /* a copy of one store */
    MC_BACKUP_NOTE,  /* no backup, but a checksum, script or note that lies among them */
    MC_BACKUP_VAULT, /* a place of many, not yet listed; see store/backup/vault/vault.h */
} mc_backup_form;

/* How to get a backup that is no local file or folder. */
typedef struct {
    /* Makes `location`, which is in a private folder, a file or a folder with its content. */
    bool (*fetch)(const void *data, const char *location, GError **error);
    void *data;
    GDestroyNotify free;
} mc_backup_source;

/* One whole backup, which gets one date and one verdict. store/backup/unpack.h reads it. */
typedef struct {
    char *path, *location; /* as for mc_store */
    /* All the local paths that make it up: its own, unless its folder holds other backups as well,
     * or it needs others. */
    char **parts;
    mc_backup_form form;
    char *sign;       /* why it is taken for a backup */
    bool guessed;     /* by names and likeness, so it could be a live store after all */
    bool partial;     /* it was named by itself, but is a part of a larger backup */
    char *dated_name; /* its name, after those of the folders that may give its date */
    GPtrArray *found; /* of mc_store: those that the scan met there, unread and still packed */
    mc_time made;     /* the time that its repository gives, or MC_TIME_NONE */
    char *identity;   /* its repository's own id, which no other content ever has; or NULL */
    mc_backup_source source; /* its `fetch` is NULL for one that lies at `path` */
    char *trouble;           /* why it cannot be read at all, or NULL */
    /* Of an incremental tar, once mc_estate_list_backups() has looked; or NULL. */
    mc_increment *link;
} mc_backup;

/* One of a single part, to be completed by hand. */
mc_backup *mc_backup_new(const char *path, mc_backup_form form, const char *sign);
/* The same, with no local part. */
mc_backup *mc_backup_new_remote(const char *address, mc_backup_form form, const char *sign);
/* One that consists of `store`. */
mc_backup *mc_backup_of_store(mc_store *store, const char *sign);
/* Gives an incremental tar its link, and the tars that it builds on as further parts. */
void mc_backup_find_chain(mc_backup *backup, mc_chains *chains);
/* An array that owns them. */
GPtrArray *mc_backups_new(void);

typedef enum {
    MC_DATED_BY_NAME,
    MC_DATED_BY_DAY, /* the start of the day in its name, though it may hold that day's writes */
    MC_DATED_BY_FILES,
    MC_DATED_BY_ITSELF,
    MC_DATED_BY_REPOSITORY,
} mc_dated_by;

/* When it was made. `newest` is the latest time of a file in it, or MC_TIME_NONE. Its repository is
 * believed first, and then a date in its name, since copying resets times. `by` may be NULL. */
mc_time mc_backup_time(const mc_backup *backup, mc_time newest, mc_dated_by *by);
/* The same for what lies at `path` in it, where a folder's name may give a date. */
mc_time mc_backup_part_time(const mc_backup *backup, const char *path, mc_time newest,
                            mc_dated_by *by);
/* The latest time at which a file of `stores` was modified, or MC_TIME_NONE. */
mc_time mc_stores_modified(const GPtrArray *stores);

/* A path that the user has registered. */
typedef struct {
    const char *path, *location;
    bool has_role;
    mc_role role;
    bool all_live; /* no sign below it counts */
} mc_root;

/* Whether the store, or one of its files, is at or below `location`. */
bool mc_store_lies_in(const mc_store *store, const char *location);

/* What a file or folder was once taken for. Its likeness to a live store fades as that changes. */
typedef struct {
    char *location, *text;
    bool certain; /* a backup; otherwise it only may be one */
} mc_sign;

mc_sign *mc_sign_new(const char *location, const char *text, bool certain);
/* An array that owns them. */
GPtrArray *mc_signs_new(void);

/* What is known besides the files. Every member may be left out. */
typedef struct {
    const GPtrArray
        *roots; /* of mc_root. A role that was given overrides the signs down to there. */
    const GPtrArray *signs; /* of mc_sign */
    /* The set of the locations of stores that have been registered. Such a store is never dropped
     * for a sign: it becomes undecided. */
    GHashTable *registered;
    const GPtrArray *live; /* of mc_store: live ones elsewhere, of which these may be copies */
    const char *home;      /* where the archive lies */
    bool presume;          /* nothing will be edited, so whatever may be a backup is one */
} mc_backup_context;
