/* Redis and Valkey snapshots. A string, a hash or a stream's entry is one record, and so is each
 * element of a list or set. A key that has expired is read too: only a server drops it. */
#include "format/json.h"
#include "format/msgpack.h"
#include "format/pickle.h"
#include "format/rdb.h"
#include "format/rows.h"
#include "importers/common/dump.h"
#include "importers/common/payload.h"
#include "importers/common/scope.h"
#include "store/fields.h"

static mc_bid probe(const mc_source *source)
{
    return mc_rdb_sniff(mc_source_head(source)) ? MC_BID_CERTAIN : MC_BID_NONE;
}

/* How many items, from `first` on, make up one record. */
static size_t record_size(const mc_rdb_key *key, size_t first)
{
    if (key->kind == MC_RDB_HASH || key->kind == MC_RDB_MODULE)
        return key->count;
    size_t end = first + 1;
    while (key->kind == MC_RDB_STREAM && end < key->count &&
           mc_str_equal(key->items[end].entry, key->items[first].entry))
        end++;
    return end - first;
}

static void append_native(GString *native, const mc_rdb_key *key, size_t first, size_t count)
{
    mc_msgpack_begin_array(g_string_truncate(native, 0), 3 + 2 * count);
    mc_msgpack_append(native,
                      &(mc_value){.type = MC_VALUE_INTEGER, .integer = (int64_t)key->database});
    mc_msgpack_append_str(native, key->name);
    mc_msgpack_append_str(native, key->items[first].entry);
    for (const mc_rdb_item *item = key->items + first; count--; item++) {
        mc_msgpack_append_str(native, item->field);
        mc_msgpack_append_str(native, item->value);
    }
}

/* Clients store JSON, pickles, msgpack or plain text. */
static const mc_value *decoded(mc_str bytes, mc_arena *arena)
{
    mc_value *plain = mc_value_new_string(arena, bytes);
    if (g_utf8_validate_len(bytes.ptr, bytes.len, NULL))
        return mc_json_open(plain, arena);
    const mc_value *value = bytes.ptr[0] == '\x80' ? mc_pickle_parse(bytes, arena, NULL)
                                                   : mc_msgpack_parse(bytes, arena, NULL);
    plain->type = MC_VALUE_BYTES;
    return mc_value_first(value) || mc_value_is(value, MC_VALUE_STRING) ? value : plain;
}

static const mc_value *take_value(mc_reader *reader, const mc_rdb_key *key, size_t first,
                                  size_t count, mc_record *record)
{
    mc_arena *arena = reader->arena;
    mc_value *row = mc_value_new(arena, MC_VALUE_OBJECT);
    for (const mc_rdb_item *item = key->items + first; count--; item++) {
        bool scored = key->kind == MC_RDB_SORTED_SET;
        mc_value_share(row, item->field.ptr && !scored ? item->field : MC_STR("value"),
                       decoded(scored ? item->field : item->value, arena), arena);
    }
    const mc_value *only = row->count == 1 ? row->first : NULL, *message = mc_message_fields(only);
    if (message)
        mc_message_take(message, arena, record);
    else
        mc_fields_take_any(reader, row, record);
    return mc_value_is(only, MC_VALUE_OBJECT) ? only : row;
}

static bool emit_record(mc_reader *reader, const mc_rdb_key *key, size_t first, size_t count,
                        GString *native, GError **error)
{
    mc_arena *arena = reader->arena;
    const mc_rdb_item *item = &key->items[first];
    mc_record record =
        mc_reader_record(reader, mc_store_first_file(reader->store),
                         mc_arena_printf(arena, "db%" G_GUINT64_FORMAT, key->database));
    const mc_value *payload = take_value(reader, key, first, count, &record);
    double counter;
    if (!record.text.len || mc_value_real(mc_value_new_string(arena, record.text), &counter))
        return true;
    bool element =
        key->kind == MC_RDB_LIST || key->kind == MC_RDB_SET || key->kind == MC_RDB_SORTED_SET;
    mc_str part =
        element ? mc_content_key(item->field.ptr ? item->field : item->value, arena) : item->entry;
    record.id = record.key = mc_arena_join(arena, key->name, '#', part);
    if (key->kind == MC_RDB_LIST && !record.session.ptr && mc_str_is(record.kind, "message"))
        record.session = key->name;
    mc_scope_take(reader, &record, key->name, ":/|", MC_SCOPE_KEY, "@key");

    mc_time expires = key->expires;
    for (size_t i = 0; i < count; i++) {
        if (item[i].expires != MC_TIME_NONE && mc_str_equal(item[i].value, record.text))
            expires = item[i].expires;
    }
    mc_reader_field(reader, record.container, MC_FIELD_EXPIRES, "the key's TTL");
    if (expires != MC_TIME_NONE) {
        record.expires = expires;
        record.flags |= MC_RECORD_HIDES;
    }
    if (item->deleted) {
        record.state = MC_STATE_DELETED;
        record.where = MC_STR("a stream's node");
    }
    if (reader->want & MC_WANT_NATIVE) {
        append_native(native, key, first, count);
        record.native = mc_str_of_string(native);
    }
    return mc_reader_emit(reader, &record, payload, error);
}

static bool read_store(mc_reader *reader, GError **error)
{
    g_autoptr(FILE) file = mc_dump_open(reader->store, NULL, error);
    g_autoptr(mc_rdb) rdb = file ? mc_rdb_open(file, error) : NULL;
    g_autoptr(GString) native = g_string_new(NULL);
    for (const mc_rdb_key *key; rdb && (key = mc_rdb_next(rdb, error));) {
        if (key->damage)
            mc_reader_problem(reader, "key %.*s: %s", MC_STR_ARG(key->name), key->damage);
        for (size_t first = 0, count; first < key->count; first += count) {
            mc_arena_reset(reader->arena);
            count = record_size(key, first);
            if (!emit_record(reader, key, first, count, native, error))
                return false;
        }
    }
    return !*error || (reader->store->records && mc_reader_survive(reader, error));
}

static bool filter(const mc_rdb_key *key, bool *keep, void *unwanted, GError **error G_GNUC_UNUSED)
{
    g_autoptr(GString) native = g_string_new(NULL);
    for (size_t first = 0, count; first < key->count; first += count) {
        count = record_size(key, first);
        append_native(native, key, first, count);
        if (mc_unwanted_take(unwanted, mc_str_of_string(native)))
            memset(keep + first, false, count);
    }
    return true;
}

static bool copy(FILE *in, mc_draft *out, mc_unwanted *unwanted, GError **error)
{
    return mc_rdb_rewrite(in, out, filter, unwanted, error);
}

static bool apply(mc_store *store, const mc_edit *edits, size_t count, GError **error)
{
    return mc_dump_apply(store, edits, count, copy, error);
}

const mc_importer mc_importer_redis_rdb = {
    .name = "redis-rdb",
    .probe = probe,
    .claim = mc_dump_claim,
    .read = read_store,
    .apply = apply,
};
