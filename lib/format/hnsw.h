/* The vectors in an hnswlib index as Chroma persists it: header.bin, data_level0.bin, length.bin
 * and index_metadata.pickle in one folder. The search graph is of no use to us and is not read. */
#pragma once
#include "base/arena.h"
#include "base/error.h"

typedef struct mc_hnsw mc_hnsw;

typedef struct {
    mc_str id; /* unknown once the id is deleted, or for a slot that no id leads to */
    uint64_t slot;
    bool deleted;
} mc_hnsw_entry;

/* An index that was never flushed, or has no folder yet, is empty.
 * Fails with MC_ERROR_CORRUPT if its files are damaged or disagree. */
mc_hnsw *mc_hnsw_open(const char *folder, GError **error);
void mc_hnsw_free(mc_hnsw *index);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_hnsw, mc_hnsw_free)

/* Every slot in use, deleted ones included: their vectors stay until the index is rebuilt. */
const mc_hnsw_entry *mc_hnsw_entries(const mc_hnsw *index, size_t *count);
const mc_hnsw_entry *mc_hnsw_find(const mc_hnsw *index, mc_str id);

/* The last write that the index holds, as Chroma 0.4 noted it; 0 in later versions. */
int64_t mc_hnsw_sequence(const mc_hnsw *index);

/* Little-endian float32. A cosine index keeps unit vectors, and their lengths apart; `cosine` puts
 * the two together again. Unknown on failure. */
mc_str mc_hnsw_vector(const mc_hnsw *index, const mc_hnsw_entry *entry, bool cosine,
                      mc_arena *arena, GError **error);
