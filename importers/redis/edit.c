/* Each key is changed in one transaction, which fails if a client writes to it meanwhile. */
#include "modules.h"
#ifdef MC_HAVE_hiredis
#include "base/fault.h"
#include "format/json.h"
#include "format/msgpack.h"
#include "importers/redis/server.h"

/* The edits of one key. */
typedef struct {
    const mc_value *first; /* the saved form of one of them */
    GPtrArray *edits;
    mc_arena *arena;
    /* As the key is to be: */
    mc_rdb_kind kind;
    mc_time expires;
    GArray *items;
} change;

static void free_change(void *data)
{
    change *c = data;
    g_ptr_array_unref(c->edits);
    g_array_unref(c->items);
    g_free(c);
}

static const mc_value *saved(const mc_record *record, mc_arena *arena)
{
    const mc_value *value = mc_msgpack_parse(record->native, arena, NULL);
    return mc_value_at(value, MC_REDIS_ITEMS + 1) ? value : NULL;
}

static bool keep_key(const mc_rdb_key *key, void *data, GError **error)
{
    change *c = data;
    if ((key->count && key->kind != c->kind) || key->damage)
        return mc_fail(error, MC_ERROR_CONFLICT, "it is of another type now");
    c->expires = key->expires;
    for (size_t i = 0; i < key->count; i++) {
        mc_rdb_item item = {mc_arena_copy(c->arena, key->items[i].field),
                            mc_arena_copy(c->arena, key->items[i].value), .expires = MC_TIME_NONE};
        g_array_append_val(c->items, item);
    }
    return true;
}

/* Takes a record's items out, and says where the first was. */
static bool take_out(change *c, const mc_value *record, guint *index, GError **error)
{
    for (const mc_value *field = mc_value_at(record, MC_REDIS_ITEMS); field && field->next;
         field = field->next->next) {
        const mc_rdb_item *items = (const mc_rdb_item *)c->items->data;
        for (*index = 0; *index < c->items->len; ++*index) {
            if (mc_str_equal(items[*index].field, field->text) &&
                mc_str_equal(items[*index].value, field->next->text))
                break;
        }
        if (*index == c->items->len)
            return mc_fail(error, MC_ERROR_CONFLICT, "it has just been changed");
        g_array_remove_index(c->items, *index);
    }
    return true;
}

static bool edit_items(change *c, const mc_edit *edit, GError **error)
{
    guint index = 0;
    if (edit->before && !take_out(c, saved(edit->before, c->arena), &index, error))
        return false;
    if (!edit->after)
        return true;
    if ((c->kind == MC_RDB_STRING || c->kind == MC_RDB_HASH || c->kind == MC_RDB_MODULE) &&
        c->items->len)
        return mc_fail(error, MC_ERROR_CONFLICT, "it has been written since");
    const mc_value *field = mc_value_at(saved(edit->after, c->arena), MC_REDIS_ITEMS);
    if (!edit->before) {
        guint place = (guint)MIN((uint64_t)edit->after->position, c->items->len);
        bool from_tail = mc_redis_newest_first(mc_json_open(field->next, c->arena));
        index = from_tail ? c->items->len - place : place;
    }
    for (; field && field->next; field = field->next->next) {
        mc_rdb_item item = {field->text, field->next->text, .expires = MC_TIME_NONE};
        g_array_insert_vals(c->items, index++, &item, 1);
    }
    return true;
}

static bool plan_key(change *c, GError **error)
{
    bool is_new = !c->items->len;
    /* Removals go first, so that what comes back finds its old place. */
    for (guint turn = 0; turn < 2 * c->edits->len; turn++) {
        const mc_edit *edit = c->edits->pdata[turn % c->edits->len];
        if (!edit->before == (turn < c->edits->len))
            continue;
        if (!edit_items(c, edit, error))
            return false;
        if (is_new && edit->after && edit->after->flags & MC_RECORD_HIDES)
            c->expires = edit->after->expires;
    }
    return c->expires == MC_TIME_NONE || !is_new || c->expires > g_get_real_time() ||
           mc_fail(error, MC_ERROR_CONFLICT, "it has expired since, and the server would drop it");
}

