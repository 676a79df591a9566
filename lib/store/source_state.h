/* The files of one scan. Private to lib/store. */
#pragma once
#include "format/sqlite/sqlite.h"
#include "store/source.h"

/* The files at the paths given, or those of one bundle. */
typedef struct {
    GPtrArray *sources;      /* in the order found; owns them */
    GHashTable *by_location; /* of mc_source */
    GPtrArray *opened;       /* those that hold a database or their whole head */
    GHashTable *registered;  /* may be NULL: see mc_recognition */
    GHashTable *settled;     /* see mc_estate_options; may be NULL */
    GPtrArray *skipped;      /* see mc_estate */
    bool sealed;             /* nothing beyond it is looked for */
} mc_source_pool;

struct mc_source {
    mc_file file;
    char *member; /* its path below the root that was scanned */
    mc_source_pool *pool;
    GBytes *head, *text;
    mc_sqlite *sqlite;
    bool sqlite_tried, claimed;
    bool is_no_database; /* it has a head, and that has no NUL */
};

mc_source_pool *mc_source_pool_new(bool sealed);
void mc_source_pool_free(mc_source_pool *pool);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_source_pool, mc_source_pool_free)

mc_source *mc_source_pool_add(mc_source_pool *pool, const char *path, const char *location,
                              const char *member, const struct stat *info);
/* Closes databases and shortens heads. */
void mc_source_pool_rest(mc_source_pool *pool);

/* Reads the head, for probes. */
bool mc_source_load(mc_source *source, GError **error);

/* Adds it to `store` with its side files, whether or not another store has them or comes to. */
void mc_source_share(const mc_source *source, mc_store *store);

/* Whether it is the -wal, -shm or -journal of a database beside it. */
bool mc_source_is_side_file(const mc_source *source);
