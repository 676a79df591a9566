#include "modules.h"
#ifdef MC_HAVE_hiredis
#include "importers/redis/server.h"

static const struct {
    const char *type, *command;
    mc_rdb_kind kind;
} kinds[] = {
    {"string", "GET %b", MC_RDB_STRING},
    {"list", "LRANGE %b 0 -1", MC_RDB_LIST},
    {"set", "SMEMBERS %b", MC_RDB_SET},
    {"zset", "ZRANGE %b 0 -1 WITHSCORES", MC_RDB_SORTED_SET},
    {"hash", "HGETALL %b", MC_RDB_HASH},
    {"stream", "XRANGE %b - +", MC_RDB_STREAM},
    {"ReJSON-RL", "JSON.GET %b", MC_RDB_MODULE},
};

static void add_item(GArray *items, mc_str field, const redisReply *value, mc_str entry)
{
    mc_rdb_item item = {field, mc_redis_str(value), entry, false, MC_TIME_NONE};
    g_array_append_val(items, item);
}

static void add_pairs(GArray *items, const redisReply *pairs, mc_str entry)
{
    for (size_t i = 0; i + 1 < pairs->elements; i += 2)
        add_item(items, mc_redis_str(pairs->element[i]), pairs->element[i + 1], entry);
}

static void add_items(GArray *items, mc_rdb_kind kind, const redisReply *reply)
{
    if (reply->type == REDIS_REPLY_STRING)
        add_item(items, MC_STR_NONE, reply, MC_STR_NONE);
    if (kind == MC_RDB_HASH || kind == MC_RDB_SORTED_SET)
        add_pairs(items, reply, MC_STR_NONE);
    for (size_t i = 0; i < reply->elements; i++) {
        const redisReply *element = reply->element[i];
        if (kind == MC_RDB_STREAM && element->elements == 2)
            add_pairs(items, element->element[1], mc_redis_str(element->element[0]));
        else if (kind == MC_RDB_LIST || kind == MC_RDB_SET)
            add_item(items, MC_STR_NONE, element, MC_STR_NONE);
    }
    mc_redis_sort_items(items, kind);
}

static mc_time expiry_in(const mc_redis *redis, const redisReply *reply)
{
    if (reply->integer < 0 || reply->integer > INT64_MAX / 2000)
        return MC_TIME_NONE;
    mc_time time = reply->integer * 1000;
    return redis->has_expiretime ? time : (g_get_real_time() + time) / MC_SECOND * MC_SECOND;
}

/* Appends the command that reads the key, if there is one. */
static bool ask_for_value(const mc_redis *redis, redisContext *node, mc_rdb_key *key, bool *asked,
                          GError **error)
{
    g_autoptr(redisReply) type = mc_redis_reply(node, error);
    g_autoptr(redisReply) expiry = type ? mc_redis_reply(node, error) : NULL;
    if (!expiry)
        return false;
    key->kind = MC_RDB_MODULE;
    key->expires = expiry_in(redis, expiry);
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        if (mc_str_is(mc_redis_str(type), kinds[i].type)) {
            key->kind = kinds[i].kind;
            *asked = true;
            redisAppendCommand(node, kinds[i].command, MC_REDIS_ARG(key->name));
        }
    }
    if (!*asked && !mc_str_is(mc_redis_str(type), "none"))
        key->damage = "it is of a module's type, which is read only from a dump.rdb";
    return true;
}

bool mc_redis_load(const mc_redis *redis, redisContext *node, const GArray *names,
                   mc_redis_key_fn take, void *data, GError **error)
{
    g_autofree mc_rdb_key *keys = g_new0(mc_rdb_key, names->len);
    g_autofree bool *asked = g_new0(bool, names->len);
    for (guint i = 0; i < names->len; i++) {
        keys[i].name = g_array_index(names, mc_str, i);
        redisAppendCommand(node, "TYPE %b", MC_REDIS_ARG(keys[i].name));
        redisAppendCommand(node, redis->has_expiretime ? "PEXPIRETIME %b" : "PTTL %b",
                           MC_REDIS_ARG(keys[i].name));
    }
    for (guint i = 0; i < names->len; i++) {
        if (!ask_for_value(redis, node, &keys[i], &asked[i], error))
            return false;
    }
    for (guint i = 0; i < names->len; i++) {
        g_autoptr(GArray) items = g_array_new(FALSE, FALSE, sizeof(mc_rdb_item));
        g_autoptr(redisReply) value = asked[i] ? mc_redis_reply(node, error) : NULL;
        if (asked[i] && !value)
            return false;
        if (value)
            add_items(items, keys[i].kind, value);
        keys[i].items = (const mc_rdb_item *)items->data;
        keys[i].count = items->len;
        if (!take(&keys[i], data, error))
            return false;
    }
    return true;
}

