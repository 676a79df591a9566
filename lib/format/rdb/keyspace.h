/* What a server holds while it replays a log. Private to format/rdb. */
#pragma once
#include "format/rdb/scan.h"

/* One element of a value, or one command. It is a single allocation. */
typedef struct {
    mc_time expires; /* of a hash's field */
    double score;
    mc_rdb_id id;  /* of a stream's entry; `ms` is the index in an array */
    size_t key_at; /* of a command: which part names its key */
    bool is_shown; /* of a command: its arguments are values that no element stands for */
    size_t count;
    mc_str parts[]; /* a value or a member; a field and its value; an entry's pairs; arguments */
} mc_rdb_element;

mc_rdb_element *mc_rdb_element_new(const mc_str *parts, size_t count);

typedef struct {
    /* All but its items. It owns `name` and `saved`. */
    mc_rdb_key key;
    bool is_unread;      /* it is still only in the snapshot, at `key.start` */
    GString *text;       /* of a string; or else */
    GSequence *elements; /* in the order of their kind */
    GHashTable *index;   /* of a hash, set or sorted set: a GSequenceIter by field or member */
    /* Commands that are kept as they came, and follow the rest when the key is written. */
    GPtrArray *commands;
    /* One of them has done what we do not work out, so all later ones are kept too. */
    bool is_frozen;
    /* It came of this command, and holds all that the command may have put there; or NULL. */
    const char *estimate;
} mc_rdb_held;

typedef struct {
    GTree *databases;  /* a GTree of mc_rdb_held by name, for each uint64_t */
    uint64_t database; /* the selected one */
    mc_rdb_scan *base; /* lent; or NULL */
    GQueue gone;       /* of mc_rdb_held: what has been overwritten or deleted */
    /* Of mc_rdb_element: commands that concern no key, each with its database as `id.ms`. */
    GPtrArray *keyless;
    mc_time written; /* what a relative expiry counts from */
    uint64_t copied; /* bytes, from key to key */
    GError *error;   /* the first reason why this is not all that a server would hold */
} mc_rdb_keyspace;

mc_rdb_keyspace *mc_rdb_keyspace_new(mc_time written);
void mc_rdb_keyspace_free(mc_rdb_keyspace *space);
void mc_rdb_held_free(mc_rdb_held *held);

GTree *mc_rdb_database(mc_rdb_keyspace *space, uint64_t database);
/* Every key, by database and name; lent. */
GPtrArray *mc_rdb_all_held(const mc_rdb_keyspace *space);
/* Notes a key of the snapshot, which is read again if a command comes to it. */
void mc_rdb_note_unread(mc_rdb_keyspace *space, const mc_rdb_key *key);
/* Whether no command has come to that key. */
bool mc_rdb_is_unread(mc_rdb_keyspace *space, const mc_rdb_key *key);

/* These are of the selected database. */
mc_rdb_held *mc_rdb_find(mc_rdb_keyspace *space, mc_str name);
/* An empty key, in the place of any other of that name. */
mc_rdb_held *mc_rdb_create(mc_rdb_keyspace *space, mc_str name, mc_rdb_kind kind);
void mc_rdb_delete(mc_rdb_keyspace *space, mc_str name);
void mc_rdb_flush(mc_rdb_keyspace *space);
/* Takes a key out for the caller, and puts one in under `name`. */
mc_rdb_held *mc_rdb_detach(mc_rdb_keyspace *space, mc_str name);
void mc_rdb_attach(mc_rdb_keyspace *space, mc_str name, mc_rdb_held *held);
void mc_rdb_swap_databases(mc_rdb_keyspace *space, uint64_t one, uint64_t other);

/* One that is in no database. */
mc_rdb_held *mc_rdb_held_new(mc_rdb_kind kind);
/* Gives the empty `held` the value of `key`. */
void mc_rdb_fill(mc_rdb_keyspace *space, mc_rdb_held *held, const mc_rdb_key *key);
mc_rdb_held *mc_rdb_held_copy(mc_rdb_keyspace *space, const mc_rdb_held *held);
/* Counts towards the limit on what commands may make of nothing. False past that. */
bool mc_rdb_may_copy(mc_rdb_keyspace *space, uint64_t bytes);

size_t mc_rdb_length(const mc_rdb_held *held);
/* By field or member, and by id or index; NULL if there is none. */
GSequenceIter *mc_rdb_named(const mc_rdb_held *held, mc_str name);
GSequenceIter *mc_rdb_numbered(const mc_rdb_held *held, mc_rdb_id id);
/* The first element from that id or index on. */
GSequenceIter *mc_rdb_from(const mc_rdb_held *held, mc_rdb_id id);
/* Takes `element`, which replaces any of the same field, member, id or index. */
void mc_rdb_put(mc_rdb_keyspace *space, mc_rdb_held *held, mc_rdb_element *element);
/* `at` may be NULL. The first gives the element to the caller, and the second to `gone`. */
mc_rdb_element *mc_rdb_take(mc_rdb_held *held, GSequenceIter *at);
void mc_rdb_bury(mc_rdb_keyspace *space, mc_rdb_held *held, GSequenceIter *at);
/* Notes that a string has had this value. */
void mc_rdb_bury_text(mc_rdb_keyspace *space, const mc_rdb_held *held);
void mc_rdb_keep_command(mc_rdb_held *held, const mc_str *words, size_t count, size_t key_at,
                         bool is_shown);

/* Fills `items`, and gives the key with them. The arguments of its shown commands are a module's
 * items; those of another kind's are left to mc_rdb_show_commands(). */
mc_rdb_key mc_rdb_show(const mc_rdb_held *held, GArray *items, mc_arena *arena);
/* Adds an item for each argument of the shown ones among `commands`, which may be NULL. */
void mc_rdb_show_commands(const GPtrArray *commands, GArray *items);

/* Does what the command did. */
void mc_rdb_replay(mc_rdb_keyspace *space, const mc_str *words, size_t count);
