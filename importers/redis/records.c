#include "importers/redis/records.h"
#include "text/text.h"

#include "format/cbor.h"
#include "format/json.h"
#include "format/msgpack.h"
#include "importers/kit/payload.h"
#include "importers/kit/reword.h"
#include "importers/kit/scope.h"
#include "store/blob_check.h"
#include "store/fields.h"
#include "store/leaves/leaves.h"
#include "store/names.h"
#include "store/own_data.h"
#include "store/prose.h"

#define WHOLE_KEY "(name)"

bool mc_redis_newest_first(const mc_value *element)
{
    return mc_value_get(element, "type") && mc_value_get(element, "data");
}

static int compare_items(const void *a, const void *b)
{
    const mc_rdb_item *left = a, *right = b;
    return left->field.ptr ? mc_str_compare(left->field, right->field)
                           : mc_str_compare(left->value, right->value);
}

void mc_redis_sort_items(GArray *items, mc_rdb_kind kind)
{
    if (kind == MC_RDB_HASH || kind == MC_RDB_SET)
        g_array_sort(items, compare_items);
}

size_t mc_redis_record_size(const mc_rdb_key *key, size_t first)
{
    if (key->kind == MC_RDB_HASH || key->kind == MC_RDB_MODULE)
        return key->count;
    size_t end = first + 1;
    while (key->kind == MC_RDB_STREAM && end < key->count &&
           mc_str_equal(key->items[end].entry, key->items[first].entry))
        end++;
    return end - first;
}

static void begin_native(GString *native, const mc_rdb_key *key, mc_str entry, size_t count)
{
    mc_msgpack_begin_array(g_string_truncate(native, 0), MC_REDIS_ITEMS + 2 * count);
    mc_msgpack_append(native,
                      &(mc_value){.type = MC_VALUE_INTEGER, .integer = (int64_t)key->database});
    mc_msgpack_append_str(native, key->name);
    mc_msgpack_append(native, &(mc_value){.type = MC_VALUE_INTEGER, .integer = key->kind});
    mc_msgpack_append_str(native, entry);
}

void mc_redis_native_of_key(GString *native, const mc_rdb_key *key)
{
    size_t count = 0;
    for (size_t i = 0; i < key->count; i++)
        count += !key->items[i].deleted;
    begin_native(native, key, MC_STR(WHOLE_KEY), count);
    for (size_t i = 0; i < key->count; i++) {
        if (key->items[i].deleted)
            continue;
        mc_msgpack_append_str(native, key->items[i].field);
        mc_msgpack_append_str(native, key->items[i].value);
    }
}

void mc_redis_native(GString *native, const mc_rdb_key *key, size_t first, size_t count)
{
    begin_native(native, key, key->items[first].entry, count);
    for (const mc_rdb_item *item = key->items + first; count--; item++) {
        mc_msgpack_append_str(native, item->field);
        mc_msgpack_append_str(native, item->value);
    }
}

/* Clients store JSON, pickles, msgpack or plain text. RedisJSON saves JSON, or from 8.8 on CBOR. */
static const mc_value *decoded(mc_rdb_kind kind, mc_str bytes, mc_arena *arena)
{
    const mc_value *saved = kind == MC_RDB_MODULE ? mc_cbor_parse(bytes, arena) : NULL;
    if (mc_value_first(saved))
        return saved;
    mc_value *plain = mc_value_new_string(arena, bytes);
    if (g_utf8_validate_len(bytes.ptr, bytes.len, NULL))
        return mc_json_open(plain, arena);
    const mc_value *value = mc_blob_decode(bytes, arena);
    plain->type = MC_VALUE_BYTES;
    return value ? value : plain;
}

/* A hash may keep its facts as the names of its fields. Each stands alone, as a row's own data do.
 */
static void take_field_names(const mc_value *row, mc_record *record, mc_arena *arena)
{
    g_autoptr(GString) names = g_string_new(NULL);
    mc_value_each (field, row) {
        if (mc_is_sentence(field->name))
            mc_str_append(names->len ? g_string_append_c(names, '\n') : names, field->name);
    }
    if (!names->len)
        return;
    mc_str *place = record->text.len ? &record->other_text : &record->text;
    mc_str all = mc_arena_copy(arena, mc_str_of_string(names));
    *place = place->len ? mc_arena_join(arena, *place, '\n', all) : all;
    record->has_own_data = true;
}