static void append_item(redisContext *node, mc_str name, mc_rdb_kind kind, const mc_rdb_item *item)
{
    if (kind == MC_RDB_HASH)
        redisAppendCommand(node, "HSET %b %b %b", MC_REDIS_ARG(name), MC_REDIS_ARG(item->field),
                           MC_REDIS_ARG(item->value));
    else if (kind == MC_RDB_MODULE)
        redisAppendCommand(node, "JSON.SET %b . %b", MC_REDIS_ARG(name), MC_REDIS_ARG(item->value));
    else if (kind == MC_RDB_SORTED_SET)
        redisAppendCommand(node, "ZADD %b %b %b", MC_REDIS_ARG(name), MC_REDIS_ARG(item->value),
                           MC_REDIS_ARG(item->field));
    else
        redisAppendCommand(node, "%s %b %b",
                           kind == MC_RDB_LIST  ? "RPUSH"
                           : kind == MC_RDB_SET ? "SADD"
                                                : "SET",
                           MC_REDIS_ARG(name), MC_REDIS_ARG(item->value));
}

/* A hash is written anew, which would drop the TTLs of its fields. A server before Redis 7.4 has
 * none, and does not know the command. */
static bool load_field_expiries(redisContext *node, mc_str name, change *c, GError **error)
{
    guint count = c->kind == MC_RDB_HASH ? c->items->len : 0;
    mc_rdb_item *items = (mc_rdb_item *)c->items->data;
    for (guint i = 0; i < count; i++)
        redisAppendCommand(node, "HPEXPIRETIME %b FIELDS 1 %b", MC_REDIS_ARG(name),
                           MC_REDIS_ARG(items[i].field));
    for (guint i = 0; i < count; i++) {
        g_autoptr(GError) refusal = NULL;
        g_autoptr(redisReply) reply = mc_redis_reply(node, &refusal);
        if (!reply && !g_str_has_prefix(refusal->message, "ERR")) {
            g_propagate_error(error, g_steal_pointer(&refusal));
            return false;
        }
        long long at = reply && reply->elements ? reply->element[0]->integer : -1;
        if (at >= 0 && at <= INT64_MAX / 1000)
            items[i].expires = at * 1000;
    }
    return true;
}

/* Returns how many commands that took. */
static guint append_field_expiries(redisContext *node, mc_str name, const GArray *items)
{
    guint count = 0;
    for (guint i = 0; i < items->len; i++) {
        const mc_rdb_item *item = &g_array_index(items, mc_rdb_item, i);
        if (item->expires == MC_TIME_NONE)
            continue;
        redisAppendCommand(node, "HPEXPIREAT %b %lld FIELDS 1 %b", MC_REDIS_ARG(name),
                           (long long)(item->expires / 1000), MC_REDIS_ARG(item->field));
        count++;
    }
    return count;
}

static bool write_key(redisContext *node, mc_str name, const change *c, GError **error)
{
    bool expires = c->expires != MC_TIME_NONE;
    if (!mc_fault_point("write a key", error) || !mc_redis_do(node, error, "MULTI"))
        return false;
    redisAppendCommand(node, "DEL %b", MC_REDIS_ARG(name));
    for (guint i = 0; i < c->items->len; i++)
        append_item(node, name, c->kind, &g_array_index(c->items, mc_rdb_item, i));
    if (expires)
        redisAppendCommand(node, "PEXPIREAT %b %lld", MC_REDIS_ARG(name),
                           (long long)(c->expires / 1000));
    guint queued = 1 + c->items->len + expires + append_field_expiries(node, name, c->items);
    g_autoptr(GError) refusal = NULL;
    for (guint i = 0; i < queued; i++)
        freeReplyObject(mc_redis_reply(node, refusal ? NULL : &refusal));
    if (refusal) {
        mc_redis_do(node, NULL, "DISCARD");
        g_propagate_error(error, g_steal_pointer(&refusal));
        return false;
    }
    g_autoptr(redisReply) done = mc_redis_call(node, error, "EXEC");
    return done &&
           (done->type != REDIS_REPLY_NIL ||
            mc_fail(error, MC_ERROR_CONFLICT, "a client wrote to it meanwhile; freeze first"));
}

/* Watches the key on the node that has it. */
static redisContext *watch(const mc_redis *redis, int64_t database, mc_str name, GError **error)
{
    for (guint i = 0;; i++) {
        redisContext *node = redis->nodes->pdata[i];
        g_autoptr(GError) refusal = NULL;
        if (mc_redis_do(node, &refusal, "SELECT %lld", (long long)database) &&
            mc_redis_do(node, &refusal, "WATCH %b", MC_REDIS_ARG(name)))
            return node;
        if (i + 1 == redis->nodes->len || !g_str_has_prefix(refusal->message, "MOVED")) {
            g_propagate_error(error, g_steal_pointer(&refusal));
            return NULL;
        }
    }
}

