/* Writes a snapshot less some of its items, or with other values in them. A changed key is written
 * in the plainest encoding of its kind, which every server still loads. */
#include "format/rdb/rewrite.h"
#include "format/bytes.h"
#include "format/rdb/codes.h"
#include "format/rdb/compact.h"

typedef struct {
    int source;
    uint64_t copied; /* the source is dealt with up to here */
    mc_draft *out;
    uint64_t checksum;
    mc_arena *arena; /* for one key */
} writer;

static bool emit(writer *w, mc_str bytes, GError **error)
{
    w->checksum = mc_rdb_checksum(w->checksum, bytes);
    return mc_draft_write(w->out, bytes, error);
}

static bool copy_until(writer *w, uint64_t end, GError **error)
{
    char buffer[65536];
    while (w->copied < end) {
        size_t len = MIN(sizeof buffer, end - w->copied);
        if (mc_read_at(w->source, buffer, len, w->copied) != (ssize_t)len)
            return mc_fail(error, MC_ERROR_CONFLICT, "the snapshot changed while it was copied");
        if (!emit(w, (mc_str){buffer, len}, error))
            return false;
        w->copied += len;
    }
    return true;
}

static void append_length(GString *out, uint64_t length)
{
    if (length < 0x40) {
        g_string_append_c(out, (char)length);
        return;
    }
    bool wide = length > UINT32_MAX;
    g_string_append_c(out, (char)(0x80 + wide));
    mc_append_be(out, length, wide ? 8 : 4);
}

static void append_string(GString *out, mc_str text)
{
    append_length(out, text.len);
    mc_str_append(out, text);
}

static void append_score(GString *out, mc_str text)
{
    g_autofree char *digits = mc_str_dup(text);
    double score = g_ascii_strtod(digits, NULL);
    uint64_t bits;
    memcpy(&bits, &score, sizeof bits);
    mc_append_le(out, bits, sizeof bits);
}

/* In milliseconds; 0 if no field that stays has an expiry. */
static uint64_t earliest_expiry(const mc_rdb_key *key, const bool *keep)
{
    mc_time earliest = INT64_MAX;
    for (size_t i = 0; i < key->count; i++) {
        if (keep[i] && key->items[i].expires != MC_TIME_NONE)
            earliest = MIN(earliest, key->items[i].expires);
    }
    return earliest == INT64_MAX ? 0 : (uint64_t)earliest / 1000;
}

static void append_item(GString *out, const mc_rdb_item *item, int type, uint64_t earliest)
{
    uint64_t expiry = item->expires == MC_TIME_NONE ? 0 : (uint64_t)item->expires / 1000;
    if (type == MC_RDB_TYPE_HASH_METADATA)
        append_length(out, expiry ? expiry - earliest + 1 : 0);
    if (type == MC_RDB_TYPE_ARRAY) {
        append_length(out, mc_rdb_id_in(item->entry).ms);
        append_length(out, MC_RDB_AS_STRING);
    }
    if (item->field.ptr)
        append_string(out, item->field);
    if (type == MC_RDB_TYPE_ZSET_2)
        append_score(out, item->value);
    else
        append_string(out, item->value);
    if (type == MC_RDB_TYPE_VALKEY_HASH_2)
        mc_append_le(out, expiry ? expiry : UINT64_MAX, 8);
}

typedef struct {
    GString *bytes;
    size_t count;
} listpack;

/* Each element ends with its size, which is read backwards. */
static void end_element(listpack *pack, size_t start)
{
    size_t size = pack->bytes->len - start;
    int width = size <= 127 ? 1 : size < 16383 ? 2 : size < 2097151 ? 3 : size < 268435455 ? 4 : 5;
    for (int i = width; i--;)
        g_string_append_c(pack->bytes, (char)((size >> 7 * i & 0x7f) | (i < width - 1 ? 0x80 : 0)));
    pack->count++;
}

static void pack_number(listpack *pack, uint64_t number)
{
    size_t start = pack->bytes->len;
    if (number < 0x80)
        mc_append_le(pack->bytes, number, 1);
    else
        mc_append_le(g_string_append_c(pack->bytes, '\xf4'), number, 8);
    end_element(pack, start);
}

static void pack_string(listpack *pack, mc_str text)
{
    size_t start = pack->bytes->len;
    if (text.len < 0x40)
        mc_append_le(pack->bytes, 0x80 | text.len, 1);
    else
        mc_append_le(g_string_append_c(pack->bytes, '\xf0'), text.len, 4);
    mc_str_append(pack->bytes, text);
    end_element(pack, start);
}

