/* A key's value, in each of its encodings. */
#include "format/bytes.h"
#include "format/rdb/codes.h"
#include "format/rdb/compact.h"
#include "format/rdb/scan_private.h"
#include "format/value.h"

#include <inttypes.h>

enum { STREAM_ID_SIZE = 16, QUICKLIST_PLAIN = 1 };
enum { STREAM_DELETED = 1, STREAM_SAME_FIELDS = 2 };

/* Counts down a loop, until an error. */
static bool more(const mc_rdb_scan *rdb, uint64_t *left)
{
    return !rdb->error && (*left)-- > 0;
}

static uint64_t take_number(mc_str *text)
{
    uint64_t number = 0;
    for (; text->len && g_ascii_isdigit(*text->ptr); *text = mc_str_skip(*text, 1))
        number = number * 10 + (uint64_t)(*text->ptr - '0');
    return number;
}

mc_rdb_id mc_rdb_id_in(mc_str text)
{
    uint64_t ms = take_number(&text);
    text = mc_str_skip(text, 1);
    return (mc_rdb_id){ms, take_number(&text)};
}

mc_str mc_rdb_id_text(mc_rdb_id id, mc_arena *arena)
{
    return mc_arena_printf(arena, "%" PRIu64 "-%" PRIu64, id.ms, id.sequence);
}

static mc_rdb_item *add_item(mc_rdb_scan *rdb, mc_str field, mc_str value)
{
    mc_rdb_item item = {.field = field, .value = value, .expires = MC_TIME_NONE};
    mc_rdb_may_hold(rdb, sizeof item);
    g_array_append_val(rdb->items, item);
    return &g_array_index(rdb->items, mc_rdb_item, rdb->items->len - 1);
}

static mc_str *read_pack(mc_rdb_scan *rdb, mc_rdb_pack pack, size_t *count)
{
    g_array_set_size(rdb->elements, 0);
    if (!mc_rdb_unpack(pack, mc_rdb_read_string(rdb), rdb->elements, rdb->arena))
        rdb->key.damage = "a packed list is damaged";
    *count = rdb->elements->len;
    return (mc_str *)rdb->elements->data;
}

/* An item takes `width` elements: a value; a field and a value; or those and an expiry. */
static void read_packed_items(mc_rdb_scan *rdb, mc_rdb_pack pack, size_t width)
{
    size_t count;
    const mc_str *at = read_pack(rdb, pack, &count);
    if (count % width)
        rdb->key.damage = "a packed list is damaged";
    for (; count >= width && !rdb->error; count -= width, at += width) {
        mc_rdb_item *item = add_item(rdb, width > 1 ? at[0] : MC_STR_NONE, at[width > 1]);
        if (width == 3)
            item->expires = mc_rdb_time_of(mc_rdb_number_in(at[2]));
    }
}

static mc_str read_score(mc_rdb_scan *rdb, uint64_t type)
{
    if (type == MC_RDB_TYPE_ZSET) {
        uint64_t len = mc_rdb_read_le(rdb, 1);
        return len < 253 ? mc_rdb_read_bytes(rdb, len)
                         : mc_str_of((const char *[]){"nan", "inf", "-inf"}[len - 253]);
    }
    uint64_t bits = mc_rdb_read_le(rdb, 8);
    mc_value score = {.type = MC_VALUE_REAL};
    memcpy(&score.real, &bits, sizeof bits);
    return mc_value_text(&score, rdb->arena);
}

/* The encodings that are a count and then that many elements. */
static void read_counted(mc_rdb_scan *rdb, uint64_t type)
{
    uint64_t earliest = type == MC_RDB_TYPE_HASH_METADATA ? mc_rdb_read_le(rdb, 8) : 0;
    for (uint64_t left = mc_rdb_read_length(rdb); more(rdb, &left);) {
        uint64_t after = type == MC_RDB_TYPE_HASH_METADATA ? mc_rdb_read_length(rdb) : 0;
        mc_str first = mc_rdb_read_string(rdb);
        if (rdb->key.kind == MC_RDB_SORTED_SET) {
            add_item(rdb, first, read_score(rdb, type));
        } else if (rdb->key.kind == MC_RDB_HASH) {
            mc_str value = mc_rdb_read_string(rdb);
            uint64_t expiry = type == MC_RDB_TYPE_VALKEY_HASH_2 ? mc_rdb_read_le(rdb, 8)
                              : after                           ? earliest + after - 1
                                                                : 0;
            add_item(rdb, first, value)->expires = mc_rdb_time_of(expiry);
        } else {
            add_item(rdb, MC_STR_NONE, first);
        }
    }
}

