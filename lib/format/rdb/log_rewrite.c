/* Writes a log that replays to the same keys, less some items, and has nothing else: its snapshot
 * with the keys that no command has come to, and then commands that make each of the others. */
#include "format/rdb/log.h"
#include "format/rdb/rewrite.h"

#include <inttypes.h>

enum { BUFFER_SIZE = 64 * 1024 };

typedef struct {
    mc_draft *out;
    GString *pending;
    GArray *words;
    mc_arena *arena; /* for one key */
    uint64_t database;
    bool counts_entries; /* the server is Redis 7 or later */
} writer;

static void add_word(const writer *w, mc_str word)
{
    g_array_append_val(w->words, word);
}

static void begin(const writer *w, const char *command, mc_str name)
{
    add_word(w, mc_str_of(command));
    add_word(w, name);
}

static void add_number(const writer *w, uint64_t number)
{
    add_word(w, mc_arena_printf(w->arena, "%" PRIu64, number));
}

static void add_words(const writer *w, const char *words)
{
    for (mc_str rest = mc_str_of(words), word; mc_str_next(&rest, ' ', &word);)
        add_word(w, word);
}

static void end(const writer *w)
{
    g_string_append_printf(w->pending, "*%u\r\n", w->words->len);
    for (guint i = 0; i < w->words->len; i++) {
        mc_str word = g_array_index(w->words, mc_str, i);
        g_string_append_printf(w->pending, "$%zu\r\n", word.len);
        g_string_append(mc_str_append(w->pending, word), "\r\n");
    }
    g_array_set_size(w->words, 0);
}

static void select_database(writer *w, uint64_t database)
{
    add_words(w, "SELECT");
    add_number(w, w->database = database);
    end(w);
}

static void put_kept(const writer *w, const mc_rdb_element *command, mc_str name)
{
    for (size_t i = 0; i < command->count; i++)
        add_word(w, i && i == command->key_at ? name : command->parts[i]);
    end(w);
}

static void put_item(const writer *w, const mc_rdb_key *key, const mc_rdb_item *item)
{
    static const char *const commands[] = {
        [MC_RDB_STRING] = "SET",      [MC_RDB_LIST] = "RPUSH", [MC_RDB_SET] = "SADD",
        [MC_RDB_SORTED_SET] = "ZADD", [MC_RDB_HASH] = "HSET",  [MC_RDB_ARRAY] = "ARSET"};
    begin(w, commands[key->kind], key->name);
    if (key->kind == MC_RDB_HASH || key->kind == MC_RDB_ARRAY)
        add_word(w, key->kind == MC_RDB_HASH ? item->field : item->entry);
    add_word(w, item->value);
    if (key->kind == MC_RDB_SORTED_SET)
        add_word(w, item->field);
    end(w);
    if (item->expires == MC_TIME_NONE)
        return;
    begin(w, "HPEXPIREAT", key->name);
    add_number(w, (uint64_t)item->expires / 1000);
    add_words(w, "FIELDS 1");
    add_word(w, item->field);
    end(w);
}

static void put_entries(const writer *w, const mc_rdb_key *key, const bool *keep, size_t kept)
{
    mc_rdb_id last_deleted = key->last_deleted;
    for (size_t i = 0; i < key->count; i++) {
        const mc_rdb_item *item = &key->items[i];
        if (!keep[i] && mc_rdb_id_compare(mc_rdb_id_in(item->entry), last_deleted) > 0)
            last_deleted = mc_rdb_id_in(item->entry);
        if (!keep[i])
            continue;
        if (!w->words->len) {
            begin(w, "XADD", key->name);
            add_word(w, item->entry);
        }
        add_word(w, item->field);
        add_word(w, item->value);
        if (i + 1 == key->count || !mc_str_equal(item[1].entry, item->entry))
            end(w);
    }
    /* Only a group can make a stream without an entry. */
    for (int step = 0; !kept && step < 2; step++) {
        add_words(w, step ? "XGROUP DESTROY" : "XGROUP CREATE");
        add_word(w, key->name);
        add_words(w, step ? "g" : "g 0 MKSTREAM");
        end(w);
    }
    begin(w, "XSETID", key->name);
    add_word(w, mc_rdb_id_text(key->last, w->arena));
    if (w->counts_entries) {
        add_words(w, "ENTRIESADDED");
        add_number(w, key->added);
        add_words(w, "MAXDELETEDID");
        add_word(w, mc_rdb_id_text(last_deleted, w->arena));
    }
    end(w);
}

static void put_value(const writer *w, const mc_rdb_key *key, const bool *keep, size_t kept)
{
    if (key->saved.ptr) {
        g_autoptr(GString) payload = mc_rdb_payload(key, keep);
        begin(w, "RESTORE", key->name);
        add_number(w, 0);
        add_word(w, mc_str_of_string(payload));
        end(w);
    } else if (key->kind == MC_RDB_STREAM) {
        put_entries(w, key, keep, kept);
    } else if (key->kind != MC_RDB_MODULE) {
        for (size_t i = 0; i < key->count; i++) {
            if (keep[i])
                put_item(w, key, &key->items[i]);
        }
    }
    if (key->kind == MC_RDB_ARRAY && key->cursor) {
        begin(w, "ARSEEK", key->name);
        add_number(w, key->cursor);
        end(w);
    }
}

static void put_document(const writer *w, const mc_rdb_key *key)
{
    begin(w, "JSON.SET", key->name);
    add_words(w, ".");
    add_word(w, key->items->value);
    end(w);
}

