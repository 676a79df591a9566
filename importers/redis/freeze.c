/* A freeze takes the write commands from every user. What each could do before is kept in the
 * server, as the rules of a second user that is switched off and has no password. */
#include "modules.h"
#ifdef MC_HAVE_hiredis
#include "base/fault.h"
#include "importers/redis/server.h"

#include <openssl/rand.h>

#define KEEPER "memcase-freeze:"
#define REPAIRER "memcase-repair"

static const redisReply *member(const redisReply *pairs, const char *name)
{
    for (size_t i = 0; i + 1 < pairs->elements; i += 2) {
        if (mc_str_is(mc_redis_str(pairs->element[i]), name))
            return pairs->element[i + 1];
    }
    return NULL;
}

/* Gives `to` just the commands that `from` has. */
static bool copy_commands(redisContext *node, const char *from, const char *to, GError **error)
{
    g_autoptr(redisReply) user = mc_redis_call(node, error, "ACL GETUSER %s", from);
    if (!user)
        return false;
    const redisReply *selectors = member(user, "selectors"), *commands = member(user, "commands");
    if (!commands || (selectors && selectors->elements))
        return mc_fail(error, MC_ERROR_UNSUPPORTED,
                       "the user %s has selectors, which memcase cannot take away and give back",
                       from);
    g_auto(GStrv) rules = g_strsplit(mc_redis_str(commands).ptr, " ", -1);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, "ACL", "SETUSER", to, NULL);
    g_strv_builder_addv(builder, (const char **)rules);
    g_auto(GStrv) words = g_strv_builder_end(builder);
    redisAppendCommandArgv(node, (int)g_strv_length(words), (const char **)words, NULL);
    g_autoptr(redisReply) done = mc_redis_reply(node, error);
    return done;
}

static bool has_word(const redisReply *words, const char *word)
{
    for (size_t i = 0; i < words->elements; i++) {
        if (mc_str_is(mc_redis_str(words->element[i]), word))
            return true;
    }
    return false;
}

/* A module's commands, such as VADD, may write and yet lie outside the category. */
static bool deny_writes(redisContext *node, const char *user, GError **error)
{
    enum { NAME, FLAGS = 2, CATEGORIES = 6 };
    g_autoptr(redisReply) commands = mc_redis_call(node, error, "COMMAND");
    for (size_t i = 0; commands && i < commands->elements; i++) {
        const redisReply *command = commands->element[i];
        if (command->elements > CATEGORIES && has_word(command->element[FLAGS], "write") &&
            !has_word(command->element[CATEGORIES], "@write") &&
            !mc_redis_do(node, error, "ACL SETUSER %s -%s", user,
                         mc_redis_str(command->element[NAME]).ptr))
            return false;
    }
    return commands && mc_redis_do(node, error, "ACL SETUSER %s -@write", user);
}

static bool freeze_user(redisContext *node, const redisReply *users, const char *name,
                        GError **error)
{
    g_autofree char *keeper = g_strconcat(KEEPER, name, NULL);
    return g_str_has_prefix(name, KEEPER) ||
           ((has_word(users, keeper) || copy_commands(node, name, keeper, error)) &&
            mc_fault_point("freeze a user", error) && deny_writes(node, name, error));
}

static bool thaw_user(redisContext *node, const redisReply *users, const char *name, GError **error)
{
    bool keeps = g_str_has_prefix(name, KEEPER);
    const char *kept = keeps ? name + strlen(KEEPER) : NULL;
    if (keeps && has_word(users, kept) && !copy_commands(node, name, kept, error))
        return false;
    return (!keeps && strcmp(name, REPAIRER) != 0) ||
           (mc_fault_point("thaw a user", error) &&
            mc_redis_do(node, error, "ACL DELUSER %s", name));
}

typedef bool (*user_fn)(redisContext *node, const redisReply *users, const char *name,
                        GError **error);

static bool each_user(const mc_redis *redis, user_fn act, GError **error)
{
    for (guint i = 0; i < redis->nodes->len; i++) {
        redisContext *node = redis->nodes->pdata[i];
        g_autoptr(redisReply) users = mc_redis_call(node, error, "ACL USERS");
        if (!users)
            return false;
        for (size_t u = 0; u < users->elements; u++) {
            if (!act(node, users, mc_redis_str(users->element[u]).ptr, error))
                return false;
        }
    }
    return true;
}

static char *random_name(void)
{
    uint8_t bytes[24];
    if (RAND_bytes(bytes, sizeof bytes) != 1)
        g_error("there is no source of random numbers");
    return mc_hex(bytes, sizeof bytes, g_malloc(2 * sizeof bytes + 1));
}

static bool freeze(const mc_store *store, GError **error)
{
    g_autoptr(mc_redis) redis = mc_redis_open(store, error);
    if (!redis || !each_user(redis, freeze_user, error))
        return false;
    g_autofree char *absent = random_name();
    for (guint i = 0; i < redis->nodes->len; i++) {
        g_autoptr(GError) refusal = NULL;
        mc_redis_do(redis->nodes->pdata[i], &refusal, "DEL %s", absent);
        if (!refusal || !g_str_has_prefix(refusal->message, "NOPERM"))
            return mc_fail(error, MC_ERROR_FAILED, "a test write was not refused by the freeze");
    }
    return true;
}

static bool thaw(const mc_store *store, GError **error)
{
    g_autoptr(mc_redis) redis = mc_redis_open(store, error);
    return redis && each_user(redis, thaw_user, error);
}

static bool node_is_frozen(redisContext *node)
{
    g_autoptr(redisReply) users = mc_redis_call(node, NULL, "ACL USERS");
    for (size_t i = 0; users && i < users->elements; i++) {
        if (mc_str_has_prefix(mc_redis_str(users->element[i]), MC_STR(KEEPER)))
            return true;
    }
    return false;
}

static bool is_frozen(const mc_store *store, int64_t *blocked G_GNUC_UNUSED)
{
    g_autoptr(mc_redis) redis = mc_redis_open(store, NULL);
    bool frozen = false;
    for (guint i = 0; redis && i < redis->nodes->len; i++)
        frozen |= node_is_frozen(redis->nodes->pdata[i]);
    return frozen;
}

/* Nobody else ever has the password, so a user that a crash leaves behind is of no use to anyone.
 */
bool mc_redis_pass_freeze(redisContext *node, GError **error)
{
    if (!node_is_frozen(node))
        return true;
    g_autofree char *password = random_name();
    return mc_redis_do(node, error, "ACL SETUSER " REPAIRER " reset on >%s ~* +@all", password) &&
           mc_redis_do(node, error, "AUTH " REPAIRER " %s", password);
}

void mc_redis_end_pass(redisContext *node)
{
    g_autoptr(redisReply) user = mc_redis_call(node, NULL, "ACL WHOAMI");
    if (mc_str_is(mc_redis_str(user), REPAIRER))
        mc_redis_do(node, NULL, "ACL DELUSER " REPAIRER);
}

const mc_server_freezer mc_redis_freezer = {
    .method = "acl",
    .caveat = "it covers the whole server and ends when that restarts; keys go on expiring, and a "
              "user with the ACL command can lift it",
    .freeze = freeze,
    .thaw = thaw,
    .is_frozen = is_frozen,
};
#endif
