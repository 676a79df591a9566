/* Removed values stay in the server's own files until it writes them anew. */
#include "modules.h"
#ifdef MC_HAVE_hiredis
#include "base/progress.h"
#include "importers/redis/server.h"

#include <errno.h>
#include <sys/stat.h>

static bool await_children(redisContext *node, GError **error)
{
    for (;; g_usleep(G_USEC_PER_SEC / 20)) {
        g_autoptr(redisReply) info = mc_redis_call(node, error, "INFO persistence");
        if (!info || !mc_progress_add(0, error))
            return false;
        if (mc_redis_info(info, "rdb_bgsave_in_progress") <= 0 &&
            mc_redis_info(info, "aof_rewrite_in_progress") <= 0 &&
            mc_redis_info(info, "aof_rewrite_scheduled") <= 0)
            return true;
    }
}

static bool rewrite(redisContext *node, const char *command, const char *failure, GError **error)
{
    if (!await_children(node, error) || !mc_redis_do(node, error, "%s", command) ||
        !await_children(node, error))
        return false;
    g_autoptr(redisReply) info = mc_redis_call(node, error, "INFO persistence");
    return info && (!mc_str_find(mc_redis_str(info), mc_str_of(failure)) ||
                    mc_fail(error, MC_ERROR_IO, "%s failed; see the server's log", command));
}

/* NULL if the server will not tell. */
static char *setting(redisContext *node, const char *name)
{
    g_autoptr(redisReply) reply = mc_redis_call(node, NULL, "CONFIG GET %s", name);
    return reply && reply->elements == 2 ? mc_str_dup(mc_redis_str(reply->element[1])) : NULL;
}

/* CONFIG RESETSTAT clears the count, and the time of the last save begins as that of the start. */
static bool has_saved(const redisReply *info)
{
    int64_t started = mc_redis_info(info, "server_time_usec") / G_USEC_PER_SEC -
                      mc_redis_info(info, "uptime_in_seconds");
    return mc_redis_info(info, "rdb_saves") > 0 ||
           mc_redis_info(info, "rdb_last_bgsave_time_sec") >= 0 ||
           (started > 0 && mc_redis_info(info, "rdb_last_save_time") > started + 2);
}

/* The server's folder is one of this machine if the process with its id works there. */
static bool see_snapshot(redisContext *node, const redisReply *info, bool *exists)
{
    g_autofree char *folder = setting(node, "dir"), *name = setting(node, "dbfilename");
    g_autofree char *link =
        g_strdup_printf("/proc/%" G_GINT64_FORMAT "/cwd", mc_redis_info(info, "process_id"));
    g_autofree char *working = g_file_read_link(link, NULL);
    if (!working || !name || g_strcmp0(working, folder) != 0)
        return false;
    g_autofree char *path = g_build_filename(link, name, NULL);
    struct stat found;
    *exists = lstat(path, &found) == 0;
    return *exists || errno == ENOENT;
}

/* Only a server that surely has no snapshot is spared from writing one. */
static bool may_have_snapshot(redisContext *node, const redisReply *info)
{
    g_autofree char *rule = setting(node, "save");
    if ((rule && *rule) || has_saved(info))
        return true;
    bool exists;
    if (see_snapshot(node, info, &exists))
        return exists;
    /* One that starts from its log passes over a snapshot, and Redis 6 does not count. */
    return mc_redis_info(info, "aof_enabled") != 0 ||
           mc_redis_info(info, "rdb_last_load_keys_loaded") != 0 ||
           mc_redis_info(info, "rdb_last_load_keys_expired") != 0;
}

static bool rewrite_files(redisContext *node, GError **error)
{
    g_autoptr(redisReply) info = mc_redis_call(node, error, "INFO");
    if (!info || (mc_redis_info(info, "aof_enabled") == 1 &&
                  !rewrite(node, "BGREWRITEAOF", "aof_last_bgrewrite_status:err", error)))
        return false;
    if (!may_have_snapshot(node, info) ||
        rewrite(node, "BGSAVE", "rdb_last_bgsave_status:err", error))
        return true;
    g_prefix_error(error, "the server's snapshot may still hold what was removed: ");
    return false;
}

bool mc_redis_reindex(mc_store *store, GError **error)
{
    g_autoptr(mc_redis) redis = mc_redis_open(store, error);
    bool ok = redis;
    for (guint i = 0; ok && i < redis->nodes->len; i++)
        ok = rewrite_files(redis->nodes->pdata[i], error);
    return ok;
}
#endif