static const mc_value *take_value(mc_reader *reader, const mc_rdb_key *key, size_t first,
                                  size_t count, mc_record *record)
{
    mc_arena *arena = reader->arena;
    mc_value *row = mc_value_new(arena, MC_VALUE_OBJECT);
    for (const mc_rdb_item *item = key->items + first; count--; item++) {
        bool scored = key->kind == MC_RDB_SORTED_SET;
        mc_value_share(row, item->field.ptr && !scored ? item->field : MC_STR("value"),
                       decoded(key->kind, scored ? item->field : item->value, arena), arena);
    }
    const mc_value *only = row->count == 1 ? row->first : NULL, *message = mc_message_fields(only);
    const mc_value *text = message ? NULL : mc_fields_take_object(reader, row, record);
    if (message)
        mc_message_take(message, arena, record);
    record->has_own_data = reader->want & MC_WANT_NATIVE && key->kind == MC_RDB_HASH &&
                           mc_own_data_in_object(row, text, record, key->name);
    if (key->kind == MC_RDB_HASH && !message)
        take_field_names(row, record, arena);
    record->is_loose = !message;
    mc_blob_check_row(reader, record->container, row);
    return mc_value_is(only, MC_VALUE_OBJECT) ? only : row;
}

static mc_record record_in(const mc_reader *reader, const mc_file *file, const mc_rdb_key *key)
{
    return mc_reader_record(
        reader, file,
        key->database ? mc_arena_printf(reader->arena, "db%" G_GUINT64_FORMAT, key->database)
                      : MC_STR("db0"));
}

static bool emit_name(mc_reader *reader, const mc_file *file, const mc_rdb_key *key,
                      GString *native, GError **error)
{
    mc_arena_reset(reader->arena);
    mc_record record = record_in(reader, file, key);
    record.is_name = true;
    record.other_text = key->name;
    record.id = mc_place_hides(key->name) ? mc_content_key(key->name, reader->arena) : key->name;
    record.key = mc_arena_join(reader->arena, record.id, '#', MC_STR(WHOLE_KEY));
    record.text = MC_STR("");
    if (reader->want & MC_WANT_NATIVE) {
        mc_redis_native_of_key(native, key);
        record.native = mc_str_of_string(native);
    }
    bool were_unique = reader->unique_keys;
    reader->unique_keys = true;
    bool done = mc_reader_emit(reader, &record, NULL, error);
    reader->unique_keys = were_unique;
    return done;
}

/* An entry of a queue counts each time that it occurs, and so is a section by itself. Keys are
 * peers if they differ only in their last part, unless nothing but that says what they are about.
 */
static uint64_t section_of(const mc_rdb_key *key, size_t first, const mc_record *record,
                           bool is_element)
{
    bool is_for_texts = mc_name_is_for_texts(key->name) && !mc_name_is_sequence(key->name);
    if ((key->kind == MC_RDB_LIST || key->kind == MC_RDB_STREAM) && !is_for_texts)
        return mc_hash_chain(mc_hash(key->name), first);
    mc_str name = key->name;
    if (!is_element && !mc_name_is_sequence(name) && (is_for_texts || record->owner.len))
        while (name.len && !strchr(":/|", name.ptr[name.len - 1]))
            name.len--;
    return mc_hash(name);
}

/* In "chat:ilse77" the name could as well be a session's, so it is an owner's only when that owner
 * is sought. A short one, as in "order:12", is too often something else. */
static void take_sought_owner(mc_reader *reader, mc_str name, mc_record *record)
{
    enum { SHORTEST_ID = 5 };
    if (record->owner.len || !reader->store->is_banned)
        return;
    for (mc_str part; name.len && mc_str_next(&name, ':', &part);) {
        bool is_number = true;
        for (size_t i = 0; i < part.len; i++)
            is_number &= g_ascii_isdigit(part.ptr[i]);
        if (part.len >= SHORTEST_ID && !is_number &&
            (mc_fields_is_sought_owner(reader, record->tenant, part) ||
             mc_fields_is_sought_owner(reader, MC_STR_NONE, part)))
            record->owner = part;
    }
}

/* LangGraph's store keeps an item as JSON under store:ID, and its vector under store_vectors:ID.
 * Returns whether the key is one of those. */
static bool take_langgraph(mc_reader *reader, const mc_rdb_key *key, const mc_value *item,
                           mc_record *record)
{
    mc_arena *arena = reader->arena;
    const char *mark = mc_str_find(key->name, MC_STR("_vectors:"));
    mc_str prefix = mc_value_get_str(item, "prefix");
    if (key->kind != MC_RDB_MODULE || !prefix.ptr || !mc_value_get(item, "key"))
        return false;
    if (mark && mc_value_get(item, "embedding")) {
        mc_str id = mc_str_between(mark + strlen("_vectors:"), mc_str_end(key->name));
        record->state = MC_STATE_COPY;
        record->where = MC_STR("vector store");
        record->of_container = record->container;
        record->of_key = mc_arena_join(arena, mc_str_between(key->name.ptr, mark), ':', id);
        record->text = MC_STR("");
    } else if (!mc_value_get(item, "value")) {
        return false;
    }
    mc_scope_take(reader, record, prefix, ".", MC_SCOPE_NAMESPACE, "prefix");
    return true;
}

