#include "format/bytes.h"
#include "format/rdb/codes.h"
#include "format/rdb/scan_private.h"

static void read_end(mc_rdb_scan *rdb)
{
    uint64_t computed = rdb->checksum,
             stored = mc_rdb_scan_has_checksum(rdb) ? mc_rdb_read_le(rdb, 8) : 0;
    if (stored && stored != computed) /* 0 means that checksums were turned off */
        mc_rdb_stop(rdb, MC_ERROR_CORRUPT, "the checksum is wrong");
    if (!rdb->error && !rdb->in_log && getc(rdb->file) != EOF)
        mc_rdb_stop(rdb, MC_ERROR_CORRUPT, "other data follows the snapshot");
    rdb->ended = true;
}

/* Reads what belongs to the snapshot rather than to a key. False if `code` starts no such part. */
static bool read_section(mc_rdb_scan *rdb, uint64_t code)
{
    if (code == MC_RDB_OPCODE_EOF) {
        read_end(rdb);
    } else if (code == MC_RDB_OPCODE_SELECTDB) {
        rdb->key.database = mc_rdb_read_length(rdb);
    } else if (code == MC_RDB_OPCODE_RESIZEDB || code == MC_RDB_OPCODE_SLOT_INFO) {
        mc_rdb_skip_lengths(rdb, code == MC_RDB_OPCODE_RESIZEDB ? 2 : 3);
    } else if (code == MC_RDB_OPCODE_AUX) {
        mc_rdb_read_string(rdb);
        mc_rdb_read_name(rdb);
    } else if (code == MC_RDB_OPCODE_FUNCTION2) {
        mc_rdb_read_name(rdb);
    } else if (code == MC_RDB_OPCODE_MODULE_AUX) {
        mc_rdb_read_module(rdb);
    } else {
        return false;
    }
    return true;
}

static bool read_attribute(mc_rdb_scan *rdb, uint64_t code)
{
    if (code == MC_RDB_OPCODE_EXPIRETIME_MS)
        rdb->key.expires = mc_rdb_time_of(mc_rdb_read_le(rdb, 8));
    else if (code == MC_RDB_OPCODE_EXPIRETIME)
        rdb->key.expires = mc_rdb_time_of(mc_rdb_read_le(rdb, 4) * 1000);
    else if (code == MC_RDB_OPCODE_IDLE)
        mc_rdb_read_length(rdb);
    else if (code == MC_RDB_OPCODE_FREQ)
        mc_rdb_read_le(rdb, 1);
    else if (code == MC_RDB_OPCODE_KEY_META && rdb->version < MC_RDB_FIRST_OF_VALKEY)
        mc_rdb_skip_metadata(rdb);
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
    while (read_attribute(rdb, code = mc_rdb_read_le(rdb, 1)));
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
        mc_rdb_read_key(rdb, code);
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
    mc_rdb_read_key(rdb, begin_key(rdb));
    return rdb->error ? fail_with(rdb, error) : &rdb->key;
}

unsigned mc_rdb_version_in(mc_str head)
{
    size_t name = mc_str_has_prefix(head, MC_STR("REDIS"))    ? 5
                  : mc_str_has_prefix(head, MC_STR("VALKEY")) ? 6
                                                              : 0;
    if (!name || head.len < MC_RDB_MAGIC_SIZE || head.ptr[name] != '0')
        return 0;
    return (unsigned)mc_rdb_number_in((mc_str){head.ptr + name, MC_RDB_MAGIC_SIZE - name});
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
    if (!(rdb->version = mc_rdb_version_in(mc_rdb_read_bytes(rdb, MC_RDB_MAGIC_SIZE)))) {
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
