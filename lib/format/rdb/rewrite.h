/* Writing keys and snapshots. Private to format/rdb. */
#pragma once
#include "format/rdb/scan.h"

/* Fails with MC_ERROR_UNSUPPORTED, for a key that cannot lose only some of its items. */
bool mc_rdb_refuse_part(mc_str name, const char *what, GError **error);

/* What RESTORE takes for a module's value, or for a stream that has come from a snapshot, with
 * those of its items that `keep` marks. */
GString *mc_rdb_payload(const mc_rdb_key *key, const bool *keep);

/* Gives the key the `values` that a filter has set, and returns whether there were any. */
bool mc_rdb_set_values(mc_rdb_key *key, const mc_str *values, mc_arena *arena);

typedef struct {
    mc_rdb_filter filter;
    void *data;
    /* Optional: whether a key is left out before it comes to the filter. */
    bool (*is_gone)(const mc_rdb_key *key, void *data);
    void *gone_data;
} mc_rdb_sieve;

/* As mc_rdb_rewrite(), for the snapshot at the start of `in`. */
bool mc_rdb_write_snapshot(FILE *in, bool in_log, mc_draft *out, const mc_rdb_sieve *sieve,
                           GError **error);
