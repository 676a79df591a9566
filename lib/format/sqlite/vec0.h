/* The storage of a vec0 table, as sqlite-vec 0.1 lays it out, read and changed without it.
 *
 * A row has a slot in a chunk. Each column of fixed width is one blob for each chunk, here called a
 * lane. Longer texts and auxiliary columns lie in tables of their own, by the row's rowid.
 * Functions give SQLite's result codes, and SQLITE_CORRUPT where these parts disagree. */
#pragma once
#include "format/sqlite/sqlite.h"

typedef enum {
    MC_VEC0_KEY,
    MC_VEC0_PARTITION,
    MC_VEC0_AUXILIARY,
    MC_VEC0_VECTOR,
    MC_VEC0_BOOL, /* this and those below are metadata */
    MC_VEC0_INTEGER,
    MC_VEC0_REAL,
    MC_VEC0_TEXT,
} mc_vec0_kind;

enum { MC_VEC0_OPEN_BLOBS = 64 };

typedef struct {
    char *table; /* NULL for a column that has no lane */
    const char *column;
    size_t bits; /* of a slot */
    /* Those that were read last, by their chunks' numbers, since partitions take turns. */
    struct mc_vec0_blob {
        sqlite3_blob *blob;
        int64_t chunk;
    } open[MC_VEC0_OPEN_BLOBS];
} mc_vec0_lane;

typedef struct {
    char *name;
    const char *type; /* to declare it with */
    mc_vec0_kind kind;
    int number; /* among those of its kind, as in the names of the tables */
    mc_vec0_lane lane;
} mc_vec0_column;

/* The key, and the most that sqlite-vec takes of each other kind. */
enum { MC_VEC0_MOST_COLUMNS = 1 + 4 + 3 * 16 };

typedef struct {
    mc_sqlite *sqlite;
    char *name;
    bool key_is_text;
    int chunk_size, count;
    mc_vec0_column columns[MC_VEC0_MOST_COLUMNS]; /* the key comes first */
    mc_vec0_lane validity, rowids;
} mc_vec0;

typedef struct {
    int64_t rowid, chunk, offset;
} mc_vec0_slot;

/* From the arguments of its declaration. NULL if one is not understood, as an index of a later
 * release is not, or if a table is missing. */
mc_vec0 *mc_vec0_new(mc_sqlite *sqlite, const char *name, const char *const *arguments, int count);
void mc_vec0_free(mc_vec0 *table);

/* Whether the slot is in use, and by that row. */
int mc_vec0_check(mc_vec0 *table, const mc_vec0_slot *slot);
/* Sets the result of `call`. A text whose row is missing gives the first bytes, which the slot has.
 */
int mc_vec0_get(mc_vec0 *table, const mc_vec0_slot *slot, mc_vec0_column *column,
                sqlite3_context *call);
/* Closes the blobs that those two keep open. */
void mc_vec0_rest(mc_vec0 *table);

/* Takes the first free slot of the row's partition. `values` has one for each column. With a text
 * key, `rowid` is the one to have, or null. */
int mc_vec0_insert(mc_vec0 *table, sqlite3_value *rowid, sqlite3_value **values);
/* Leaves zeros in the slot. */
int mc_vec0_remove(mc_vec0 *table, int64_t rowid);
/* Clears all that belongs to no row: free slots, which older releases left as they were, texts,
 * and empty chunks. */
int mc_vec0_scrub(mc_vec0 *table);

/* Has the connection show each such table as one of rows, which can be read and changed. */
void mc_vec0_add_module(mc_sqlite *sqlite);
/* The one behind a table of that module; NULL for any other table. */
mc_vec0 *mc_vec0_of(mc_sqlite *sqlite, const char *name);
