#include "modules.h"
#ifdef MC_HAVE_hiredis
#include "importers/redis/server.h"
#include "store/server.h"

#include <errno.h>
#include <signal.h>

#ifdef MC_HAVE_hiredis_ssl
#include <hiredis_ssl.h>
#include <openssl/ssl.h>
#endif

enum { USUAL_PORT = 6379 };

static bool fail_with(const redisContext *node, GError **error)
{
    if (node->err == REDIS_ERR_IO && errno == EAGAIN)
        return mc_fail(error, MC_ERROR_IO, "the server has not answered for %d seconds",
                       mc_server_timeout());
    return mc_fail(error, MC_ERROR_IO, "no connection to the server: %s", node->errstr);
}

/* hiredis writes with write(), which on a closed connection would end the process. */
static bool flush(redisContext *node)
{
    struct sigaction ignore = {.sa_handler = SIG_IGN}, former;
    sigaction(SIGPIPE, &ignore, &former);
    int done = 0, status = REDIS_OK;
    while (status == REDIS_OK && !done)
        status = redisBufferWrite(node, &done);
    sigaction(SIGPIPE, &former, NULL);
    return status == REDIS_OK;
}

static bool receive(redisContext *node, void **reply, GError **error)
{
    if (node->err || (*node->obuf && !flush(node)))
        return fail_with(node, error);
    while (redisGetReplyFromReader(node, reply) == REDIS_OK && !*reply) {
        if (!mc_server_await(node->fd, false, error)) {
            /* A late reply must not be taken for that to the next command. */
            node->err = REDIS_ERR_OTHER;
            g_strlcpy(node->errstr, "it was given up", sizeof node->errstr);
            return false;
        }
        if (redisBufferRead(node) != REDIS_OK)
            break;
    }
    return *reply || fail_with(node, error);
}

redisReply *mc_redis_reply(redisContext *node, GError **error)
{
    g_autoptr(redisReply) reply = NULL;
    if (!receive(node, (void **)&reply, error))
        return NULL;
    if (reply->type != REDIS_REPLY_ERROR)
        return g_steal_pointer(&reply);
    mc_fail(error, MC_ERROR_FAILED, "%s", reply->str);
    return NULL;
}

redisReply *mc_redis_call(redisContext *node, GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    redisvAppendCommand(node, format, arguments);
    va_end(arguments);
    return mc_redis_reply(node, error);
}

bool mc_redis_do(redisContext *node, GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    redisvAppendCommand(node, format, arguments);
    va_end(arguments);
    g_autoptr(redisReply) reply = mc_redis_reply(node, error);
    return reply;
}

mc_str mc_redis_str(const redisReply *reply)
{
    return reply && reply->str ? (mc_str){reply->str, reply->len} : MC_STR("");
}

int64_t mc_redis_info(const redisReply *info, const char *name)
{
    g_autofree char *label = g_strconcat("\n", name, ":", NULL);
    const char *found = mc_str_find(mc_redis_str(info), mc_str_of(label));
    return found ? g_ascii_strtoll(found + strlen(label), NULL, 10) : -1;
}

static void free_node(void *node)
{
    redisFree(node);
}

#ifdef MC_HAVE_hiredis_ssl
/* hiredis's own set-up does not hold the certificate against the host's name. */
static bool start_tls(redisContext *node, const char *host, GError **error)
{
    SSL_CTX *context = SSL_CTX_new(TLS_client_method());
    SSL *tls = context && SSL_CTX_set_default_verify_paths(context) ? SSL_new(context) : NULL;
    SSL_CTX_free(context);
    if (!tls)
        return mc_fail(error, MC_ERROR_FAILED, "cannot set up TLS");
    SSL_set_verify(tls, SSL_VERIFY_PEER, NULL);
    if (SSL_set1_host(tls, host) &&
        (g_hostname_is_ip_address(host) || SSL_set_tlsext_host_name(tls, host)) &&
        redisInitiateSSL(node, tls) == REDIS_OK)
        return true;
    SSL_free(tls);
    return mc_fail(error, MC_ERROR_IO, "no TLS connection to the server: %s", node->errstr);
}
#else
static bool start_tls(redisContext *node G_GNUC_UNUSED, const char *host G_GNUC_UNUSED,
                      GError **error)
{
    return mc_fail(error, MC_ERROR_UNSUPPORTED,
                   "this memcase was built without hiredis_ssl, so it cannot speak TLS to Redis, "
                   "and will not fall back to plain text; use a local tunnel, or a dump.rdb");
}
#endif

