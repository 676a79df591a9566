/* The numbers and strings that a snapshot is made of. */
#include "base/limits.h"
#include "format/bytes.h"
#include "format/rdb/compact.h"
#include "format/rdb/scan_private.h"
#include "format/value.h"

#include <inttypes.h>
#include <lzf.h>

enum { LZF_MAX_RATIO = 90 };

void mc_rdb_stop(mc_rdb_scan *rdb, mc_error_code code, const char *why)
{
    if (!rdb->error)
        mc_fail(&rdb->error, code, "%s at byte %" PRIu64, why, rdb->offset);
}

bool mc_rdb_may_hold(mc_rdb_scan *rdb, uint64_t len)
{
    if (len > MC_MAX_RECORD_SIZE)
        mc_rdb_stop(rdb, MC_ERROR_LIMIT, "a value is larger than the limit of 64 MiB");
    else if ((rdb->held += len) > MC_MAX_DOCUMENT_SIZE)
        mc_rdb_stop(rdb, MC_ERROR_LIMIT, "a key holds more than the limit of 1 GiB");
    return !rdb->error;
}

static mc_str read_into(mc_rdb_scan *rdb, char *buffer, size_t len)
{
    if (!rdb->error && fread(buffer, 1, len, rdb->file) != len) {
        if (ferror(rdb->file))
            mc_fail_errno(&rdb->error, "cannot read");
        mc_rdb_stop(rdb, MC_ERROR_CORRUPT, "the snapshot is cut short");
    }
    if (rdb->error)
        return MC_STR("");
    rdb->offset += len;
    if (rdb->is_saving && mc_rdb_may_hold(rdb, len))
        mc_str_append(rdb->saved, (mc_str){buffer, len});
    rdb->checksum = mc_rdb_checksum(rdb->checksum, (mc_str){buffer, len});
    return (mc_str){buffer, len};
}

mc_str mc_rdb_read_bytes(mc_rdb_scan *rdb, uint64_t len)
{
    return len && mc_rdb_may_hold(rdb, len) ? read_into(rdb, mc_arena_alloc(rdb->arena, len), len)
                                            : MC_STR("");
}

uint64_t mc_rdb_read_le(mc_rdb_scan *rdb, size_t width)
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
        return (tag & 0x3f) << 8 | mc_rdb_read_le(rdb, 1);
    if (tag > 0x81)
        mc_rdb_stop(rdb, MC_ERROR_CORRUPT, "a length is damaged");
    return read_be(rdb, tag == 0x80 ? 4 : 8);
}

uint64_t mc_rdb_read_length(mc_rdb_scan *rdb)
{
    return finish_length(rdb, mc_rdb_read_le(rdb, 1));
}

void mc_rdb_skip_lengths(mc_rdb_scan *rdb, int count)
{
    while (count--)
        mc_rdb_read_length(rdb);
}

static mc_str read_compressed(mc_rdb_scan *rdb)
{
    uint64_t packed_len = mc_rdb_read_length(rdb), len = mc_rdb_read_length(rdb);
    mc_str packed = mc_rdb_read_bytes(rdb, packed_len);
    if (len && len <= packed.len * LZF_MAX_RATIO && mc_rdb_may_hold(rdb, len)) {
        char *bytes = mc_arena_alloc(rdb->arena, len);
        if (lzf_decompress(packed.ptr, (unsigned)packed.len, bytes, (unsigned)len) == len)
            return (mc_str){bytes, len};
    }
    rdb->key.damage = "a compressed value is damaged";
    return MC_STR("");
}

mc_str mc_rdb_read_string(mc_rdb_scan *rdb)
{
    uint64_t tag = mc_rdb_read_le(rdb, 1);
    if ((rdb->was_compressed = tag == 0xc3))
        return read_compressed(rdb);
    if (tag < 0xc0 || tag > 0xc2)
        return mc_rdb_read_bytes(rdb, finish_length(rdb, tag));
    size_t width = (size_t)1 << (tag - 0xc0);
    mc_cursor digits = {.rest = mc_rdb_read_bytes(rdb, width)};
    return mc_arena_printf(rdb->arena, "%" PRId64, mc_take_signed_le(&digits, width));
}

mc_str mc_rdb_read_name(mc_rdb_scan *rdb)
{
    mc_str name = mc_rdb_read_string(rdb);
    if (rdb->was_compressed)
        g_ptr_array_add(rdb->names, g_bytes_new(name.ptr, name.len));
    return name;
}

void mc_rdb_note_name(mc_rdb_scan *rdb)
{
    mc_str name = mc_rdb_read_string(rdb);
    g_ptr_array_add(rdb->names, g_bytes_new(name.ptr, name.len));
}

mc_time mc_rdb_time_of(uint64_t ms)
{
    return ms && ms < INT64_MAX / 1000 ? (mc_time)ms * 1000 : MC_TIME_NONE;
}

uint64_t mc_rdb_number_in(mc_str text)
{
    int64_t number;
    mc_value value = {.type = MC_VALUE_NUMBER, .text = text};
    return mc_value_integer(&value, &number) ? (uint64_t)number : 0;
}
