/* Redis and Valkey snapshots (dump.rdb) and append-only files, one key at a time. A log is replayed
 * in memory, where no script runs. Expired keys are read like any other, although a server would
 * drop them on loading. */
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
    MC_RDB_ARRAY,
} mc_rdb_kind;

/* Of a stream's entry. */
typedef struct {
    uint64_t ms, sequence;
} mc_rdb_id;

/* The `name` of each key whose items are `deleted`. */
#define MC_RDB_GONE "(overwritten)"
/* That of the loose keys whose items are the names of consumers and their groups, and what a
 * snapshot has compressed besides values: the names of keys, and the code of functions. */
#define MC_RDB_NAMES "(names)"

typedef struct {
    mc_str field, value;
    mc_str entry;    /* the id of a stream's entry, shared by its items; an array's index */
    bool deleted;    /* it is overwritten or deleted, and still in a log or a stream's node */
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
    mc_str former;      /* the name that it had, if its items are `deleted` */
    /* Its items are arguments of commands, such as the code of a function, and cannot be removed.
     */
    bool is_loose;
    /* Offsets in a snapshot: of the key's expiry and other attributes, of its type, of its end. */
    uint64_t start, body, end;

    /* What is needed to write it again. `saved` is a module's value or a stream's consumer groups,
     * as a snapshot of `version` has them for `type`; or unknown. */
    mc_str saved;
    unsigned version, type;
    bool is_one_string;           /* a module has saved nothing else */
    mc_rdb_id last, last_deleted; /* of a stream */
    uint64_t added;               /* how many entries that has ever had */
    uint64_t cursor;              /* the index at which an array inserts next */
} mc_rdb_key;

typedef enum {
    MC_RDB_NONE,
    MC_RDB_SNAPSHOT,
    MC_RDB_LOG,      /* commands, perhaps after a snapshot */
    MC_RDB_MANIFEST, /* it lists the files beside it that make up a log */
} mc_rdb_form;

mc_rdb_form mc_rdb_form_of(mc_str head);

static inline bool mc_rdb_sniff(mc_str head)
{
    return mc_rdb_form_of(head) != MC_RDB_NONE;
}

/* The names of the files that a server would load, in order. */
GPtrArray *mc_rdb_manifest_parts(int fd, GError **error);

/* `file` is borrowed, and stands at its start. */
mc_rdb *mc_rdb_open(FILE *file, GError **error);
void mc_rdb_free(mc_rdb *rdb);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_rdb, mc_rdb_free)

/* The next key, valid until the next call. NULL without an error at the end, once all has been
 * found whole. What a key has lost comes as keys of their own, before it. */
const mc_rdb_key *mc_rdb_next(mc_rdb *rdb, GError **error);

/* Clears the entries of `keep`, one for each item, for those that should go. One more entry, at
 * the end, stands for the key itself. An item gets another value where that is set in `values`,
 * unless it is in a set or a sorted set. */
typedef bool (*mc_rdb_filter)(const mc_rdb_key *key, bool *keep, mc_str *values, void *data,
                              GError **error);

/* Copies a snapshot or log less some items, and less all that are `deleted`. A key of a snapshot
 * that loses none keeps its bytes, unless a command has changed it. One that loses all goes, unless
 * it is a stream. A module's value cannot lose only some, and changes only if it is one string. The
 * files of a manifest are replaced in their folder, one by one. */
bool mc_rdb_rewrite(FILE *in, mc_draft *out, mc_rdb_filter filter, void *data, GError **error);
