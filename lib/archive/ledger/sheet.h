/* Sheets: the one form in which the archive keeps data. See memcase-archive(5).
 *
 * A sheet is a sparse sequence of numbered JSON lines, each with optional binary bytes, in chunks
 * of 64 numbers. Any line can give way to a tombstone without changing the digest of its chunk,
 * its sheet or the root over a folder of sheets. That is what makes erasure verifiable. */
#pragma once
#include "archive/git/repo.h"
#include "archive/ledger/digest.h"
#include "base/str.h"

#define MC_CHUNK_LINES 64u
#define MC_FOLDER_CHUNKS 256u

typedef struct {
    uint32_t number;
    bool erased;
    mc_str json;   /* the whole line, without its newline */
    mc_str binary; /* its bytes in the sidecar */
} mc_line;

/* Starts a line in an emptied `json`: `{"n":NUMBER`. Members follow, each after a comma. */
void mc_line_open(GString *json, uint32_t number);
/* Adds a fresh salt, without which the digest of an erased line would confirm a guess at it. */
void mc_line_add_salt(GString *json);
/* Ends the line, which has `binary_size` bytes in the sidecar. */
void mc_line_close(GString *json, size_t binary_size);
/* Replaces `json` with the tombstone of a line. */
void mc_line_bury(GString *json, uint32_t number, const mc_digest *digest);
/* For a tombstone, the digest that it holds. */
mc_digest mc_line_digest(const mc_line *line);

/* Where a chunk's files are. */
typedef struct {
    git_oid json, binary;
    uint32_t index; /* its lines are numbered from index * MC_CHUNK_LINES */
} mc_chunk_id;

/* For tables keyed by `mc_chunk_id *`. */
guint mc_chunk_id_hash(gconstpointer id);
gboolean mc_chunk_id_equal(gconstpointer a, gconstpointer b);

typedef struct {
    mc_chunk_id id;
    unsigned count;
    mc_line lines[MC_CHUNK_LINES]; /* ascending */
    GBytes *json, *binary;
} mc_chunk;

/* Replaces the contents of `chunk`, which starts out zeroed. Does nothing if it holds `id`. */
bool mc_chunk_load(mc_chunk *chunk, mc_repo *repo, const mc_chunk_id *id, GError **error);
/* The line with this number, or NULL. */
const mc_line *mc_chunk_line(const mc_chunk *chunk, uint32_t number);
mc_digest mc_chunk_digest(const mc_chunk *chunk);
void mc_chunk_clear(mc_chunk *chunk);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(mc_chunk, mc_chunk_clear)

/* Lists the mc_chunk_id of the sheet at `tree`, ascending. A file that has no place in a sheet is
 * MC_ERROR_CORRUPT. */
GArray *mc_sheet_chunks(mc_repo *repo, const git_oid *tree, GError **error);
/* The same, less the folders and chunks that `seen`, from mc_sheet_seen_new(), has met before. */
GArray *mc_sheet_unseen_chunks(mc_repo *repo, const git_oid *tree, GHashTable *seen,
                               GError **error);
GHashTable *mc_sheet_seen_new(void);

/* For walking folder by folder. `folders` is mc_repo_list() of a sheet. */

uint32_t mc_sheet_folder_count(const GArray *folders);
git_oid mc_sheet_folder(const GArray *folders, uint32_t number);
/* MC_FOLDER_CHUNKS of mc_chunk_id, with zeros where the folder has none. */
GArray *mc_sheet_folder_chunks(mc_repo *repo, const git_oid *folder, uint32_t number,
                               GError **error);

/* Returns false, with `error` set, to stop. */
typedef bool (*mc_line_visitor)(void *data, const mc_line *line, GError **error);
/* Visits each line in order, tombstones included. */
bool mc_sheet_each(mc_repo *repo, const git_oid *tree, mc_line_visitor visit, void *data,
                   GError **error);

/* A chunk or a sheet, with what the level above needs to know of it. */
typedef struct {
    mc_chunk_id id;
    mc_digest digest;
} mc_sealed_chunk;

typedef struct {
    char name[32];
    git_oid tree; /* zeros if it has no lines */
    mc_digest digest;
} mc_sealed_sheet;

/* Both sort their array. Sheets without lines are no part of a root. */
mc_digest mc_sheet_digest(GArray *sealed_chunks);
mc_digest mc_root_digest(GArray *sealed_sheets);
/* Works out the digest of the sheet at `tree` from its bytes, and shows each tombstone to `visit`
 * unless that is NULL. Chunks are read only once for each `seen`, which may be NULL. */
bool mc_sheet_measure(mc_repo *repo, const git_oid *tree, GHashTable *seen, mc_line_visitor visit,
                      void *data, mc_digest *digest, GError **error);
/* Puts the folder that holds these sheets. */
bool mc_root_put(mc_repo *repo, const GArray *sealed_sheets, git_oid *tree, GError **error);

/* Builds a sheet from lines and from chunks that exist already. */
typedef struct mc_sheet_writer mc_sheet_writer;

mc_sheet_writer *mc_sheet_writer_new(mc_repo *repo, const char *name);
/* The lines of a chunk must come together and ascending; chunks may come in any order. */
bool mc_sheet_writer_add(mc_sheet_writer *writer, const mc_line *line, GError **error);
void mc_sheet_writer_keep(mc_sheet_writer *writer, const mc_sealed_chunk *chunk);
/* One more than the highest number added. */
uint32_t mc_sheet_writer_next(const mc_sheet_writer *writer);
bool mc_sheet_writer_finish(mc_sheet_writer *writer, mc_sealed_sheet *sheet, GError **error);
/* Its mc_sealed_chunk, ascending, once finished. */
const GArray *mc_sheet_writer_chunks(const mc_sheet_writer *writer);
void mc_sheet_writer_free(mc_sheet_writer *writer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_sheet_writer, mc_sheet_writer_free)

/* Appends a number in decimal, several times as fast as printf. */
void mc_append_number(GString *out, uint64_t number);