static bool change_key(const mc_redis *redis, change *c, GError **error)
{
    mc_str name = mc_value_at(c->first, MC_REDIS_NAME)->text;
    g_autoptr(GArray) names = g_array_append_vals(g_array_new(FALSE, FALSE, sizeof name), &name, 1);
    redisContext *node =
        watch(redis, mc_value_at(c->first, MC_REDIS_DATABASE)->integer, name, error);
    return (node && mc_redis_load(redis, node, names, keep_key, c, error) && plan_key(c, error) &&
            load_field_expiries(node, name, c, error) && write_key(node, name, c, error)) ||
           mc_fail_in(error, "key %.*s", MC_STR_ARG(name));
}

static bool is_json(const mc_value *record, mc_arena *arena)
{
    return record->count == MC_REDIS_ITEMS + 2 && mc_json_parse(record->last->text, arena, NULL);
}

static bool group_by_key(const mc_edit *edits, size_t count, GPtrArray *changes, mc_arena *arena,
                         GError **error)
{
    g_autoptr(GHashTable) by_key = mc_str_table_new(NULL);
    for (const mc_edit *edit = edits; edit < edits + count; edit++) {
        const mc_value *first = saved(mc_edit_subject(edit), arena);
        if (!first || (edit->after && !saved(edit->after, arena)))
            return mc_fail(error, MC_ERROR_CORRUPT, "a saved record is damaged");
        mc_str name = mc_value_at(first, MC_REDIS_NAME)->text;
        mc_rdb_kind kind = (mc_rdb_kind)mc_value_at(first, MC_REDIS_KIND)->integer;
        if (kind == MC_RDB_ARRAY)
            return mc_fail(error, MC_ERROR_UNSUPPORTED,
                           "key %.*s is an array, which is not changed in a server",
                           MC_STR_ARG(name));
        /* The key is deleted in the same transaction, which a server does not take back. */
        if (kind == MC_RDB_MODULE && edit->after && !is_json(saved(edit->after, arena), arena))
            return mc_fail(
                error, MC_ERROR_UNSUPPORTED,
                "key %.*s was saved in a module's own form, and cannot be put back in a server",
                MC_STR_ARG(name));
        if (kind == MC_RDB_STREAM)
            return mc_fail(error, MC_ERROR_UNSUPPORTED,
                           "key %.*s is a stream, to which an entry could not be put back; take a "
                           "snapshot, remove the entry %.*s with XDEL, and try again",
                           MC_STR_ARG(name), MC_STR_ARG(mc_value_at(first, MC_REDIS_ENTRY)->text));
        mc_str key = mc_arena_join(arena, mc_edit_subject(edit)->container, ' ', name);
        change *c = g_hash_table_lookup(by_key, &key);
        if (!c) {
            c = g_new(change, 1);
            *c = (change){first, g_ptr_array_new(), arena,
                          kind,  MC_TIME_NONE,      g_array_new(FALSE, FALSE, sizeof(mc_rdb_item))};
            g_ptr_array_add(changes, c);
            g_hash_table_insert(by_key, mc_str_key(key), c);
        }
        if (kind != c->kind)
            return mc_fail(error, MC_ERROR_CONFLICT, "key %.*s is of another type now",
                           MC_STR_ARG(name));
        g_ptr_array_add(c->edits, (void *)edit);
    }
    return true;
}

bool mc_redis_can_apply(const mc_store *store G_GNUC_UNUSED, const mc_edit *edits, size_t count,
                        GError **error)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    g_autoptr(GPtrArray) changes = g_ptr_array_new_with_free_func(free_change);
    return group_by_key(edits, count, changes, arena, error);
}

bool mc_redis_apply(mc_store *store, const mc_edit *edits, size_t count, GError **error)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    g_autoptr(GPtrArray) changes = g_ptr_array_new_with_free_func(free_change);
    g_autoptr(mc_redis) redis =
        group_by_key(edits, count, changes, arena, error) ? mc_redis_open(store, error) : NULL;
    bool ok = redis;
    for (guint i = 0; ok && i < redis->nodes->len; i++)
        ok = mc_redis_pass_freeze(redis->nodes->pdata[i], error);
    for (guint i = 0; ok && i < changes->len; i++)
        ok = change_key(redis, changes->pdata[i], error);
    for (guint i = 0; redis && i < redis->nodes->len; i++)
        mc_redis_end_pass(redis->nodes->pdata[i]);
    return ok;
}
#endif
