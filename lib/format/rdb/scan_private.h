/* What the parts of a scan share. */
#pragma once
#include "format/rdb/scan.h"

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

/* scan_input.c */

void mc_rdb_stop(mc_rdb_scan *rdb, mc_error_code code, const char *why);
bool mc_rdb_may_hold(mc_rdb_scan *rdb, uint64_t len);
mc_str mc_rdb_read_bytes(mc_rdb_scan *rdb, uint64_t len);
uint64_t mc_rdb_read_le(mc_rdb_scan *rdb, size_t width);
uint64_t mc_rdb_read_length(mc_rdb_scan *rdb);
void mc_rdb_skip_lengths(mc_rdb_scan *rdb, int count);
mc_str mc_rdb_read_string(mc_rdb_scan *rdb);
mc_str mc_rdb_read_name(mc_rdb_scan *rdb);
/* No record has it, and among the raw bytes its length may pass for its first letter. */
void mc_rdb_note_name(mc_rdb_scan *rdb);
mc_time mc_rdb_time_of(uint64_t ms);
uint64_t mc_rdb_number_in(mc_str text);

/* scan_value.c */

void mc_rdb_read_key(mc_rdb_scan *rdb, uint64_t type);
void mc_rdb_read_module(mc_rdb_scan *rdb);
/* What modules keep beside a key, each under a code of four bytes. It is no part of the value. */
void mc_rdb_skip_metadata(mc_rdb_scan *rdb);
