/* The commands of strings, of keys of any kind and of modules, and the way to all others. */
#include "base/limits.h"
#include "format/rdb/command.h"

static bool append(const mc_rdb_call *c)
{
    c->held->text = mc_str_append(c->held->text ?: g_string_new(NULL), c->words[2]);
    return true;
}

static bool set_range(const mc_rdb_call *c)
{
    uint64_t offset = (uint64_t)mc_rdb_integer(c, 2);
    if (offset > MC_MAX_RECORD_SIZE || !mc_rdb_may_copy(c->space, offset))
        return false;
    mc_rdb_bury_text(c->space, c->held);
    GString *text = c->held->text = c->held->text ?: g_string_new(NULL);
    while (text->len < offset)
        g_string_append_c(text, '\0');
    g_string_overwrite_len(text, offset, c->words[3].ptr, (gssize)c->words[3].len);
    return true;
}

/* `variant` is the sign. */
static bool add(const mc_rdb_call *c)
{
    GString *text = c->held->text = c->held->text ?: g_string_new(NULL);
    uint64_t step = c->count > 2 ? (uint64_t)mc_rdb_integer(c, 2) : 1;
    uint64_t sum = (uint64_t)g_ascii_strtoll(text->str, NULL, 10) + (uint64_t)c->variant * step;
    g_string_printf(text, "%" G_GINT64_FORMAT, (int64_t)sum);
    return true;
}

const mc_rdb_command mc_rdb_string_commands[] = {
    {"append", 3, append, 0},
    {"setrange", 4, set_range, 0},
    {"incr", 2, add, 1},
    {"incrby", 3, add, 1},
    {"decr", 2, add, -1},
    {"decrby", 3, add, -1},
    {0},
};

static mc_time expiry_of(const mc_rdb_call *c, mc_str name)
{
    const mc_rdb_held *held = mc_rdb_find(c->space, name);
    return held ? held->key.expires : MC_TIME_NONE;
}

static void set_string(const mc_rdb_call *c, mc_str name, mc_str value, mc_time expires, bool keeps)
{
    expires = keeps ? expiry_of(c, name) : expires;
    mc_rdb_held *held = mc_rdb_create(c->space, name, MC_RDB_STRING);
    held->text = mc_str_append(g_string_sized_new(value.len), value);
    held->key.expires = expires;
}

static bool set(const mc_rdb_call *c)
{
    mc_time expires = MC_TIME_NONE;
    bool keeps = mc_rdb_expiry_among(c, 3, c->count, &expires);
    set_string(c, c->words[1], c->words[2], expires, keeps);
    return true;
}

static bool set_expiring(const mc_rdb_call *c)
{
    set_string(c, c->words[1], c->words[3], mc_rdb_expiry(c, 2, c->variant), false);
    return true;
}

/* With `variant`, the pairs are counted first and options follow them. */
static bool set_several(const mc_rdb_call *c)
{
    size_t first = c->variant ? 2 : 1, pairs = (c->count - first) / 2;
    pairs = c->variant ? MIN(pairs, (uint64_t)mc_rdb_integer(c, 1)) : pairs;
    mc_time expires = MC_TIME_NONE;
    bool keeps = mc_rdb_expiry_among(c, first + 2 * pairs, c->count, &expires);
    for (size_t at = first; pairs--; at += 2)
        set_string(c, c->words[at], c->words[at + 1], expires, keeps);
    return true;
}

static bool delete_keys(const mc_rdb_call *c)
{
    for (size_t at = 1; at < c->count; at++)
        mc_rdb_delete(c->space, c->words[at]);
    return true;
}

static bool expire(const mc_rdb_call *c)
{
    mc_rdb_held *held = mc_rdb_find(c->space, c->words[1]);
    if (held)
        held->key.expires = c->count > 2 ? mc_rdb_expiry(c, 2, c->variant) : MC_TIME_NONE;
    return true;
}

static void attach_in(mc_rdb_keyspace *space, uint64_t database, mc_str name, mc_rdb_held *held)
{
    uint64_t selected = space->database;
    space->database = database;
    if (held)
        mc_rdb_attach(space, name, held);
    space->database = selected;
}

static bool rename_key(const mc_rdb_call *c)
{
    attach_in(c->space, c->space->database, c->words[2], mc_rdb_detach(c->space, c->words[1]));
    return true;
}

static bool move_key(const mc_rdb_call *c)
{
    attach_in(c->space, (uint64_t)mc_rdb_integer(c, 2), c->words[1],
              mc_rdb_detach(c->space, c->words[1]));
    return true;
}

