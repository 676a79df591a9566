/* A log gives what it loses as it goes, then the keys of its snapshot that no command came to, and
 * then the others. A snapshot has only the middle part. */
#include "format/rdb/rdb.h"
#include "format/rdb/log.h"
#include "format/rdb/rewrite.h"

struct mc_rdb {
    mc_rdb_log *log; /* or NULL */
    mc_rdb_scan *scan;
    GError *damage;        /* of the scan */
    const mc_rdb_key *due; /* of the scan: its deleted items have been given, and its others not */
    GPtrArray *held;       /* once the replay is over */
    guint next;            /* in that; its length stands for the commands that have no key */
    bool at_commands;      /* the value of that one has been given */
    mc_rdb_held *gone;
    mc_rdb_key key;
    GArray *items;
    mc_arena *arena;
};

mc_rdb *mc_rdb_open(FILE *file, GError **error)
{
    g_autoptr(mc_rdb) rdb = g_new(mc_rdb, 1);
    *rdb =
        (mc_rdb){.items = g_array_new(FALSE, FALSE, sizeof(mc_rdb_item)), .arena = mc_arena_new()};
    if (mc_rdb_form_of_file(file) > MC_RDB_SNAPSHOT)
        rdb->log = mc_rdb_log_open(file);
    else if (!(rdb->scan = mc_rdb_scan_open(file, false, error)))
        return NULL;
    return g_steal_pointer(&rdb);
}

void mc_rdb_free(mc_rdb *rdb)
{
    if (!rdb)
        return;
    mc_rdb_scan_free(rdb->scan);
    mc_rdb_log_free(rdb->log);
    mc_rdb_held_free(rdb->gone);
    g_clear_pointer(&rdb->held, g_ptr_array_unref);
    g_clear_error(&rdb->damage);
    g_array_unref(rdb->items);
    mc_arena_free(rdb->arena);
    g_free(rdb);
}

/* Gives `key` with the items in hand. */
static const mc_rdb_key *give(mc_rdb *rdb, mc_rdb_key key, bool is_gone)
{
    for (guint i = 0; is_gone && i < rdb->items->len; i++)
        g_array_index(rdb->items, mc_rdb_item, i).deleted = true;
    if (is_gone) {
        key.former = key.name;
        key.name = MC_STR(MC_RDB_GONE);
    }
    key.items = (const mc_rdb_item *)(void *)rdb->items->data;
    key.count = rdb->items->len;
    rdb->key = key;
    return &rdb->key;
}

static const mc_rdb_key *next_gone(mc_rdb *rdb)
{
    mc_rdb_keyspace *space = rdb->log->space;
    g_clear_pointer(&rdb->gone, mc_rdb_held_free);
    while (!(rdb->gone = g_queue_pop_head(&space->gone))) {
        if (!mc_rdb_log_step(rdb->log))
            return NULL;
    }
    mc_rdb_key key = mc_rdb_show(rdb->gone, rdb->items, rdb->arena);
    if (key.kind != MC_RDB_MODULE && rdb->gone->is_frozen) {
        mc_rdb_show_commands(rdb->gone->commands, rdb->items);
        key.kind = MC_RDB_MODULE;
    }
    return give(rdb, key, true);
}

static mc_rdb_key loose_key(mc_str name)
{
    return (mc_rdb_key){
        .name = name, .kind = MC_RDB_MODULE, .expires = MC_TIME_NONE, .is_loose = true};
}

static guint pick_items(mc_rdb *rdb, const mc_rdb_key *key, bool deleted)
{
    g_array_set_size(rdb->items, 0);
    for (size_t i = 0; i < key->count; i++) {
        if (key->items[i].deleted == deleted)
            g_array_append_val(rdb->items, key->items[i]);
    }
    return rdb->items->len;
}

static const mc_rdb_key *give_names(mc_rdb *rdb, GPtrArray *names)
{
    g_array_set_size(rdb->items, 0);
    for (guint i = 0; i < names->len; i++) {
        mc_rdb_item item = {.value = mc_arena_copy(rdb->arena, mc_str_of_bytes(names->pdata[i])),
                            .expires = MC_TIME_NONE};
        g_array_append_val(rdb->items, item);
    }
    g_ptr_array_set_size(names, 0);
    return give(rdb, loose_key(MC_STR(MC_RDB_NAMES)), false);
}

static const mc_rdb_key *next_scanned(mc_rdb *rdb)
{
    const mc_rdb_key *key = g_steal_pointer(&rdb->due);
    if (key) {
        pick_items(rdb, key, false);
        return give(rdb, *key, false);
    }
    if (!rdb->scan)
        return NULL;
    GPtrArray *names = mc_rdb_scan_names(rdb->scan);
    if (names->len)
        return give_names(rdb, names);
    do
        key = mc_rdb_scan_next(rdb->scan, &rdb->damage);
    while (key && rdb->log && !mc_rdb_is_unread(rdb->log->space, key));
    if (!key) {
        key = give_names(rdb, names);
        g_clear_pointer(&rdb->scan, mc_rdb_scan_free);
        return key;
    }
    if (key->kind != MC_RDB_STREAM || !pick_items(rdb, key, true))
        return key;
    rdb->due = key;
    return give(rdb, *key, true);
}

static const mc_rdb_key *give_commands(mc_rdb *rdb, mc_str name, const GPtrArray *commands)
{
    mc_rdb_show_commands(commands, g_array_set_size(rdb->items, 0));
    return give(rdb, loose_key(name), false);
}

static const mc_rdb_key *next_held(mc_rdb *rdb)
{
    while (rdb->next < rdb->held->len) {
        const mc_rdb_held *held = rdb->held->pdata[rdb->next];
        if (rdb->at_commands) {
            rdb->at_commands = false;
            rdb->next++;
            return give_commands(rdb, held->key.name, held->commands);
        }
        rdb->at_commands = held->is_frozen && held->key.kind != MC_RDB_MODULE;
        rdb->next += !rdb->at_commands;
        if (!held->is_unread)
            return give(rdb, mc_rdb_show(held, rdb->items, rdb->arena), false);
    }
    if (rdb->next > rdb->held->len)
        return NULL;
    rdb->next++;
    return give_commands(rdb, MC_STR("(commands)"), rdb->log->space->keyless);
}

const mc_rdb_key *mc_rdb_next(mc_rdb *rdb, GError **error)
{
    mc_rdb_log *log = rdb->log;
    mc_arena_reset(rdb->arena);
    const mc_rdb_key *key = log && !rdb->held ? next_gone(rdb) : NULL;
    if (!key && log && !rdb->held) {
        rdb->held = mc_rdb_all_held(log->space);
        if (log->has_base) {
            rewind(log->files->pdata[0]);
            rdb->scan = mc_rdb_scan_open(log->files->pdata[0], true, &rdb->damage);
        }
    }
    key = key ?: next_scanned(rdb);
    if (!key && log)
        key = next_held(rdb);
    const GError *damage = log && log->space->error ? log->space->error : rdb->damage;
    if (!key && damage)
        g_propagate_error(error, g_error_copy(damage));
    return key;
}

bool mc_rdb_rewrite(FILE *in, mc_draft *out, mc_rdb_filter filter, void *data, GError **error)
{
    if (mc_rdb_form_of_file(in) > MC_RDB_SNAPSHOT)
        return mc_rdb_log_rewrite(in, out, filter, data, error);
    return mc_rdb_write_snapshot(in, false, out, &(mc_rdb_sieve){.filter = filter, .data = data},
                                 error);
}