/* The items of one entry. */
typedef struct {
    const mc_rdb_item *items;
    size_t count;
    mc_rdb_id id;
} entry;

/* Its entries share no fields. */
static void append_node(GString *out, const entry *entries, size_t count)
{
    enum { HEADER_SIZE = 6, ID_SIZE = 16 };
    g_autoptr(GString) bytes = g_string_new(NULL);
    listpack pack = {.bytes = bytes};
    pack_number(&pack, count);
    for (int zeros = 3; zeros--;) /* deleted entries, shared fields, and the end of those */
        pack_number(&pack, 0);
    for (const entry *e = entries; e < entries + count; e++) {
        pack_number(&pack, 0);
        pack_number(&pack, e->id.ms - entries->id.ms);
        pack_number(&pack, e->id.sequence - entries->id.sequence);
        pack_number(&pack, e->count);
        for (size_t i = 0; i < e->count; i++) {
            pack_string(&pack, e->items[i].field);
            pack_string(&pack, e->items[i].value);
        }
        pack_number(&pack, 4 + 2 * e->count);
    }
    g_string_append_c(bytes, '\xff');
    append_length(out, ID_SIZE);
    mc_append_be(out, entries->id.ms, 8);
    mc_append_be(out, entries->id.sequence, 8);
    append_length(out, HEADER_SIZE + bytes->len);
    mc_append_le(out, HEADER_SIZE + bytes->len, 4);
    mc_append_le(out, MIN(pack.count, UINT16_MAX), 2);
    mc_str_append(out, mc_str_of_string(bytes));
}

static void append_id(GString *out, mc_rdb_id id)
{
    append_length(out, id.ms);
    append_length(out, id.sequence);
}

static void append_stream(GString *out, const mc_rdb_key *key, const bool *keep)
{
    enum { NODE_ENTRIES = 16 };
    g_autoptr(GArray) kept = g_array_new(FALSE, FALSE, sizeof(entry));
    mc_rdb_id last_deleted = key->last_deleted;
    for (size_t first = 0, end; first < key->count; first = end) {
        for (end = first + 1;
             end < key->count && mc_str_equal(key->items[end].entry, key->items[first].entry);)
            end++;
        entry e = {key->items + first, end - first, mc_rdb_id_in(key->items[first].entry)};
        if (keep[first])
            g_array_append_val(kept, e);
        else if (!e.items->deleted && mc_rdb_id_compare(e.id, last_deleted) > 0)
            last_deleted = e.id;
    }
    const entry *entries = (const entry *)(void *)kept->data;
    append_length(out, (kept->len + NODE_ENTRIES - 1) / NODE_ENTRIES);
    for (guint i = 0; i < kept->len; i += NODE_ENTRIES)
        append_node(out, entries + i, MIN(kept->len - i, NODE_ENTRIES));
    append_length(out, kept->len);
    append_id(out, key->last);
    if (key->type != MC_RDB_TYPE_STREAM_LISTPACKS) {
        append_id(out, kept->len ? entries->id : (mc_rdb_id){0});
        append_id(out, last_deleted);
        append_length(out, key->added);
    }
    mc_str_append(out, key->saved);
}

GString *mc_rdb_payload(const mc_rdb_key *key, const bool *keep)
{
    GString *out = g_string_append_c(g_string_new(NULL), (char)key->type);
    if (key->kind == MC_RDB_STREAM)
        append_stream(out, key, keep);
    else
        mc_str_append(out, key->saved);
    mc_append_le(out, key->version, 2);
    mc_append_le(out, mc_rdb_checksum(0, mc_str_of_string(out)), 8);
    return out;
}

static GString *encode(const mc_rdb_key *key, const bool *keep, size_t kept)
{
    bool valkey = key->version >= MC_RDB_FIRST_OF_VALKEY;
    uint64_t earliest = earliest_expiry(key, keep);
    int type = key->kind == MC_RDB_LIST         ? MC_RDB_TYPE_LIST
               : key->kind == MC_RDB_SET        ? MC_RDB_TYPE_SET
               : key->kind == MC_RDB_SORTED_SET ? MC_RDB_TYPE_ZSET_2
               : key->kind != MC_RDB_HASH       ? (int)key->type
               : !earliest                      ? MC_RDB_TYPE_HASH
               : valkey                         ? MC_RDB_TYPE_VALKEY_HASH_2
                                                : MC_RDB_TYPE_HASH_METADATA;
    GString *out = g_string_new(NULL);
    g_string_append_c(out, (char)type);
    append_string(out, key->name);
    if (key->kind == MC_RDB_STREAM) {
        append_stream(out, key, keep);
        return out;
    }
    if (key->kind == MC_RDB_MODULE)
        return mc_str_append(out, key->saved);
    if (type == MC_RDB_TYPE_HASH_METADATA)
        mc_append_le(out, earliest, 8);
    if (key->kind != MC_RDB_STRING)
        append_length(out, kept);
    if (type == MC_RDB_TYPE_ARRAY)
        append_length(out, key->cursor > 0);
    if (type == MC_RDB_TYPE_ARRAY && key->cursor)
        append_length(out, key->cursor - 1);
    for (size_t i = 0; i < key->count; i++) {
        if (keep[i])
            append_item(out, &key->items[i], type, earliest);
    }
    return out;
}

