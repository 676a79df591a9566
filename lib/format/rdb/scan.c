#include "format/rdb/scan.h"
#include "base/limits.h"
#include "format/bytes.h"
#include "format/rdb/codes.h"
#include "format/rdb/compact.h"
#include "format/value.h"

#include <inttypes.h>
#include <lzf.h>

enum { LZF_MAX_RATIO = 90, STREAM_ID_SIZE = 16, QUICKLIST_PLAIN = 1 };
enum { STREAM_DELETED = 1, STREAM_SAME_FIELDS = 2 };

/* After the first error every read yields nothing, so loops need only test `error`. */
struct mc_rdb_scan {
    FILE *file;
    unsigned version;
    bool in_log, ended;
    bool is_payload; /* it has no names, and `file` is ours */
    bool is_saving;  /* what is read is added to `saved` */
    GString *saved;
    bool was_compressed; /* the last string */
    GPtrArray *names;
    uint64_t offset, checksum;
    GError *error;
    mc_arena *arena;
    size_t held; /* bytes, for this key */
    GArray *items, *elements;
    mc_rdb_key key;
};

static void stop(mc_rdb_scan *rdb, mc_error_code code, const char *why)
{
    if (!rdb->error)
        mc_fail(&rdb->error, code, "%s at byte %" PRIu64, why, rdb->offset);
}

static bool may_hold(mc_rdb_scan *rdb, uint64_t len)
{
    if (len > MC_MAX_RECORD_SIZE)
        stop(rdb, MC_ERROR_LIMIT, "a value is larger than the limit of 64 MiB");
    else if ((rdb->held += len) > MC_MAX_DOCUMENT_SIZE)
        stop(rdb, MC_ERROR_LIMIT, "a key holds more than the limit of 1 GiB");
    return !rdb->error;
}

static mc_str read_into(mc_rdb_scan *rdb, char *buffer, size_t len)
{
    if (!rdb->error && fread(buffer, 1, len, rdb->file) != len) {
        if (ferror(rdb->file))
            mc_fail_errno(&rdb->error, "cannot read");
        stop(rdb, MC_ERROR_CORRUPT, "the snapshot is cut short");
    }
    if (rdb->error)
        return MC_STR("");
    rdb->offset += len;
    if (rdb->is_saving && may_hold(rdb, len))
        mc_str_append(rdb->saved, (mc_str){buffer, len});
    rdb->checksum = mc_rdb_checksum(rdb->checksum, (mc_str){buffer, len});
    return (mc_str){buffer, len};
}

static mc_str read_bytes(mc_rdb_scan *rdb, uint64_t len)
{
    return len && may_hold(rdb, len) ? read_into(rdb, mc_arena_alloc(rdb->arena, len), len)
                                     : MC_STR("");
}

static uint64_t read_le(mc_rdb_scan *rdb, size_t width)
{
    char bytes[8];
    return mc_take_le(&(mc_cursor){.rest = read_into(rdb, bytes, width)}, width);
}

static uint64_t read_be(mc_rdb_scan *rdb, size_t width)
{
    char bytes[8];
    return mc_take_be(&(mc_cursor){.rest = read_into(rdb, bytes, width)}, width);
}

static uint64_t finish_length(mc_rdb_scan *rdb, uint64_t tag)
{
    if (tag < 0x40)
        return tag;
    if (tag < 0x80)
        return (tag & 0x3f) << 8 | read_le(rdb, 1);
    if (tag > 0x81)
        stop(rdb, MC_ERROR_CORRUPT, "a length is damaged");
    return read_be(rdb, tag == 0x80 ? 4 : 8);
}

static uint64_t read_length(mc_rdb_scan *rdb)
{
    return finish_length(rdb, read_le(rdb, 1));
}

static void skip_lengths(mc_rdb_scan *rdb, int count)
{
    while (count--)
        read_length(rdb);
}

