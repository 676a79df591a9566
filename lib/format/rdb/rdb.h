/* Redis and Valkey snapshots (dump.rdb), one key at a time. Expired keys are read like any other,
 * although a server would drop them on loading. */
#pragma once
#include "base/arena.h"
#include "base/time.h"
#include "os/file.h"

#include <stdio.h>

typedef struct mc_rdb mc_rdb;

typedef enum {
    MC_RDB_STRING,
    MC_RDB_LIST,
    MC_RDB_SET,
    MC_RDB_SORTED_SET, /* an item's field is the member, and its value the score */
    MC_RDB_HASH,
    MC_RDB_STREAM,
    MC_RDB_MODULE, /* the items are the strings that the module saved; RedisJSON saves one */
} mc_rdb_kind;

typedef struct {
    mc_str field, value;
    mc_str entry;    /* the id of a stream's entry, shared by its items */
    bool deleted;    /* a stream keeps a deleted entry until its neighbours go too */
    mc_time expires; /* of this field of a hash */
} mc_rdb_item;

typedef struct {
    uint64_t database;
    mc_str name;
    mc_rdb_kind kind;
    mc_time expires;
    const mc_rdb_item *items;
    size_t count;
    const char *damage; /* why some items are missing, if they are */
    /* Offsets in the file: of the key's expiry and other attributes, of its type, of its end. */
    uint64_t start, body, end;
} mc_rdb_key;

bool mc_rdb_sniff(mc_str head);

/* `file` is borrowed, and read from where it stands. */
mc_rdb *mc_rdb_open(FILE *file, GError **error);
void mc_rdb_free(mc_rdb *rdb);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_rdb, mc_rdb_free)

/* The next key, valid until the next call. NULL without an error at the end, once the checksum
 * has been found right. */
const mc_rdb_key *mc_rdb_next(mc_rdb *rdb, GError **error);

bool mc_rdb_is_valkey(const mc_rdb *rdb);
bool mc_rdb_has_checksum(const mc_rdb *rdb);
/* How many bytes have been read. */
uint64_t mc_rdb_offset(const mc_rdb *rdb);

/* Clears the entries of `keep`, one for each item, for those that should go. */
typedef bool (*mc_rdb_filter)(const mc_rdb_key *key, bool *keep, void *data, GError **error);

/* Copies a snapshot less some items, with a new checksum. A key that loses none keeps its bytes,
 * and one that loses all goes. Streams and module values cannot lose only some. */
bool mc_rdb_rewrite(FILE *in, mc_draft *out, mc_rdb_filter filter, void *data, GError **error);
