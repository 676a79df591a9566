/* The keys of one snapshot as it has them. Private to format/rdb. */
#pragma once
#include "format/rdb/rdb.h"

typedef struct mc_rdb_scan mc_rdb_scan;

/* The number after "REDIS" or "VALKEY"; 0 if `head` starts no snapshot. */
unsigned mc_rdb_version_in(mc_str head);

/* `file` is borrowed, and stands at its start. With `in_log`, commands may follow the snapshot. */
mc_rdb_scan *mc_rdb_scan_open(FILE *file, bool in_log, GError **error);
void mc_rdb_scan_free(mc_rdb_scan *rdb);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_rdb_scan, mc_rdb_scan_free)

/* As mc_rdb_next(), but a stream's deleted entries are among its others. */
const mc_rdb_key *mc_rdb_scan_next(mc_rdb_scan *rdb, GError **error);
/* Of GBytes, for the caller to empty: the strings read so far that are no items, where they were
 * compressed. */
GPtrArray *mc_rdb_scan_names(const mc_rdb_scan *rdb);
/* Once the keys have ended: the key with this `start` again, less its database. */
const mc_rdb_key *mc_rdb_scan_key_at(mc_rdb_scan *rdb, uint64_t start, GError **error);

/* Reads what DUMP gives and RESTORE takes. `key` lives as long as the result, and has no name. */
mc_rdb_scan *mc_rdb_scan_payload(mc_str payload, const mc_rdb_key **key, GError **error);

bool mc_rdb_scan_has_checksum(const mc_rdb_scan *rdb);
/* How many bytes have been read. */
uint64_t mc_rdb_scan_offset(const mc_rdb_scan *rdb);

/* Valkey numbers its versions from here. */
enum { MC_RDB_FIRST_OF_VALKEY = 80 };

/* As in "17-3". A lone number is `ms`. */
mc_rdb_id mc_rdb_id_in(mc_str text);
mc_str mc_rdb_id_text(mc_rdb_id id, mc_arena *arena);

static inline int mc_rdb_id_compare(mc_rdb_id a, mc_rdb_id b)
{
    return MC_ORDER(a.ms, b.ms) ?: MC_ORDER(a.sequence, b.sequence);
}