static void read_quicklist(mc_rdb_scan *rdb, uint64_t type)
{
    for (uint64_t left = mc_rdb_read_length(rdb); more(rdb, &left);) {
        if (type == MC_RDB_TYPE_LIST_QUICKLIST)
            read_packed_items(rdb, MC_RDB_ZIPLIST, 1);
        else if (mc_rdb_read_length(rdb) == QUICKLIST_PLAIN)
            add_item(rdb, MC_STR_NONE, mc_rdb_read_string(rdb));
        else
            read_packed_items(rdb, MC_RDB_LISTPACK, 1);
    }
}

/* A node lists the fields that its entries usually share, and then the entries, each with its id
 * as a difference from the node's. */
static bool read_stream_node(mc_rdb_scan *rdb)
{
    mc_cursor base = {.rest = mc_rdb_read_string(rdb)};
    uint64_t ms = mc_take_be(&base, 8), sequence = mc_take_be(&base, 8);
    size_t count;
    const mc_str *element = read_pack(rdb, MC_RDB_LISTPACK, &count);
    uint64_t shared = count >= 4 ? mc_rdb_number_in(element[2]) : 0;
    if (count < 4 || shared > count - 4)
        return false;
    for (size_t at = 4 + shared; at < count; at++) {
        if (count - at < 4)
            return false;
        uint64_t flags = mc_rdb_number_in(element[at]);
        mc_str id = mc_rdb_id_text((mc_rdb_id){ms + mc_rdb_number_in(element[at + 1]),
                                               sequence + mc_rdb_number_in(element[at + 2])},
                                   rdb->arena);
        bool same = flags & STREAM_SAME_FIELDS;
        at += 3;
        uint64_t fields = same ? shared : mc_rdb_number_in(element[at++]);
        if (fields > (count - at) / (same ? 1 : 2))
            return false;
        for (uint64_t i = 0; i < fields; i++) {
            mc_str field = same ? element[3 + i] : element[at++];
            mc_rdb_item *item = add_item(rdb, field, element[at++]);
            item->entry = id;
            item->deleted = flags & STREAM_DELETED;
        }
    }
    return true;
}

static void skip_consumer_group(mc_rdb_scan *rdb, uint64_t type)
{
    mc_rdb_note_name(rdb);
    mc_rdb_skip_lengths(rdb, type == MC_RDB_TYPE_STREAM_LISTPACKS ? 2 : 3);
    for (uint64_t pending = mc_rdb_read_length(rdb); more(rdb, &pending);) {
        mc_rdb_read_bytes(rdb, STREAM_ID_SIZE + 8);
        mc_rdb_read_length(rdb);
    }
    for (uint64_t consumers = mc_rdb_read_length(rdb); more(rdb, &consumers);) {
        mc_rdb_note_name(rdb);
        mc_rdb_read_bytes(rdb, type >= MC_RDB_TYPE_STREAM_LISTPACKS_3 ? 16 : 8);
        for (uint64_t pending = mc_rdb_read_length(rdb); more(rdb, &pending);)
            mc_rdb_read_bytes(rdb, STREAM_ID_SIZE);
    }
    for (uint64_t released = type >= MC_RDB_TYPE_STREAM_LISTPACKS_5 ? mc_rdb_read_length(rdb) : 0;
         more(rdb, &released);)
        mc_rdb_read_bytes(rdb, STREAM_ID_SIZE);
}

/* The ids by which a stream knows that a producer has sent an entry before. */
static void skip_producers(mc_rdb_scan *rdb)
{
    mc_rdb_skip_lengths(rdb, 2);
    for (uint64_t producers = mc_rdb_read_length(rdb); more(rdb, &producers);) {
        mc_rdb_read_string(rdb);
        for (uint64_t sent = mc_rdb_read_length(rdb); more(rdb, &sent);) {
            mc_rdb_read_string(rdb);
            mc_rdb_skip_lengths(rdb, 2);
        }
    }
    mc_rdb_skip_lengths(rdb, 2);
}

static mc_rdb_id read_id(mc_rdb_scan *rdb)
{
    uint64_t ms = mc_rdb_read_length(rdb);
    return (mc_rdb_id){ms, mc_rdb_read_length(rdb)};
}

