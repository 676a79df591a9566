/* A Redis or Valkey server, or every primary of a cluster, through hiredis. */
#pragma once
#include "importers/redis/records.h"

#include <hiredis.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(redisReply, freeReplyObject)

typedef struct {
    GPtrArray *nodes; /* of redisContext */
    int database;     /* -1 for all */
    char *pattern;    /* of the keys that are meant */
    bool has_expiretime, uses_tls;
} mc_redis;

mc_redis *mc_redis_open(const mc_store *store, GError **error);
void mc_redis_close(mc_redis *redis);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_redis, mc_redis_close)

/* `format` is hiredis's: each word is one argument, whatever its "%s" or "%b" holds. A refusal is
 * MC_ERROR_FAILED with the server's own words, and a lost connection MC_ERROR_IO. */
redisReply *mc_redis_call(redisContext *node, GError **error, const char *format, ...);
bool mc_redis_do(redisContext *node, GError **error, const char *format, ...);
/* The reply to the next of the commands that have been appended. */
redisReply *mc_redis_reply(redisContext *node, GError **error);
#define MC_REDIS_ARG(s) (s).ptr, (s).len

mc_str mc_redis_str(const redisReply *reply);
/* A number in the reply to INFO, or -1. */
int64_t mc_redis_info(const redisReply *info, const char *name);

/* Reads keys of the selected database, in two round trips for them all. */
typedef bool (*mc_redis_key_fn)(const mc_rdb_key *key, void *data, GError **error);
bool mc_redis_load(const mc_redis *redis, redisContext *node, const GArray *names,
                   mc_redis_key_fn take, void *data, GError **error);

bool mc_redis_read(mc_reader *reader, GError **error);
bool mc_redis_can_apply(const mc_store *store, const mc_edit *edits, size_t count, GError **error);
bool mc_redis_apply(mc_store *store, const mc_edit *edits, size_t count, GError **error);
bool mc_redis_reindex(mc_store *store, GError **error);

extern const mc_server_freezer mc_redis_freezer;
/* Where the freeze bars our own user too, makes this connection one that may write. */
bool mc_redis_pass_freeze(redisContext *node, GError **error);
/* Takes away what that made, and the connection with it. */
void mc_redis_end_pass(redisContext *node);