/* Counts down a loop, until an error. */
static bool more(const mc_rdb_scan *rdb, uint64_t *left)
{
    return !rdb->error && (*left)-- > 0;
}

static mc_str read_compressed(mc_rdb_scan *rdb)
{
    uint64_t packed_len = read_length(rdb), len = read_length(rdb);
    mc_str packed = read_bytes(rdb, packed_len);
    if (len && len <= packed.len * LZF_MAX_RATIO && may_hold(rdb, len)) {
        char *bytes = mc_arena_alloc(rdb->arena, len);
        if (lzf_decompress(packed.ptr, (unsigned)packed.len, bytes, (unsigned)len) == len)
            return (mc_str){bytes, len};
    }
    rdb->key.damage = "a compressed value is damaged";
    return MC_STR("");
}

static mc_str read_string(mc_rdb_scan *rdb)
{
    uint64_t tag = read_le(rdb, 1);
    if ((rdb->was_compressed = tag == 0xc3))
        return read_compressed(rdb);
    if (tag < 0xc0 || tag > 0xc2)
        return read_bytes(rdb, finish_length(rdb, tag));
    size_t width = (size_t)1 << (tag - 0xc0);
    mc_cursor digits = {.rest = read_bytes(rdb, width)};
    return mc_arena_printf(rdb->arena, "%" PRId64, mc_take_signed_le(&digits, width));
}

static mc_str read_name(mc_rdb_scan *rdb)
{
    mc_str name = read_string(rdb);
    if (rdb->was_compressed)
        g_ptr_array_add(rdb->names, g_bytes_new(name.ptr, name.len));
    return name;
}

/* No record has it, and among the raw bytes its length may pass for its first letter. */
static void note_name(mc_rdb_scan *rdb)
{
    mc_str name = read_string(rdb);
    g_ptr_array_add(rdb->names, g_bytes_new(name.ptr, name.len));
}

static mc_time from_milliseconds(uint64_t ms)
{
    return ms && ms < INT64_MAX / 1000 ? (mc_time)ms * 1000 : MC_TIME_NONE;
}

static mc_rdb_item *add_item(mc_rdb_scan *rdb, mc_str field, mc_str value)
{
    mc_rdb_item item = {.field = field, .value = value, .expires = MC_TIME_NONE};
    may_hold(rdb, sizeof item);
    g_array_append_val(rdb->items, item);
    return &g_array_index(rdb->items, mc_rdb_item, rdb->items->len - 1);
}

static uint64_t number_in(mc_str text)
{
    int64_t number;
    mc_value value = {.type = MC_VALUE_NUMBER, .text = text};
    return mc_value_integer(&value, &number) ? (uint64_t)number : 0;
}

static mc_str *read_pack(mc_rdb_scan *rdb, mc_rdb_pack pack, size_t *count)
{
    g_array_set_size(rdb->elements, 0);
    if (!mc_rdb_unpack(pack, read_string(rdb), rdb->elements, rdb->arena))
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
            item->expires = from_milliseconds(number_in(at[2]));
    }
}

static mc_str read_score(mc_rdb_scan *rdb, uint64_t type)
{
    if (type == MC_RDB_TYPE_ZSET) {
        uint64_t len = read_le(rdb, 1);
        return len < 253 ? read_bytes(rdb, len)
                         : mc_str_of((const char *[]){"nan", "inf", "-inf"}[len - 253]);
    }
    uint64_t bits = read_le(rdb, 8);
    mc_value score = {.type = MC_VALUE_REAL};
    memcpy(&score.real, &bits, sizeof bits);
    return mc_value_text(&score, rdb->arena);
}

