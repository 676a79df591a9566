/* MongoDB's GridFS keeps a file as an entry in one collection and its chunks in another. Chunks are
 * read one by one, so a text that lies across two is not seen, and none can go without the rest. */
#pragma once
#include "format/value.h"
#include "store/reader.h"

#define MC_GRIDFS_REFUSAL                                                                          \
    "a GridFS file would be corrupt if one of its documents were changed alone; delete or "        \
    "replace "                                                                                     \
    "the whole file on the server, as with mongofiles"

/* Whether `document` is a chunk, or the entry of a file. */
bool mc_gridfs_is_part(const mc_value *document);

/* Whether a file can still be read once `before` has become `after`. Either may be NULL. */
bool mc_gridfs_allows(const mc_value *before, const mc_value *after);

/* Says, once for `container`, that the store is read in part, if `document` is a chunk after the
 * first. */
void mc_gridfs_check(mc_reader *reader, mc_str container, const mc_value *document);
