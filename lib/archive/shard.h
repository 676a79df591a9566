/* One job done in N independent shards, each of which leaves a part in a folder.
 *
 * A part is a line of JSON that says what it was made from, and then frames. They may hold records,
 * so each is encrypted and authenticated with a key made of the job's terms. */
#pragma once
#include "base/error.h"
#include "base/hash.h"

typedef struct {
    unsigned number, count; /* from 1 */
} mc_shard;

/* Reads "K/N". Fails with MC_ERROR_USAGE. */
bool mc_shard_parse(const char *text, mc_shard *shard, GError **error);

/* The number of the shard, of `count`, whose work the item is. */
static inline unsigned mc_shard_of(uint64_t item, unsigned count)
{
    return (unsigned)(item % count) + 1;
}

/* Something that all the parts and their merge must have in common. */
typedef struct {
    const char *key;   /* in a part's header */
    const char *other; /* completes "it used ..." */
    mc_digest digest;
} mc_shard_term;

typedef struct {
    const char *name;
    mc_shard_term terms[4]; /* those that are not needed have no key */
} mc_shard_job;

typedef struct mc_part_writer mc_part_writer;

/* Makes `folder` if need be. */
mc_part_writer *mc_part_writer_new(const char *folder, const mc_shard_job *job, mc_shard shard,
                                   GError **error);
/* `frame` is not empty. */
bool mc_part_writer_add(mc_part_writer *writer, mc_str frame, GError **error);
/* The part appears whole or not at all, in place of any earlier one. Returns its path. */
char *mc_part_writer_commit(mc_part_writer *writer, GError **error);
void mc_part_writer_free(mc_part_writer *writer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_part_writer, mc_part_writer_free)

typedef struct mc_parts mc_parts;

/* `paths` (NULL-terminated) are parts, or folders of them. Fails with MC_ERROR_VERIFY unless they
 * are each part of one run of `job`, once. */
mc_parts *mc_parts_open(const char *const *paths, const mc_shard_job *job, GError **error);
unsigned mc_parts_count(const mc_parts *parts);
/* The next frame of that part, or an empty one at its end. Fails with MC_ERROR_VERIFY if the part
 * is damaged or cut short. */
GBytes *mc_parts_next(mc_parts *parts, unsigned number, GError **error);
void mc_parts_free(mc_parts *parts);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_parts, mc_parts_free)
