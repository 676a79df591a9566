/* Values that are bytes rather than text. */
#pragma once
#include "store/reader.h"

/* The tree of a pickle or of msgpack; NULL for other bytes. */
mc_value *mc_blob_decode(mc_str bytes, mc_arena *arena);

/* Whether `bytes` could hold a text unseen: they are no text, digest or vector. */
bool mc_blob_is_opaque(mc_str bytes);

/* For such bytes where a text belongs: unless they can be decoded, the store is read only in part.
 */
void mc_blob_check(mc_reader *reader, mc_str container, mc_str bytes);
/* The same for each such cell of `row`, whose record has been filled. A row that is `dependent` on
 * another need have no text. */
void mc_blob_check_row(mc_reader *reader, const mc_value *row, const mc_record *record,
                       bool dependent);