static void read_stream(mc_rdb_scan *rdb, uint64_t type)
{
    for (uint64_t nodes = mc_rdb_read_length(rdb); more(rdb, &nodes);) {
        if (!read_stream_node(rdb))
            rdb->key.damage = "a stream node is damaged";
    }
    rdb->key.added = mc_rdb_read_length(rdb);
    rdb->key.last = read_id(rdb);
    if (type != MC_RDB_TYPE_STREAM_LISTPACKS) {
        read_id(rdb); /* of the first entry */
        rdb->key.last_deleted = read_id(rdb);
        rdb->key.added = mc_rdb_read_length(rdb);
    }
    rdb->is_saving = true;
    for (uint64_t groups = mc_rdb_read_length(rdb); more(rdb, &groups);)
        skip_consumer_group(rdb, type);
    if (type >= MC_RDB_TYPE_STREAM_LISTPACKS_4)
        skip_producers(rdb);
}

static mc_str read_array_element(mc_rdb_scan *rdb)
{
    uint64_t form = mc_rdb_read_length(rdb);
    if (form == MC_RDB_AS_INTEGER)
        return mc_arena_printf(rdb->arena, "%" PRId64, (int64_t)mc_rdb_read_le(rdb, 8));
    if (form > MC_RDB_AS_SHORT_STRING)
        mc_rdb_stop(rdb, MC_ERROR_CORRUPT, "an array is damaged");
    return form == MC_RDB_AS_REAL ? read_score(rdb, MC_RDB_TYPE_ARRAY) : mc_rdb_read_string(rdb);
}

static void read_array(mc_rdb_scan *rdb)
{
    uint64_t left = mc_rdb_read_length(rdb);
    rdb->key.cursor = mc_rdb_read_length(rdb) ? mc_rdb_read_length(rdb) + 1 : 0;
    while (more(rdb, &left)) {
        mc_str index = mc_arena_printf(rdb->arena, "%" PRIu64, mc_rdb_read_length(rdb));
        add_item(rdb, MC_STR_NONE, read_array_element(rdb))->entry = index;
    }
}

/* Returns how many values there were. */
static size_t read_tagged(mc_rdb_scan *rdb)
{
    size_t count = 0;
    for (uint64_t tag; (tag = mc_rdb_read_length(rdb)) != MC_RDB_TAG_END; count++) {
        if (tag == MC_RDB_TAG_SIGNED || tag == MC_RDB_TAG_UNSIGNED)
            mc_rdb_read_length(rdb);
        else if (tag == MC_RDB_TAG_FLOAT || tag == MC_RDB_TAG_DOUBLE)
            mc_rdb_read_le(rdb, tag == MC_RDB_TAG_FLOAT ? 4 : 8);
        else if (tag == MC_RDB_TAG_STRING)
            add_item(rdb, MC_STR_NONE, mc_rdb_read_string(rdb));
        else
            mc_rdb_stop(rdb, MC_ERROR_CORRUPT, "a module's value is damaged");
    }
    return count;
}

void mc_rdb_read_module(mc_rdb_scan *rdb)
{
    mc_rdb_read_length(rdb); /* the module's name and version */
    rdb->key.is_one_string = read_tagged(rdb) == 1 && rdb->items->len == 1;
}

void mc_rdb_skip_metadata(mc_rdb_scan *rdb)
{
    for (uint64_t left = mc_rdb_read_length(rdb); more(rdb, &left);) {
        mc_rdb_read_le(rdb, 4);
        read_tagged(rdb);
    }
    if (rdb->items->len)
        rdb->key.damage = "a module keeps text beside it, which is not read";
    g_array_set_size(rdb->items, 0);
}

typedef enum { UNKNOWN, SINGLE, COUNTED, PACKED, QUICKLIST, STREAM, ARRAY, MODULE } layout;

