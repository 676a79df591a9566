/* Values that are bytes rather than text. */
#pragma once
#include "store/reader.h"

/* The tree of a pickle or of msgpack; NULL for other bytes. */
mc_value *mc_blob_decode(mc_str bytes, mc_arena *arena);

/* Whether `bytes` could hold a text unseen: they are no text, digest or vector. */
bool mc_blob_is_opaque(mc_str bytes);

/* Whether they are a picture, sound, video or PDF, or a vector of 16-bit numbers. */
bool mc_blob_is_wordless(mc_str bytes);

/* Says, once for `container`, that the store is read only in part. */
void mc_blob_report(mc_reader *reader, mc_str container);
/* Does so if `bytes` are opaque and cannot be peeled. */
void mc_blob_check(mc_reader *reader, mc_str container, mc_str bytes);
/* The same for each cell of `row` that is not named as a vector, a digest or a key. */
void mc_blob_check_row(mc_reader *reader, mc_str container, const mc_value *row);
