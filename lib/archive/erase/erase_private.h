/* What the planning of an erasure hands to its execution. */
#pragma once
#include "archive/erase/erase.h"
#include "archive/snapshot/snapshot_private.h"

struct mc_erasure_work {
    mc_archive *archive;
    mc_time start;
    GHashTable *lines;  /* digest -> mc_erased, whose mark is zeros if it leaves none */
    GHashTable *chunks; /* the JSON blob's git_oid -> mc_chunk_id, for those that hold such lines */
    char *owner;        /* of the request, or NULL */
};