/* Without a `port`, `address` is the path of a socket. */
static redisContext *add_node(mc_redis *redis, const char *address, int port, const char *user,
                              GError **error)
{
    struct timeval timeout = {.tv_sec = mc_server_timeout()};
    redisContext *node = port ? redisConnectWithTimeout(address, port, timeout)
                              : redisConnectUnixWithTimeout(address, timeout);
    g_ptr_array_add(redis->nodes, node);
    if (node->err || redisSetTimeout(node, timeout) != REDIS_OK) {
        fail_with(node, error);
        return NULL;
    }
    if (redis->uses_tls && !start_tls(node, address, error))
        return NULL;
    const char *password = g_getenv("REDISCLI_AUTH");
    g_autoptr(GError) refusal = NULL;
    if (user && *user)
        mc_redis_do(node, &refusal, "AUTH %s %s", user, password ? password : "");
    else if (password && *password)
        mc_redis_do(node, &refusal, "AUTH %s", password);
    if (!refusal && mc_redis_do(node, &refusal, "PING"))
        return node;
    /* A server repeats the arguments of a command that it does not know. */
    if (refusal->code == MC_ERROR_FAILED && !g_str_has_prefix(refusal->message, "LOADING"))
        mc_fail(error, MC_ERROR_FAILED,
                "the server does not let us in (%.*s); give the user in the "
                "URL and the password in REDISCLI_AUTH",
                (int)strcspn(refusal->message, " "), refusal->message);
    else
        g_propagate_error(error, g_steal_pointer(&refusal));
    return NULL;
}

/* A line of CLUSTER NODES has an id, "host:port@bus", flags, five more words, and the slots. */
static bool add_primaries(mc_redis *redis, const char *listing, const char *user, GError **error)
{
    enum { ADDRESS = 1, FLAGS, FIRST_SLOTS = 8 };
    g_auto(GStrv) lines = g_strsplit(listing, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) words = g_strsplit(*line, " ", -1);
        if (g_strv_length(words) <= FLAGS)
            continue;
        bool serves = strstr(words[FLAGS], "master") && g_strv_length(words) > FIRST_SLOTS;
        words[ADDRESS][strcspn(words[ADDRESS], "@,")] = '\0';
        char *port = strrchr(words[ADDRESS], ':');
        if (strstr(words[FLAGS], "myself") && !serves)
            g_ptr_array_remove_index(redis->nodes, 0);
        if (strstr(words[FLAGS], "myself") || !serves || !port)
            continue;
        *port++ = '\0';
        int number = (int)g_ascii_strtoll(port, NULL, 10);
        if (!add_node(redis, words[ADDRESS], number > 0 ? number : USUAL_PORT, user, error))
            return mc_fail_in(error, "primary %s:%s", words[ADDRESS], port);
    }
    return redis->nodes->len || mc_fail(error, MC_ERROR_FAILED, "the cluster has no primaries");
}

static bool connect_all(mc_redis *redis, GUri *uri, GError **error)
{
    const char *scheme = g_uri_get_scheme(uri), *path = g_uri_get_path(uri);
    const char *host = g_uri_get_host(uri), *user = g_uri_get_userinfo(uri);
    bool local = g_str_has_suffix(scheme, "+unix");
    gint64 database = -1;
    redis->uses_tls = g_str_has_suffix(scheme, "ss") || strcmp(scheme, "valkeys") == 0;
#ifndef MC_HAVE_hiredis_ssl
    if (redis->uses_tls)
        return start_tls(NULL, host, error);
#endif
    if (g_uri_get_query(uri) ||
        (!local && strlen(path) > 1 &&
         !g_ascii_string_to_signed(path + 1, 10, 0, G_MAXINT, &database, NULL)))
        return mc_fail(error, MC_ERROR_USAGE,
                       "write it as redis://[USER@]HOST[:PORT][/DATABASE][#KEYS]");
    redis->database = (int)database;
    redis->pattern = g_strdup(g_uri_get_fragment(uri) ? g_uri_get_fragment(uri) : "*");
    int port = local ? 0 : g_uri_get_port(uri) > 0 ? g_uri_get_port(uri) : USUAL_PORT;
    redisContext *node = add_node(redis,
                                  local           ? path
                                  : host && *host ? host
                                                  : "localhost",
                                  port, user, error);
    g_autoptr(redisReply) info = node ? mc_redis_call(node, error, "INFO") : NULL;
    if (!info)
        return false;
    redis->has_expiretime = mc_redis_info(info, "redis_version") >= 7;
    if (mc_redis_info(info, "cluster_enabled") != 1)
        return true;
    g_autoptr(redisReply) nodes = mc_redis_call(node, error, "CLUSTER NODES");
    return nodes && add_primaries(redis, mc_redis_str(nodes).ptr, user, error);
}

mc_redis *mc_redis_open(const mc_store *store, GError **error)
{
    g_autoptr(mc_redis) redis = g_new(mc_redis, 1);
    *redis = (mc_redis){.nodes = g_ptr_array_new_with_free_func(free_node)};
    g_autoptr(GUri) uri = g_uri_parse(store->location, G_URI_FLAGS_PARSE_RELAXED, NULL);
    if (!uri)
        mc_fail(error, MC_ERROR_USAGE, "it is not a valid URL");
    return uri && connect_all(redis, uri, error) ? g_steal_pointer(&redis) : NULL;
}

void mc_redis_close(mc_redis *redis)
{
    if (!redis)
        return;
    g_ptr_array_unref(redis->nodes);
    g_free(redis->pattern);
    g_free(redis);
}
#endif