static bool copy_key(const mc_rdb_call *c)
{
    const mc_rdb_held *held = mc_rdb_find(c->space, c->words[1]);
    uint64_t database = c->space->database;
    for (size_t at = 3; at < c->count; at++)
        database = mc_rdb_word_is(c, at, "db") ? (uint64_t)mc_rdb_integer(c, at + 1) : database;
    attach_in(c->space, database, c->words[2], held ? mc_rdb_held_copy(c->space, held) : NULL);
    return true;
}

static bool restore(const mc_rdb_call *c)
{
    const mc_rdb_key *key;
    g_autoptr(mc_rdb_scan) scan = mc_rdb_scan_payload(c->words[3], &key, NULL);
    if (!scan)
        return false;
    mc_rdb_held *held = mc_rdb_create(c->space, c->words[1], key->kind);
    mc_rdb_fill(c->space, held, key);
    int how = MC_RDB_FROM_NOW;
    for (size_t at = 4; at < c->count; at++)
        how = mc_rdb_word_is(c, at, "absttl") ? 0 : how;
    held->key.expires = mc_rdb_integer(c, 2) ? mc_rdb_expiry(c, 2, how) : MC_TIME_NONE;
    return true;
}

static bool select_database(const mc_rdb_call *c)
{
    c->space->database = (uint64_t)mc_rdb_integer(c, 1);
    return true;
}

static bool swap_databases(const mc_rdb_call *c)
{
    mc_rdb_swap_databases(c->space, (uint64_t)mc_rdb_integer(c, 1), (uint64_t)mc_rdb_integer(c, 2));
    return true;
}

/* With `variant`, every database. */
static bool flush(const mc_rdb_call *c)
{
    uint64_t selected = c->space->database;
    mc_rdb_flush(c->space);
    for (GTreeNode *node; c->variant && (node = g_tree_node_first(c->space->databases));) {
        c->space->database = *(const uint64_t *)g_tree_node_key(node);
        mc_rdb_flush(c->space);
        g_tree_remove(c->space->databases, &c->space->database);
    }
    c->space->database = selected;
    return true;
}

static bool ignore(const mc_rdb_call *c G_GNUC_UNUSED)
{
    return true;
}

static bool keep_keyless(const mc_rdb_call *c)
{
    mc_rdb_element *command = mc_rdb_element_new(c->words, c->count);
    command->id.ms = c->space->database;
    command->is_shown = true;
    g_ptr_array_add(c->space->keyless, command);
    return true;
}

/* `variant` is the kind of key that it makes. */
static bool freeze(const mc_rdb_call *c)
{
    mc_rdb_held *held = mc_rdb_find(c->space, c->words[1])
                            ?: mc_rdb_create(c->space, c->words[1], (mc_rdb_kind)c->variant);
    held->is_frozen = true;
    mc_rdb_keep_command(held, c->words, c->count, 1, true);
    return true;
}

static bool keep_group_command(const mc_rdb_call *c)
{
    mc_rdb_held *held =
        mc_rdb_find(c->space, c->words[2]) ?: mc_rdb_create(c->space, c->words[2], MC_RDB_STREAM);
    mc_rdb_keep_command(held, c->words, c->count, 2, false);
    return true;
}

static bool is_root(mc_str path)
{
    return mc_str_is(path, "$") || mc_str_is(path, ".");
}

/* A whole document is then the key's one item, as it is in a snapshot. */
static bool set_json(const mc_rdb_call *c)
{
    if (!is_root(c->words[2]))
        return freeze(c);
    mc_time expires = expiry_of(c, c->words[1]);
    mc_rdb_held *held = mc_rdb_create(c->space, c->words[1], MC_RDB_MODULE);
    held->key.expires = expires;
    mc_rdb_put(c->space, held, mc_rdb_element_new(c->words + 3, 1));
    mc_rdb_keep_command(held, c->words, 4, 1, false);
    return true;
}

static bool set_several_json(const mc_rdb_call *c)
{
    for (const mc_str *word = c->words + 1; word + 3 <= c->words + c->count; word += 3) {
        mc_str words[] = {MC_STR("JSON.SET"), word[0], word[1], word[2]};
        set_json(&(mc_rdb_call){c->space, words, G_N_ELEMENTS(words), NULL, MC_RDB_MODULE});
    }
    return true;
}

static bool delete_json(const mc_rdb_call *c)
{
    if (c->count > 2 && !is_root(c->words[2]))
        return freeze(c);
    mc_rdb_delete(c->space, c->words[1]);
    return true;
}

enum { UNION, INTERSECTION, DIFFERENCE };

static bool belongs(const mc_rdb_call *c, mc_str member)
{
    for (size_t at = 3; c->variant != UNION && at < c->count; at++) {
        const mc_rdb_held *other = mc_rdb_find(c->space, c->words[at]);
        if ((other && mc_rdb_named(other, member)) == (c->variant == DIFFERENCE))
            return false;
    }
    return true;
}