bool mc_rdb_refuse_part(mc_str name, const char *what, GError **error)
{
    return mc_fail(error, MC_ERROR_UNSUPPORTED,
                   "cannot remove a part of key %.*s, which is %s; load the file into a server "
                   "and remove it there",
                   MC_STR_ARG(name), what);
}

bool mc_rdb_set_values(mc_rdb_key *key, const mc_str *values, mc_arena *arena)
{
    enum { MODULE_ID_SIZE = 9 };
    mc_rdb_item *items = NULL;
    for (size_t i = 0; i < key->count; i++) {
        if (values[i].ptr && !items)
            items = memcpy(mc_arena_alloc(arena, key->count * sizeof *items), key->items,
                           key->count * sizeof *items);
        if (values[i].ptr)
            items[i].value = values[i];
    }
    if (!items)
        return false;
    key->items = items;
    if (key->is_one_string && key->saved.len > MODULE_ID_SIZE) {
        g_autoptr(GString) saved = g_string_new_len(key->saved.ptr, MODULE_ID_SIZE);
        append_length(saved, MC_RDB_TAG_STRING);
        append_string(saved, items->value);
        append_length(saved, MC_RDB_TAG_END);
        key->saved = mc_arena_copy(arena, mc_str_of_string(saved));
    }
    return true;
}

static bool filter_key(writer *w, mc_rdb_key *key, const mc_rdb_sieve *sieve, GError **error)
{
    bool is_gone = sieve->is_gone && sieve->is_gone(key, sieve->gone_data);
    g_autofree bool *keep = g_new(bool, key->count + 1);
    memset(keep, !is_gone, key->count + 1);
    g_autofree mc_str *values = g_new0(mc_str, key->count + 1);
    if (!is_gone && !sieve->filter(key, keep, values, sieve->data, error))
        return false;
    mc_arena_reset(w->arena);
    bool is_changed = mc_rdb_set_values(key, values, w->arena);
    is_gone = !keep[key->count];
    size_t kept = 0;
    for (size_t i = 0; i < key->count; i++)
        kept += keep[i] &= !key->items[i].deleted;
    if (kept == key->count && !is_gone && !is_changed)
        return true;
    /* A stream has its consumer groups and its last id. */
    bool stays = !is_gone && (kept || key->kind == MC_RDB_STREAM);
    if (stays && (key->damage || (key->kind == MC_RDB_MODULE && !key->is_one_string)))
        return mc_rdb_refuse_part(key->name, key->damage ? "damaged" : "a module's value", error);
    if (!copy_until(w, stays ? key->body : key->start, error))
        return false;
    w->copied = key->end;
    if (!stays)
        return true;
    g_autoptr(GString) body = encode(key, keep, kept);
    return emit(w, mc_str_of_string(body), error);
}

bool mc_rdb_write_snapshot(FILE *in, bool in_log, mc_draft *out, const mc_rdb_sieve *sieve,
                           GError **error)
{
    rewind(in);
    g_autoptr(mc_rdb_scan) rdb = mc_rdb_scan_open(in, in_log, error);
    if (!rdb)
        return false;
    g_autoptr(mc_arena) arena = mc_arena_new();
    writer w = {.source = fileno(in), .out = out, .arena = arena};
    GError *cause = NULL;
    for (const mc_rdb_key *key; (key = mc_rdb_scan_next(rdb, &cause));) {
        mc_rdb_key own = *key;
        if (!filter_key(&w, &own, sieve, error))
            return false;
    }
    if (cause) {
        g_propagate_error(error, cause);
        return false;
    }
    size_t checksum_size = mc_rdb_scan_has_checksum(rdb) ? 8 : 0;
    if (!copy_until(&w, mc_rdb_scan_offset(rdb) - checksum_size, error))
        return false;
    g_autoptr(GString) checksum = g_string_new(NULL);
    mc_append_le(checksum, w.checksum, checksum_size);
    return emit(&w, mc_str_of_string(checksum), error);
}