static bool emit_record(mc_reader *reader, const mc_file *file, const mc_rdb_key *key, size_t first,
                        size_t count, GString *native, GError **error)
{
    mc_arena *arena = reader->arena;
    const mc_rdb_item *item = &key->items[first];
    mc_record record = record_in(reader, file, key);
    const mc_value *payload = take_value(reader, key, first, count, &record);
    bool is_scoped = take_langgraph(reader, key, payload, &record);
    double counter;
    if (record.state == MC_STATE_LIVE &&
        (!record.text.len || mc_value_real(mc_value_new_string(arena, record.text), &counter))) {
        record.id = record.key = key->name;
        return item->deleted || mc_fields_emit_secrets(reader, &record, error);
    }
    bool element =
        key->kind == MC_RDB_LIST || key->kind == MC_RDB_SET || key->kind == MC_RDB_SORTED_SET;
    mc_str part =
        element ? mc_content_key(item->field.ptr ? item->field : item->value, arena) : item->entry;
    record.id = record.key = mc_arena_join(arena, key->name, '#', part);
    if (key->kind == MC_RDB_LIST && !record.session.ptr && mc_str_is(record.kind, "message"))
        record.session = key->name;
    if (key->kind == MC_RDB_LIST)
        record.position =
            (int64_t)(mc_redis_newest_first(payload) ? key->count - 1 - first : first);
    if (!is_scoped)
        mc_scope_take(reader, &record, key->name, ":/|", MC_SCOPE_KEY, "@key");
    record.section = section_of(key, first, &record, element || key->kind == MC_RDB_STREAM);
    take_sought_owner(reader, key->name, &record);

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
        record.where = key->kind == MC_RDB_STREAM ? MC_STR("a stream's node") : MC_STR("the log");
    }
    if (reader->want & MC_WANT_NATIVE) {
        mc_redis_native(native, key, first, count);
        record.native = mc_str_of_string(native);
    }
    return (item->deleted && key->kind != MC_RDB_STREAM ? mc_reader_emit_deleted : mc_reader_emit)(
        reader, &record, payload, error);
}

bool mc_redis_emit_key(mc_reader *reader, const mc_file *file, const mc_rdb_key *key,
                       GError **error)
{
    g_autoptr(GString) native = g_string_new(NULL);
    mc_rdb_key named = *key;
    named.name = key->former.ptr ? key->former : key->name;
    for (size_t first = 0, count; first < key->count; first += count) {
        mc_arena_reset(reader->arena);
        count = mc_redis_record_size(key, first);
        if (!emit_record(reader, file, &named, first, count, native, error))
            return false;
    }
    return !(reader->want & MC_WANT_NAMES) || key->former.ptr ||
           emit_name(reader, file, key, native, error);
}

/* All that Redis holds is saved as strings, whatever it is. */
static bool reword_bytes(mc_rewording *rewording, mc_value *part)
{
    mc_value bytes = {.type = MC_VALUE_BYTES, .text = part->text};
    bool is_emptied = mc_reword_value(rewording, &bytes);
    part->text = bytes.text;
    return is_emptied;
}

bool mc_redis_reword(const mc_record *record, mc_str text, mc_str vector, GString *native,
                     GError **error)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    mc_value *value = mc_msgpack_parse(record->native, arena, error);
    if (!value)
        return false;
    mc_rewording rewording = {.record = record, .text = text, .vector = vector, .arena = arena};
    bool is_hash = mc_value_at(value, MC_REDIS_KIND)->integer == MC_RDB_HASH;
    /* Each item is a field and a value, and follows the value of the one before. */
    for (mc_value *last = (mc_value *)mc_value_at(value, MC_REDIS_ITEMS - 1), *field;
         (field = last->next) && field->next;) {
        bool is_emptied = reword_bytes(&rewording, field);
        is_emptied |= reword_bytes(&rewording, field->next);
        if (is_hash && is_emptied) {
            last->next = field->next->next;
            value->count -= 2;
        } else {
            last = field->next;
        }
    }
    mc_msgpack_append(native, value);
    return mc_reword_finish(&rewording, error);
}