static bool combine_sets(const mc_rdb_call *c)
{
    mc_rdb_held *result = mc_rdb_held_new(MC_RDB_SET);
    for (size_t at = 2; at < (c->variant == UNION ? c->count : 3); at++) {
        const mc_rdb_held *source = mc_rdb_find(c->space, c->words[at]);
        if (!source || source->key.kind != MC_RDB_SET)
            continue;
        for (GSequenceIter *next = g_sequence_get_begin_iter(source->elements);
             !g_sequence_iter_is_end(next); next = g_sequence_iter_next(next)) {
            const mc_str *member = ((const mc_rdb_element *)g_sequence_get(next))->parts;
            if (!mc_rdb_may_copy(c->space, c->count + member->len))
                break;
            if (belongs(c, *member))
                mc_rdb_put(c->space, result, mc_rdb_element_new(member, 1));
        }
    }
    mc_rdb_attach(c->space, c->words[1], result);
    return true;
}

/* The result has nothing but values of the keys that the command names, so it is taken to have them
 * all. `variant` is the word that names it, or 0 where that follows STORE. */
static bool estimate(const mc_rdb_call *c)
{
    size_t to = (size_t)c->variant;
    for (size_t at = 2; !c->variant && at + 1 < c->count; at++) {
        if (mc_rdb_word_is(c, at, "get") && !mc_rdb_word_is(c, at + 1, "#"))
            return false;
        to = mc_rdb_word_is(c, at, "store") || mc_rdb_word_is(c, at, "storedist") ? at + 1 : to;
    }
    if (!to)
        return false;
    mc_rdb_held *result = mc_rdb_held_new(MC_RDB_LIST);
    result->is_frozen = true;
    g_autofree char *name = g_ascii_strup(c->words[0].ptr, (gssize)c->words[0].len);
    result->estimate = g_intern_string(name);
    for (size_t at = 1; at < c->count; at++) {
        const mc_rdb_held *source = at == to ? NULL : mc_rdb_find(c->space, c->words[at]);
        for (GSequenceIter *next =
                 source && source->elements ? g_sequence_get_begin_iter(source->elements) : NULL;
             next && !g_sequence_iter_is_end(next); next = g_sequence_iter_next(next)) {
            const mc_str *value = ((const mc_rdb_element *)g_sequence_get(next))->parts;
            if (!mc_rdb_may_copy(c->space, sizeof(mc_rdb_element) + value->len))
                break;
            mc_rdb_put(c->space, result, mc_rdb_element_new(value, 1));
        }
    }
    mc_rdb_attach(c->space, c->words[to], result);
    return true;
}

/* A name that ends in a dot stands for all of a module's that are not named before it. */
static const mc_rdb_command other_commands[] = {
    {"set", 3, set, 0},
    {"setnx", 3, set, 0},
    {"getset", 3, set, 0},
    {"setex", 4, set_expiring, MC_RDB_IN_SECONDS | MC_RDB_FROM_NOW},
    {"psetex", 4, set_expiring, MC_RDB_FROM_NOW},
    {"mset", 3, set_several, false},
    {"msetnx", 3, set_several, false},
    {"msetex", 4, set_several, true},
    {"del", 2, delete_keys, 0},
    {"unlink", 2, delete_keys, 0},
    {"pexpireat", 3, expire, 0},
    {"expireat", 3, expire, MC_RDB_IN_SECONDS},
    {"pexpire", 3, expire, MC_RDB_FROM_NOW},
    {"expire", 3, expire, MC_RDB_IN_SECONDS | MC_RDB_FROM_NOW},
    {"persist", 2, expire, 0},
    {"rename", 3, rename_key, 0},
    {"renamenx", 3, rename_key, 0},
    {"move", 3, move_key, 0},
    {"copy", 3, copy_key, 0},
    {"restore", 4, restore, 0},
    {"restore-asking", 4, restore, 0},
    {"select", 2, select_database, 0},
    {"swapdb", 3, swap_databases, 0},
    {"flushdb", 1, flush, false},
    {"flushall", 1, flush, true},
    {"multi", 1, ignore, 0},
    {"exec", 1, ignore, 0},
    {"ping", 1, ignore, 0},
    {"function", 1, keep_keyless, 0},
    {"script", 1, keep_keyless, 0},
    {"xgroup", 3, keep_group_command, 0},
    {"sunionstore", 3, combine_sets, UNION},
    {"sinterstore", 3, combine_sets, INTERSECTION},
    {"sdiffstore", 3, combine_sets, DIFFERENCE},
    {"zunionstore", 3, estimate, 1},
    {"zinterstore", 3, estimate, 1},
    {"zdiffstore", 3, estimate, 1},
    {"zrangestore", 3, estimate, 1},
    {"geosearchstore", 3, estimate, 1},
    {"pfmerge", 2, estimate, 1},
    {"bitop", 4, estimate, 2},
    {"sort", 4, estimate, 0},
    {"georadius", 4, estimate, 0},
    {"georadiusbymember", 4, estimate, 0},
    {"setbit", 2, freeze, MC_RDB_STRING},
    {"bitfield", 2, freeze, MC_RDB_STRING},
    {"pfadd", 2, freeze, MC_RDB_STRING},
    {"pfcount", 2, ignore, 0},
    {"geoadd", 2, freeze, MC_RDB_SORTED_SET},
    {"xackdel", 2, freeze, MC_RDB_STREAM},
    {"vadd", 2, freeze, MC_RDB_MODULE},
    {"vrem", 2, freeze, MC_RDB_MODULE},
    {"vsetattr", 2, freeze, MC_RDB_MODULE},
    {"json.set", 4, set_json, MC_RDB_MODULE},
    {"json.mset", 4, set_several_json, 0},
    {"json.del", 2, delete_json, MC_RDB_MODULE},
    {"json.forget", 2, delete_json, MC_RDB_MODULE},
    {"json.", 2, freeze, MC_RDB_MODULE},
    {"bf.", 2, freeze, MC_RDB_MODULE},
    {"cf.", 2, freeze, MC_RDB_MODULE},
    {"topk.", 2, freeze, MC_RDB_MODULE},
    {"ts.create", 2, freeze, MC_RDB_MODULE},
    {"ts.add", 2, freeze, MC_RDB_MODULE},
    {"ft.sugadd", 2, freeze, MC_RDB_MODULE},
    {"ft.sugdel", 2, freeze, MC_RDB_MODULE},
    {"ft.", 1, keep_keyless, 0},
    {"_ft.", 1, keep_keyless, 0},
    {0},
};

