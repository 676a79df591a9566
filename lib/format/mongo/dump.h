/* What mongodump writes: a file of documents for each collection, or one archive of them all. */
#pragma once
#include "base/error.h"
#include "format/value.h"
#include "os/file.h"

bool mc_mongo_dump_sniff(const char *path, mc_str head);
bool mc_mongo_archive_sniff(mc_str head);

typedef enum {
    MC_MONGO_FRAME,    /* an archive's own bytes */
    MC_MONGO_ABOUT,    /* it declares a collection */
    MC_MONGO_DOCUMENT, /* its size is right, but it has not been parsed */
    MC_MONGO_END,      /* of a collection, with the checksum of its documents */
} mc_mongo_piece_kind;

/* Lent for one call. The pieces of a file are all its bytes. */
typedef struct {
    mc_mongo_piece_kind kind;
    mc_str bytes;
    uint64_t offset;
    mc_str database; /* known only in an archive */
    mc_str collection;
    mc_str metadata; /* for MC_MONGO_ABOUT: its options and indexes, as JSON */
    mc_arena *arena; /* is reset after the call */
} mc_mongo_piece;

typedef bool (*mc_mongo_piece_fn)(const mc_mongo_piece *piece, void *data, GError **error);

/* `path` names the collection of a file that is no archive. Fails with MC_ERROR_CORRUPT where the
 * file is cut short, or a checksum is wrong. */
bool mc_mongo_dump_walk(int fd, const char *path, mc_mongo_piece_fn take, void *data,
                        GError **error);

/* Gives the documents that lie end to end in a part of the file. */
bool mc_mongo_dump_documents(int fd, uint64_t offset, uint64_t end, mc_mongo_piece_fn take,
                             void *data, GError **error);

/* The collection that a file of this name holds. */
mc_str mc_mongo_dump_collection(const char *path, mc_arena *arena);

/* What a document, or the `metadata` of a declaration, is to become. Unknown leaves a document out.
 */
typedef mc_str (*mc_mongo_filter_fn)(const mc_mongo_piece *piece, void *data);
/* Writes the file anew, with its checksums put right. */
bool mc_mongo_dump_rewrite(int fd, const char *path, mc_draft *out, mc_mongo_filter_fn filter,
                           void *data, GError **error);