/* The encodings that are a count and then that many elements. */
static void read_counted(mc_rdb_scan *rdb, uint64_t type)
{
    uint64_t earliest = type == MC_RDB_TYPE_HASH_METADATA ? read_le(rdb, 8) : 0;
    for (uint64_t left = read_length(rdb); more(rdb, &left);) {
        uint64_t after = type == MC_RDB_TYPE_HASH_METADATA ? read_length(rdb) : 0;
        mc_str first = read_string(rdb);
        if (rdb->key.kind == MC_RDB_SORTED_SET) {
            add_item(rdb, first, read_score(rdb, type));
        } else if (rdb->key.kind == MC_RDB_HASH) {
            mc_str value = read_string(rdb);
            uint64_t expiry = type == MC_RDB_TYPE_VALKEY_HASH_2 ? read_le(rdb, 8)
                              : after                           ? earliest + after - 1
                                                                : 0;
            add_item(rdb, first, value)->expires = from_milliseconds(expiry);
        } else {
            add_item(rdb, MC_STR_NONE, first);
        }
    }
}

static void read_quicklist(mc_rdb_scan *rdb, uint64_t type)
{
    for (uint64_t left = read_length(rdb); more(rdb, &left);) {
        if (type == MC_RDB_TYPE_LIST_QUICKLIST)
            read_packed_items(rdb, MC_RDB_ZIPLIST, 1);
        else if (read_length(rdb) == QUICKLIST_PLAIN)
            add_item(rdb, MC_STR_NONE, read_string(rdb));
        else
            read_packed_items(rdb, MC_RDB_LISTPACK, 1);
    }
}

/* A node lists the fields that its entries usually share, and then the entries, each with its id
 * as a difference from the node's. */