static const mc_rdb_command *find_command(const mc_rdb_command *table, const char *name)
{
    for (; table->name; table++) {
        if (*table->name == *name &&
            (strcmp(table->name, name) == 0 ||
             (g_str_has_suffix(table->name, ".") && g_str_has_prefix(name, table->name))))
            return table;
    }
    return NULL;
}

static bool replay_on_key(mc_rdb_call *c, const mc_rdb_command *command, mc_rdb_kind kind)
{
    mc_rdb_held *held = c->held =
        mc_rdb_find(c->space, c->words[1]) ?: mc_rdb_create(c->space, c->words[1], kind);
    if (!held->is_frozen && held->key.kind == kind && command->replay(c)) {
        if (kind != MC_RDB_STRING && kind != MC_RDB_STREAM && !mc_rdb_length(held))
            mc_rdb_delete(c->space, c->words[1]);
        return true;
    }
    /* These concern a second key, so they cannot be kept with one. */
    return !strstr(command->name, "move") && strcmp(command->name, "rpoplpush") != 0 && freeze(c);
}

static bool replay(mc_rdb_call *c)
{
    static const mc_rdb_command *const by_kind[] = {
        [MC_RDB_STRING] = mc_rdb_string_commands, [MC_RDB_LIST] = mc_rdb_list_commands,
        [MC_RDB_SET] = mc_rdb_set_commands,       [MC_RDB_SORTED_SET] = mc_rdb_sorted_set_commands,
        [MC_RDB_HASH] = mc_rdb_hash_commands,     [MC_RDB_STREAM] = mc_rdb_stream_commands,
        [MC_RDB_MODULE] = other_commands,         [MC_RDB_ARRAY] = mc_rdb_array_commands};
    char name[32] = {0};
    for (size_t i = 0; i < MIN(c->words[0].len, sizeof name - 1); i++)
        name[i] = g_ascii_tolower(c->words[0].ptr[i]);
    for (mc_rdb_kind kind = 0; kind < G_N_ELEMENTS(by_kind); kind++) {
        const mc_rdb_command *command = find_command(by_kind[kind], name);
        if (!command || c->count < command->least)
            continue;
        c->variant = command->variant;
        return by_kind[kind] == other_commands ? command->replay(c)
                                               : replay_on_key(c, command, kind);
    }
    return false;
}

void mc_rdb_replay(mc_rdb_keyspace *space, const mc_str *words, size_t count)
{
    mc_rdb_call call = {.space = space, .words = words, .count = count};
    if (replay(&call))
        return;
    keep_keyless(&call);
    if (!space->error)
        mc_fail(&space->error, MC_ERROR_UNSUPPORTED,
                "memcase cannot tell what its command %.*s did; have the server rewrite the log, "
                "with BGREWRITEAOF",
                (int)MIN(words[0].len, 32), words[0].ptr);
}