static const struct {
    mc_rdb_kind kind;
    layout layout;
    mc_rdb_pack pack;
    size_t width;
} types[256] = {
    [MC_RDB_TYPE_STRING] = {MC_RDB_STRING, .layout = SINGLE},
    [MC_RDB_TYPE_LIST] = {MC_RDB_LIST, .layout = COUNTED},
    [MC_RDB_TYPE_LIST_ZIPLIST] = {MC_RDB_LIST, PACKED, MC_RDB_ZIPLIST, 1},
    [MC_RDB_TYPE_LIST_QUICKLIST] = {MC_RDB_LIST, .layout = QUICKLIST},
    [MC_RDB_TYPE_LIST_QUICKLIST_2] = {MC_RDB_LIST, .layout = QUICKLIST},
    [MC_RDB_TYPE_SET] = {MC_RDB_SET, .layout = COUNTED},
    [MC_RDB_TYPE_SET_INTSET] = {MC_RDB_SET, PACKED, MC_RDB_INTSET, 1},
    [MC_RDB_TYPE_SET_LISTPACK] = {MC_RDB_SET, PACKED, MC_RDB_LISTPACK, 1},
    [MC_RDB_TYPE_ZSET] = {MC_RDB_SORTED_SET, .layout = COUNTED},
    [MC_RDB_TYPE_ZSET_2] = {MC_RDB_SORTED_SET, .layout = COUNTED},
    [MC_RDB_TYPE_ZSET_ZIPLIST] = {MC_RDB_SORTED_SET, PACKED, MC_RDB_ZIPLIST, 2},
    [MC_RDB_TYPE_ZSET_LISTPACK] = {MC_RDB_SORTED_SET, PACKED, MC_RDB_LISTPACK, 2},
    [MC_RDB_TYPE_HASH] = {MC_RDB_HASH, .layout = COUNTED},
    [MC_RDB_TYPE_VALKEY_HASH_2] = {MC_RDB_HASH, .layout = COUNTED},
    [MC_RDB_TYPE_HASH_METADATA] = {MC_RDB_HASH, .layout = COUNTED},
    [MC_RDB_TYPE_HASH_ZIPMAP] = {MC_RDB_HASH, PACKED, MC_RDB_ZIPMAP, 2},
    [MC_RDB_TYPE_HASH_ZIPLIST] = {MC_RDB_HASH, PACKED, MC_RDB_ZIPLIST, 2},
    [MC_RDB_TYPE_HASH_LISTPACK] = {MC_RDB_HASH, PACKED, MC_RDB_LISTPACK, 2},
    [MC_RDB_TYPE_HASH_LISTPACK_EX] = {MC_RDB_HASH, PACKED, MC_RDB_LISTPACK, 3},
    [MC_RDB_TYPE_STREAM_LISTPACKS] = {MC_RDB_STREAM, .layout = STREAM},
    [MC_RDB_TYPE_STREAM_LISTPACKS_2] = {MC_RDB_STREAM, .layout = STREAM},
    [MC_RDB_TYPE_STREAM_LISTPACKS_3] = {MC_RDB_STREAM, .layout = STREAM},
    [MC_RDB_TYPE_STREAM_LISTPACKS_4] = {MC_RDB_STREAM, .layout = STREAM},
    [MC_RDB_TYPE_STREAM_LISTPACKS_5] = {MC_RDB_STREAM, .layout = STREAM},
    [MC_RDB_TYPE_ARRAY] = {MC_RDB_ARRAY, .layout = ARRAY},
    [MC_RDB_TYPE_MODULE_2] = {MC_RDB_MODULE, .layout = MODULE},
};

void mc_rdb_read_key(mc_rdb_scan *rdb, uint64_t type)
{
    /* Nothing says how long a value is, so one that we do not know hides all that follows. */
    if (!types[type].layout ||
        (type == MC_RDB_TYPE_VALKEY_HASH_2 && rdb->version < MC_RDB_FIRST_OF_VALKEY))
        mc_rdb_stop(rdb, MC_ERROR_UNSUPPORTED,
                    "a value is damaged or of a type from a newer server");
    rdb->key.kind = types[type].kind;
    rdb->key.name = rdb->is_payload ? MC_STR("") : mc_rdb_read_name(rdb);
    rdb->key.type = (unsigned)type;
    rdb->is_saving = types[type].layout == MODULE;
    if (type == MC_RDB_TYPE_HASH_LISTPACK_EX)
        mc_rdb_read_le(rdb, 8); /* the earliest expiry */
    switch (types[type].layout) {
    case SINGLE:
        add_item(rdb, MC_STR_NONE, mc_rdb_read_string(rdb));
        break;
    case COUNTED:
        read_counted(rdb, type);
        break;
    case PACKED:
        read_packed_items(rdb, types[type].pack, types[type].width);
        break;
    case QUICKLIST:
        read_quicklist(rdb, type);
        break;
    case STREAM:
        read_stream(rdb, type);
        break;
    case MODULE:
        mc_rdb_read_module(rdb);
        break;
    case ARRAY:
        read_array(rdb);
        break;
    case UNKNOWN:
        break;
    }
    rdb->key.saved = rdb->is_saving ? mc_str_of_string(rdb->saved) : MC_STR_NONE;
    rdb->is_saving = false;
    rdb->key.end = rdb->offset;
    rdb->key.items = (const mc_rdb_item *)rdb->items->data;
    rdb->key.count = rdb->items->len;
}