typedef struct {
    mc_reader *reader;
    const mc_redis *redis;
    uint64_t database;
} reading;

static bool emit_key(const mc_rdb_key *loaded, void *data, GError **error)
{
    const reading *r = data;
    mc_rdb_key key = *loaded;
    key.database = r->database;
    if (key.damage)
        mc_reader_problem(r->reader, "key %.*s: %s", MC_STR_ARG(key.name), key.damage);
    return mc_redis_emit_key(r->reader, &(mc_file){.name = "", .path = r->reader->store->path},
                             &key, error);
}

static int compare_names(const void *a, const void *b)
{
    return mc_str_compare(*(const mc_str *)a, *(const mc_str *)b);
}

static bool scan(const mc_redis *redis, redisContext *node, GArray *names, mc_arena *arena,
                 GError **error)
{
    mc_str cursor = MC_STR("0");
    do {
        g_autoptr(redisReply) page = mc_redis_call(node, error, "SCAN %b MATCH %s COUNT 2000",
                                                   MC_REDIS_ARG(cursor), redis->pattern);
        if (!page || page->elements != 2)
            return page &&
                   mc_fail(error, MC_ERROR_FAILED, "the server's answer to SCAN is not one");
        cursor = mc_arena_copy(arena, mc_redis_str(page->element[0]));
        for (size_t i = 0; i < page->element[1]->elements; i++) {
            mc_str name = mc_arena_copy(arena, mc_redis_str(page->element[1]->element[i]));
            g_array_append_val(names, name);
        }
    } while (!mc_str_is(cursor, "0"));
    return true;
}

/* SCAN gives keys in no order, and some twice. */
static bool read_database(reading *r, redisContext *node, GError **error)
{
    enum { BATCH = 256 };
    g_autoptr(mc_arena) arena = mc_arena_new();
    g_autoptr(GArray) names = g_array_new(FALSE, FALSE, sizeof(mc_str));
    g_autoptr(GArray) batch = g_array_new(FALSE, FALSE, sizeof(mc_str));
    if (!mc_redis_do(node, error, "SELECT %llu", (unsigned long long)r->database) ||
        !scan(r->redis, node, names, arena, error))
        return false;
    g_array_sort(names, compare_names);
    for (guint i = 0; i < names->len; i++) {
        const mc_str *name = &g_array_index(names, mc_str, i);
        if (!i || !mc_str_equal(name[-1], *name))
            g_array_append_vals(batch, name, 1);
        if (batch->len < BATCH && i + 1 < names->len)
            continue;
        if (!mc_redis_load(r->redis, node, batch, emit_key, r, error))
            return false;
        g_array_set_size(batch, 0);
    }
    return true;
}

bool mc_redis_read(mc_reader *reader, GError **error)
{
    g_autoptr(mc_redis) redis = mc_redis_open(reader->store, error);
    for (guint i = 0; redis && i < redis->nodes->len; i++) {
        g_autoptr(redisReply) info = mc_redis_call(redis->nodes->pdata[i], error, "INFO keyspace");
        if (!info)
            return false;
        if (!mc_str_find(mc_redis_str(info), MC_STR("# Keyspace")))
            return mc_fail(error, MC_ERROR_UNSUPPORTED,
                           "it lists no databases; if it is a sentinel or a proxy, name the "
                           "server behind it");
        if (redis->database >= 0 &&
            !mc_redis_do(redis->nodes->pdata[i], error, "SELECT %d", redis->database))
            return false;
        for (mc_str rest = mc_redis_str(info), line; mc_str_next(&rest, '\n', &line);) {
            if (!mc_str_has_prefix(line, MC_STR("db")))
                continue;
            reading r = {reader, redis, g_ascii_strtoull(line.ptr + strlen("db"), NULL, 10)};
            if ((redis->database < 0 || r.database == (uint64_t)redis->database) &&
                !read_database(&r, redis->nodes->pdata[i], error))
                return false;
        }
    }
    return redis;
}
#endif