static bool put_key(writer *w, const mc_rdb_held *held, const mc_rdb_sieve *sieve, GError **error)
{
    if (held->estimate)
        return mc_fail(error, MC_ERROR_UNSUPPORTED,
                       "cannot work out key %.*s, which came of %s; have the server rewrite the "
                       "log, with BGREWRITEAOF",
                       MC_STR_ARG(held->key.name), held->estimate);
    g_autoptr(GArray) items = g_array_new(FALSE, FALSE, sizeof(mc_rdb_item));
    mc_arena_reset(w->arena);
    mc_rdb_key key = mc_rdb_show(held, items, w->arena);
    g_autofree bool *keep = g_new(bool, key.count + 1);
    memset(keep, true, key.count + 1);
    g_autofree mc_str *values = g_new0(mc_str, key.count + 1);
    if (!sieve->filter(&key, keep, values, sieve->data, error))
        return false;
    bool is_changed = mc_rdb_set_values(&key, values, w->arena);
    if (!keep[key.count])
        return true;
    size_t kept = 0;
    for (size_t i = 0; i < key.count; i++)
        kept += keep[i];
    bool is_module = key.kind == MC_RDB_MODULE;
    bool is_fixed = held->is_frozen || (is_module && key.saved.ptr && !key.is_one_string);
    if (key.damage || (is_changed && is_fixed) ||
        (kept < key.count && (is_module ? kept > 0 : held->is_frozen)))
        return mc_rdb_refuse_part(
            key.name, key.damage ? "damaged" : "changed in a way that memcase does not work out",
            error);
    if (!kept && key.count && key.kind != MC_RDB_STREAM)
        return true;
    if (key.database != w->database)
        select_database(w, key.database);
    put_value(w, &key, keep, kept);
    /* Such a key came of one command, which set the whole document. */
    bool is_set_anew = is_changed && is_module && !key.saved.ptr;
    if (is_set_anew)
        put_document(w, &key);
    for (guint i = 0; !is_set_anew && held->commands && i < held->commands->len; i++)
        put_kept(w, held->commands->pdata[i], key.name);
    if (key.expires != MC_TIME_NONE) {
        begin(w, "PEXPIREAT", key.name);
        add_number(w, (uint64_t)key.expires / 1000);
        end(w);
    }
    return true;
}

static bool flush(const writer *w, GError **error)
{
    bool done = mc_draft_write(w->out, mc_str_of_string(w->pending), error);
    g_string_truncate(w->pending, 0);
    return done;
}

static bool put_commands(const mc_rdb_log *log, mc_draft *out, const mc_rdb_sieve *sieve,
                         GError **error)
{
    g_autoptr(GString) pending = g_string_new(NULL);
    g_autoptr(GArray) words = g_array_new(FALSE, FALSE, sizeof(mc_str));
    g_autoptr(mc_arena) arena = mc_arena_new();
    writer w = {out, pending, words, arena, .counts_entries = log->paths->len > 0};
    select_database(&w, 0);
    for (guint i = 0; i < log->space->keyless->len; i++) {
        const mc_rdb_element *command = log->space->keyless->pdata[i];
        if (command->id.ms != w.database)
            select_database(&w, command->id.ms);
        put_kept(&w, command, MC_STR_NONE);
    }
    g_autoptr(GPtrArray) all = mc_rdb_all_held(log->space);
    for (guint i = 0; i < all->len; i++) {
        const mc_rdb_held *held = all->pdata[i];
        if (!held->is_unread &&
            (!put_key(&w, held, sieve, error) || (pending->len > BUFFER_SIZE && !flush(&w, error))))
            return false;
    }
    return flush(&w, error);
}

static bool was_read(const mc_rdb_key *key, void *space)
{
    return !mc_rdb_is_unread(space, key);
}

/* The snapshot stays in the first file, and all commands go to the last. */
static bool write_file(const mc_rdb_log *log, guint number, mc_draft *out,
                       const mc_rdb_sieve *sieve, GError **error)
{
    return (number || !log->has_base ||
            mc_rdb_write_snapshot(log->files->pdata[0], true, out, sieve, error)) &&
           (number + 1 < log->files->len || put_commands(log, out, sieve, error));
}

static bool copy_manifest(FILE *in, mc_draft *out, GError **error)
{
    char text[4096];
    rewind(in);
    for (size_t got; (got = fread(text, 1, sizeof text, in));) {
        if (!mc_draft_write(out, (mc_str){text, got}, error))
            return false;
    }
    return !ferror(in) || mc_fail_errno(error, "cannot read the manifest");
}

bool mc_rdb_log_rewrite(FILE *in, mc_draft *out, mc_rdb_filter filter, void *data, GError **error)
{
    g_autoptr(mc_rdb_log) log = mc_rdb_log_open(in);
    while (mc_rdb_log_step(log))
        g_queue_clear_full(&log->space->gone, (GDestroyNotify)mc_rdb_held_free);
    if (log->space->error) {
        g_propagate_error(error, g_steal_pointer(&log->space->error));
        return false;
    }
    mc_rdb_sieve sieve = {filter, data, was_read, log->space};
    if (!log->paths->len)
        return write_file(log, 0, out, &sieve, error);
    g_autoptr(GPtrArray) drafts = g_ptr_array_new_with_free_func((GDestroyNotify)mc_draft_free);
    for (guint i = 0; i < log->paths->len; i++) {
        mc_draft *draft = mc_draft_new(log->paths->pdata[i], error);
        if (!draft)
            return false;
        g_ptr_array_add(drafts, draft);
        if (!write_file(log, i, draft, &sieve, error))
            return false;
    }
    for (guint i = 0; i < drafts->len; i++) {
        if (!mc_draft_commit(drafts->pdata[i], NULL, error))
            return false;
    }
    return copy_manifest(in, out, error);
}