static bool read_stream_node(mc_rdb_scan *rdb)
{
    mc_cursor base = {.rest = read_string(rdb)};
    uint64_t ms = mc_take_be(&base, 8), sequence = mc_take_be(&base, 8);
    size_t count;
    const mc_str *element = read_pack(rdb, MC_RDB_LISTPACK, &count);
    uint64_t shared = count >= 4 ? number_in(element[2]) : 0;
    if (count < 4 || shared > count - 4)
        return false;
    for (size_t at = 4 + shared; at < count; at++) {
        if (count - at < 4)
            return false;
        uint64_t flags = number_in(element[at]);
        mc_str id = mc_rdb_id_text(
            (mc_rdb_id){ms + number_in(element[at + 1]), sequence + number_in(element[at + 2])},
            rdb->arena);
        bool same = flags & STREAM_SAME_FIELDS;
        at += 3;
        uint64_t fields = same ? shared : number_in(element[at++]);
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
    note_name(rdb);
    skip_lengths(rdb, type == MC_RDB_TYPE_STREAM_LISTPACKS ? 2 : 3);
    for (uint64_t pending = read_length(rdb); more(rdb, &pending);) {
        read_bytes(rdb, STREAM_ID_SIZE + 8);
        read_length(rdb);
    }
    for (uint64_t consumers = read_length(rdb); more(rdb, &consumers);) {
        note_name(rdb);
        read_bytes(rdb, type >= MC_RDB_TYPE_STREAM_LISTPACKS_3 ? 16 : 8);
        for (uint64_t pending = read_length(rdb); more(rdb, &pending);)
            read_bytes(rdb, STREAM_ID_SIZE);
    }
    for (uint64_t released = type >= MC_RDB_TYPE_STREAM_LISTPACKS_5 ? read_length(rdb) : 0;
         more(rdb, &released);)
        read_bytes(rdb, STREAM_ID_SIZE);
}

/* The ids by which a stream knows that a producer has sent an entry before. */
static void skip_producers(mc_rdb_scan *rdb)
{
    skip_lengths(rdb, 2);
    for (uint64_t producers = read_length(rdb); more(rdb, &producers);) {
        read_string(rdb);
        for (uint64_t sent = read_length(rdb); more(rdb, &sent);) {
            read_string(rdb);
            skip_lengths(rdb, 2);
        }
    }
    skip_lengths(rdb, 2);
}

static mc_rdb_id read_id(mc_rdb_scan *rdb)
{
    uint64_t ms = read_length(rdb);
    return (mc_rdb_id){ms, read_length(rdb)};
}

static void read_stream(mc_rdb_scan *rdb, uint64_t type)
{
    for (uint64_t nodes = read_length(rdb); more(rdb, &nodes);) {
        if (!read_stream_node(rdb))
            rdb->key.damage = "a stream node is damaged";
    }
    rdb->key.added = read_length(rdb);
    rdb->key.last = read_id(rdb);
    if (type != MC_RDB_TYPE_STREAM_LISTPACKS) {
        read_id(rdb); /* of the first entry */
        rdb->key.last_deleted = read_id(rdb);
        rdb->key.added = read_length(rdb);
    }
    rdb->is_saving = true;
    for (uint64_t groups = read_length(rdb); more(rdb, &groups);)
        skip_consumer_group(rdb, type);
    if (type >= MC_RDB_TYPE_STREAM_LISTPACKS_4)
        skip_producers(rdb);
}

static mc_str read_array_element(mc_rdb_scan *rdb)
{
    uint64_t form = read_length(rdb);
    if (form == MC_RDB_AS_INTEGER)
        return mc_arena_printf(rdb->arena, "%" PRId64, (int64_t)read_le(rdb, 8));
    if (form > MC_RDB_AS_SHORT_STRING)
        stop(rdb, MC_ERROR_CORRUPT, "an array is damaged");
    return form == MC_RDB_AS_REAL ? read_score(rdb, MC_RDB_TYPE_ARRAY) : read_string(rdb);
}

static void read_array(mc_rdb_scan *rdb)
{
    uint64_t left = read_length(rdb);
    rdb->key.cursor = read_length(rdb) ? read_length(rdb) + 1 : 0;
    while (more(rdb, &left)) {
        mc_str index = mc_arena_printf(rdb->arena, "%" PRIu64, read_length(rdb));
        add_item(rdb, MC_STR_NONE, read_array_element(rdb))->entry = index;
    }
}

/* Returns how many values there were. */
static size_t read_tagged(mc_rdb_scan *rdb)
{
    size_t count = 0;
    for (uint64_t tag; (tag = read_length(rdb)) != MC_RDB_TAG_END; count++) {
        if (tag == MC_RDB_TAG_SIGNED || tag == MC_RDB_TAG_UNSIGNED)
            read_length(rdb);
        else if (tag == MC_RDB_TAG_FLOAT || tag == MC_RDB_TAG_DOUBLE)
            read_le(rdb, tag == MC_RDB_TAG_FLOAT ? 4 : 8);
        else if (tag == MC_RDB_TAG_STRING)
            add_item(rdb, MC_STR_NONE, read_string(rdb));
        else
            stop(rdb, MC_ERROR_CORRUPT, "a module's value is damaged");
    }
    return count;
}

static void read_module(mc_rdb_scan *rdb)
{
    read_length(rdb); /* the module's name and version */
    rdb->key.is_one_string = read_tagged(rdb) == 1 && rdb->items->len == 1;
}

/* What modules keep beside a key, each under a code of four bytes. It is no part of the value. */
static void skip_metadata(mc_rdb_scan *rdb)
{
    for (uint64_t left = read_length(rdb); more(rdb, &left);) {
        read_le(rdb, 4);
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

static void read_key(mc_rdb_scan *rdb, uint64_t type)
{
    /* Nothing says how long a value is, so one that we do not know hides all that follows. */
    if (!types[type].layout ||
        (type == MC_RDB_TYPE_VALKEY_HASH_2 && rdb->version < MC_RDB_FIRST_OF_VALKEY))
        stop(rdb, MC_ERROR_UNSUPPORTED, "a value is damaged or of a type from a newer server");
    rdb->key.kind = types[type].kind;
    rdb->key.name = rdb->is_payload ? MC_STR("") : read_name(rdb);
    rdb->key.type = (unsigned)type;
    rdb->is_saving = types[type].layout == MODULE;
    if (type == MC_RDB_TYPE_HASH_LISTPACK_EX)
        read_le(rdb, 8); /* the earliest expiry */
    switch (types[type].layout) {
    case SINGLE:
        add_item(rdb, MC_STR_NONE, read_string(rdb));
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
        read_module(rdb);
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

static void read_end(mc_rdb_scan *rdb)
{
    uint64_t computed = rdb->checksum, stored = mc_rdb_scan_has_checksum(rdb) ? read_le(rdb, 8) : 0;
    if (stored && stored != computed) /* 0 means that checksums were turned off */
        stop(rdb, MC_ERROR_CORRUPT, "the checksum is wrong");
    if (!rdb->error && !rdb->in_log && getc(rdb->file) != EOF)
        stop(rdb, MC_ERROR_CORRUPT, "other data follows the snapshot");
    rdb->ended = true;
}

/* Reads what belongs to the snapshot rather than to a key. False if `code` starts no such part. */
static bool read_section(mc_rdb_scan *rdb, uint64_t code)
{
    if (code == MC_RDB_OPCODE_EOF) {
        read_end(rdb);
    } else if (code == MC_RDB_OPCODE_SELECTDB) {
        rdb->key.database = read_length(rdb);
    } else if (code == MC_RDB_OPCODE_RESIZEDB || code == MC_RDB_OPCODE_SLOT_INFO) {
        skip_lengths(rdb, code == MC_RDB_OPCODE_RESIZEDB ? 2 : 3);
    } else if (code == MC_RDB_OPCODE_AUX) {
        read_string(rdb);
        read_name(rdb);
    } else if (code == MC_RDB_OPCODE_FUNCTION2) {
        read_name(rdb);
    } else if (code == MC_RDB_OPCODE_MODULE_AUX) {
        read_module(rdb);
    } else {
        return false;
    }
    return true;
}

static bool read_attribute(mc_rdb_scan *rdb, uint64_t code)
{
    if (code == MC_RDB_OPCODE_EXPIRETIME_MS)
        rdb->key.expires = from_milliseconds(read_le(rdb, 8));
    else if (code == MC_RDB_OPCODE_EXPIRETIME)
        rdb->key.expires = from_milliseconds(read_le(rdb, 4) * 1000);
    else if (code == MC_RDB_OPCODE_IDLE)
        read_length(rdb);
    else if (code == MC_RDB_OPCODE_FREQ)
        read_le(rdb, 1);
    else if (code == MC_RDB_OPCODE_KEY_META && rdb->version < MC_RDB_FIRST_OF_VALKEY)
        skip_metadata(rdb);
    else
        return false;
    return true;
}

/* Reads a key's attributes, if it has any, and gives the code that follows them. */
static uint64_t begin_key(mc_rdb_scan *rdb)
{
    mc_rdb_key *key = &rdb->key;
    mc_arena_reset(rdb->arena);
    g_array_set_size(rdb->items, 0);
    g_string_truncate(rdb->saved, 0);
    rdb->held = 0;
    *key = (mc_rdb_key){.database = key->database,
                        .expires = MC_TIME_NONE,
                        .start = rdb->offset,
                        .version = rdb->version};
    uint64_t code;
    do
        key->body = rdb->offset;
    while (read_attribute(rdb, code = read_le(rdb, 1)));
    return code;
}

static const mc_rdb_key *fail_with(const mc_rdb_scan *rdb, GError **error)
{
    if (rdb->error)
        g_propagate_error(error, g_error_copy(rdb->error));
    return NULL;
}

const mc_rdb_key *mc_rdb_scan_next(mc_rdb_scan *rdb, GError **error)
{
    while (!rdb->error && !rdb->ended) {
        uint64_t code = begin_key(rdb);
        if (read_section(rdb, code))
            continue;
        read_key(rdb, code);
        if (!rdb->error)
            return &rdb->key;
    }
    return fail_with(rdb, error);
}

const mc_rdb_key *mc_rdb_scan_key_at(mc_rdb_scan *rdb, uint64_t start, GError **error)
{
    g_clear_error(&rdb->error);
    if (fseeko(rdb->file, (off_t)(rdb->offset = start), SEEK_SET) < 0)
        mc_fail_errno(&rdb->error, "cannot read");
    read_key(rdb, begin_key(rdb));
    return rdb->error ? fail_with(rdb, error) : &rdb->key;
}

unsigned mc_rdb_version_in(mc_str head)
{
    size_t name = mc_str_has_prefix(head, MC_STR("REDIS"))    ? 5
                  : mc_str_has_prefix(head, MC_STR("VALKEY")) ? 6
                                                              : 0;
    if (!name || head.len < MC_RDB_MAGIC_SIZE || head.ptr[name] != '0')
        return 0;
    return (unsigned)number_in((mc_str){head.ptr + name, MC_RDB_MAGIC_SIZE - name});
}

static mc_rdb_scan *new_scan(FILE *file)
{
    mc_rdb_scan *rdb = g_new(mc_rdb_scan, 1);
    *rdb = (mc_rdb_scan){
        .file = file,
        .saved = g_string_new(NULL),
        .names = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref),
        .arena = mc_arena_new(),
        .items = g_array_new(FALSE, FALSE, sizeof(mc_rdb_item)),
        .elements = g_array_new(FALSE, FALSE, sizeof(mc_str)),
    };
    return rdb;
}

mc_rdb_scan *mc_rdb_scan_open(FILE *file, bool in_log, GError **error)
{
    g_autoptr(mc_rdb_scan) rdb = new_scan(file);
    rdb->in_log = in_log;
    if (!(rdb->version = mc_rdb_version_in(read_bytes(rdb, MC_RDB_MAGIC_SIZE)))) {
        mc_fail(error, MC_ERROR_CORRUPT, "not a Redis snapshot");
        return NULL;
    }
    return g_steal_pointer(&rdb);
}

mc_rdb_scan *mc_rdb_scan_payload(mc_str payload, const mc_rdb_key **key, GError **error)
{
    enum { TRAILER_SIZE = 10 }; /* the version and a checksum */
    size_t len = payload.len - TRAILER_SIZE;
    FILE *file = payload.len > TRAILER_SIZE ? fmemopen((char *)payload.ptr, len, "rb") : NULL;
    if (!file) {
        mc_fail(error, MC_ERROR_CORRUPT, "a dumped value is cut short");
        return NULL;
    }
    g_autoptr(mc_rdb_scan) rdb = new_scan(file);
    rdb->is_payload = true;
    rdb->version = (unsigned)mc_take_le(&(mc_cursor){.rest = mc_str_skip(payload, len)}, 2);
    *key = mc_rdb_scan_key_at(rdb, 0, error);
    return *key ? g_steal_pointer(&rdb) : NULL;
}

GPtrArray *mc_rdb_scan_names(const mc_rdb_scan *rdb)
{
    return rdb->names;
}

bool mc_rdb_scan_has_checksum(const mc_rdb_scan *rdb)
{
    return rdb->version >= MC_RDB_FIRST_WITH_CHECKSUM;
}

uint64_t mc_rdb_scan_offset(const mc_rdb_scan *rdb)
{
    return rdb->offset;
}

void mc_rdb_scan_free(mc_rdb_scan *rdb)
{
    if (!rdb)
        return;
    if (rdb->is_payload)
        fclose(rdb->file);
    g_clear_error(&rdb->error);
    mc_arena_free(rdb->arena);
    g_string_free(rdb->saved, TRUE);
    g_ptr_array_unref(rdb->names);
    g_array_unref(rdb->items);
    g_array_unref(rdb->elements);
    g_free(rdb);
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
