/* Fills the model's cache ahead of need, in one run or in shards. */
#pragma once
#include "archive/shard.h"
#include "case/meaning.h"

typedef struct {
    /* If it has a count, only that share of the sentences is embedded, and written to a part. */
    mc_shard shard;
    const char *part_folder;
    const char *const *merge; /* optional: parts, whose sentences need not be embedded again */
} mc_embedding_options;

typedef struct {
    char *part;     /* the path of the one that was written, or NULL; the caller's */
    uint64_t taken; /* sentences that the cache gained from parts */
} mc_embedding_result;

/* Embeds the sentences of the registered stores and their history, newest first. */
bool mc_case_index_meaning(mc_archive *archive, mc_estate *estate, mc_meaning *meaning,
                           const mc_embedding_options *options, mc_embedding_result *result,
                           GError **error);
