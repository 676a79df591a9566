/* The LMDB index over snapshots. It is a cache of what the repository implies, holds hashes only,
 * and is rebuilt when it is missing, damaged or stale. One may be open at a time. */
#pragma once
#include "archive/snapshot/snapshot.h"

typedef struct mc_index mc_index;

/* Brings it up to date. Where the archive cannot be written, it is built in a scratch folder. */
mc_index *mc_index_open(mc_archive *archive, GError **error);
void mc_index_free(mc_index *index);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_index, mc_index_free)

/* Tells the versions of one record apart. It is keyed by a secret, so cannot be aimed at. */
typedef uint64_t mc_stamp;

enum {
    MC_STAMP_ABSENT = 0,
    MC_STAMP_ERASED = 1,
    MC_STAMP_RECORD = 2, /* set in all others */
    MC_STAMP_LIVE = 4,
};

mc_stamp mc_index_stamp(mc_index *index, const mc_record *record);

typedef struct {
    mc_digest digest;
    mc_stamp stamps[MC_CHUNK_LINES];
} mc_chunk_summary;

bool mc_index_chunk(mc_index *index, unsigned store, const mc_chunk_id *id,
                    mc_chunk_summary *summary, GError **error);

/* One more than the highest line number that the store has had. */
uint32_t mc_index_end(mc_index *index, unsigned store);

/* Gives the line number of the record with this identity, if it has one. */
bool mc_index_line(mc_index *index, unsigned store, const mc_identity *identity, uint32_t *line);

/* Refs and ids, made ready to be sought in any number of stores. */
typedef struct {
    GArray *refs, *ids;
} mc_index_names;

/* `names` ends with NULL. */
mc_index_names mc_index_names_of(mc_index *index, const char *const *names);
void mc_index_names_clear(mc_index_names *names);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(mc_index_names, mc_index_names_clear)

/* Appends the line numbers (uint32_t) of records that have had one of these refs or ids. */
void mc_index_lines_named(mc_index *index, unsigned store, const mc_index_names *names,
                          GArray *lines);

/* A writer notes what it adds, which spares reading it back. None of it is seen before saving. */

void mc_index_note_record(mc_index *index, unsigned store, uint32_t line, const mc_record *record,
                          const mc_identity *identity);
void mc_index_note_chunk(mc_index *index, unsigned store, const mc_chunk_id *id,
                         const mc_chunk_summary *summary);
/* Drops what was noted of one store. */
void mc_index_forget(mc_index *index, unsigned store);
/* Once `snapshot` is durable. */
bool mc_index_save(mc_index *index, const mc_snapshot *snapshot, GError **error);
