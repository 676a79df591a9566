/* Writes a snapshot less some of its items. A changed key is written in the plainest encoding of
 * its kind, which every server still loads. */
#include "format/bytes.h"
#include "format/rdb/codes.h"
#include "format/rdb/compact.h"
#include "format/rdb/rdb.h"

typedef struct {
    int source;
    uint64_t copied; /* the source is dealt with up to here */
    mc_draft *out;
    uint64_t checksum;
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
    if (item->field.ptr)
        append_string(out, item->field);
    if (type == MC_RDB_TYPE_ZSET_2)
        append_score(out, item->value);
    else
        append_string(out, item->value);
    if (type == MC_RDB_TYPE_VALKEY_HASH_2)
        mc_append_le(out, expiry ? expiry : UINT64_MAX, 8);
}

static GString *encode(const mc_rdb_key *key, const bool *keep, size_t kept, bool valkey)
{
    uint64_t earliest = earliest_expiry(key, keep);
    int type = key->kind == MC_RDB_LIST         ? MC_RDB_TYPE_LIST
               : key->kind == MC_RDB_SET        ? MC_RDB_TYPE_SET
               : key->kind == MC_RDB_SORTED_SET ? MC_RDB_TYPE_ZSET_2
               : !earliest                      ? MC_RDB_TYPE_HASH
               : valkey                         ? MC_RDB_TYPE_VALKEY_HASH_2
                                                : MC_RDB_TYPE_HASH_METADATA;
    GString *out = g_string_new(NULL);
    g_string_append_c(out, (char)type);
    append_string(out, key->name);
    if (type == MC_RDB_TYPE_HASH_METADATA)
        mc_append_le(out, earliest, 8);
    append_length(out, kept);
    for (size_t i = 0; i < key->count; i++) {
        if (keep[i])
            append_item(out, &key->items[i], type, earliest);
    }
    return out;
}

static bool filter_key(writer *w, const mc_rdb *rdb, const mc_rdb_key *key, mc_rdb_filter filter,
                       void *data, GError **error)
{
    g_autofree bool *keep = g_new(bool, key->count + 1);
    memset(keep, true, key->count);
    if (!filter(key, keep, data, error))
        return false;
    size_t kept = 0;
    for (size_t i = 0; i < key->count; i++)
        kept += keep[i];
    if (kept == key->count)
        return true;
    if (kept && (key->damage || key->kind == MC_RDB_STREAM || key->kind == MC_RDB_MODULE))
        return mc_fail(error, MC_ERROR_UNSUPPORTED,
                       "cannot remove a part of key %.*s, which is %s; load the snapshot into a "
                       "server and remove it there",
                       MC_STR_ARG(key->name),
                       key->damage ? "damaged" : "a stream or a module's value");
    if (!copy_until(w, kept ? key->body : key->start, error))
        return false;
    w->copied = key->end;
    if (!kept)
        return true;
    g_autoptr(GString) body = encode(key, keep, kept, mc_rdb_is_valkey(rdb));
    return emit(w, mc_str_of_string(body), error);
}

bool mc_rdb_rewrite(FILE *in, mc_draft *out, mc_rdb_filter filter, void *data, GError **error)
{
    g_autoptr(mc_rdb) rdb = mc_rdb_open(in, error);
    if (!rdb)
        return false;
    writer w = {.source = fileno(in), .out = out};
    GError *cause = NULL;
    for (const mc_rdb_key *key; (key = mc_rdb_next(rdb, &cause));) {
        if (!filter_key(&w, rdb, key, filter, data, error))
            return false;
    }
    if (cause) {
        g_propagate_error(error, cause);
        return false;
    }
    size_t checksum_size = mc_rdb_has_checksum(rdb) ? 8 : 0;
    if (!copy_until(&w, mc_rdb_offset(rdb) - checksum_size, error))
        return false;
    g_autoptr(GString) checksum = g_string_new(NULL);
    mc_append_le(checksum, w.checksum, checksum_size);
    return emit(&w, mc_str_of_string(checksum), error);
}
