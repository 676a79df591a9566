/* Keys: "m" for the state, "s" and a serial number for a chunk's summary, "e" and a store for its
 * end, and "k", "i" or "c", a store and a level for a sorted run of identities, ids or chunks. Runs
 * are merged like the digits of a counter, since random inserts would rewrite most of a B-tree. */
#pragma once
#include "archive/snapshot/index.h"
#include "os/scratch.h"

#include <lmdb.h>
#include <xxhash.h>

enum { MC_INDEX_KEY_BYTES = 12, MC_INDEX_MOST_RUNS = 40 };
enum { MC_INDEX_BY_IDENTITY, MC_INDEX_BY_ID, MC_INDEX_BY_CHUNK, MC_INDEX_KINDS };

typedef struct {
    uint32_t layout, erasures;
    uint32_t summaries; /* how many it holds */
    uint32_t snapshots; /* how many it covers */
    mc_digest entry;    /* the hash of the last one's ledger entry, or of the first entry */
    uint8_t secret[XXH3_SECRET_SIZE_MIN + 56];
} mc_index_state;

typedef struct __attribute__((packed)) {
    uint8_t key[MC_INDEX_KEY_BYTES];
    uint32_t line;
} mc_index_item;

typedef struct {
    const mc_index_item *items;
    size_t count;
} mc_index_run;

typedef struct __attribute__((packed)) {
    char kind;
    uint32_t store;
    uint8_t level;
} mc_index_key;

struct mc_index {
    mc_archive *archive;
    mc_scratch *scratch;
    char *folder;
    MDB_env *env;
    MDB_txn *txn;
    MDB_dbi db;
    mc_index_state state;
    GHashTable *notes; /* by store */
    GString *content;
    unsigned runs_store; /* whose identities `runs` are; 0 for none */
    mc_index_run runs[MC_INDEX_MOST_RUNS];
};

#define MC_INDEX_VALUE(object) (&(MDB_val){sizeof(object), (void *)&(object)})

bool mc_index_fail(const mc_index *index, int rc, GError **error);
void mc_index_end_txn(mc_index *index);
int mc_index_begin_txn(mc_index *index, unsigned flags);
bool mc_index_get(mc_index *index, MDB_val *key, void *value, size_t size);
mc_index_key mc_index_run_key(int kind, unsigned store, size_t level);
mc_index_key mc_index_summary_key(uint32_t serial);
/* Largest first, and ended by an empty one. Returns their number. */
size_t mc_index_runs(mc_index *index, int kind, unsigned store,
                     mc_index_run runs[MC_INDEX_MOST_RUNS]);
XXH128_hash_t mc_index_hash_id(const mc_index *index, mc_str id);
XXH128_hash_t mc_index_hash_chunk(const mc_index *index, const mc_chunk_id *id);
bool mc_index_find_chunk(mc_index *index, unsigned store, const mc_chunk_id *id,
                         mc_chunk_summary *summary);
/* The index keeps the page size with which it was made, which need not be this kernel's. */
size_t mc_index_used_size(const mc_index *index);

/* What is to be saved next, by store. */
GHashTable *mc_index_notes_new(void);
/* Drops the repeats among a store's notes, once there are many. */
void mc_index_thin_notes(mc_index *index, unsigned store);
