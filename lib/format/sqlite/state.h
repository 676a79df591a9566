/* What stands behind an mc_sqlite. Private to format/sqlite*.c. */
#pragma once
#include "format/sqlite/sqlite.h"
#include "os/scratch.h"

#include <sys/stat.h>

struct mc_sqlite_state {
    int fd; /* of evidence: holds a shared lock for as long as we read */
    bool lock_free;
    struct stat file, wal; /* when a lock-free read began; `wal` is zero without one */
    char *shortfall;       /* how the file is cut short, or NULL */
    mc_scratch *scratch;   /* holds the copy in which a hot journal was rolled back */
    GPtrArray *tables;
    GHashTable *table_names; /* the same, by their names in lower case */
    GHashTable *statements;  /* by their SQL */
    GSList *vec0;            /* of mc_vec0: the tables that are connected */
};

mc_sqlite *mc_sqlite_new(const char *path);
/* `name` is a path, or a URI if `flags` say so. */
bool mc_sqlite_attach(mc_sqlite *sqlite, const char *name, int flags, GError **error);
/* Those that this SQLite is too old to have. */
void mc_sqlite_add_functions(sqlite3 *db);
