/* Bytes that could hold a text unseen make a store partly unreadable. */
#pragma once
#include "store/blob.h"
#include "store/reader.h"

/* Says, once for `container`, that the store is read only in part. */
void mc_blob_report(mc_reader *reader, mc_str container);
/* Does so if `bytes` are opaque and cannot be peeled. */
void mc_blob_check(mc_reader *reader, mc_str container, mc_str bytes);
/* The same for each cell of `row` that is not named as a vector, a digest or a key. */
void mc_blob_check_row(mc_reader *reader, mc_str container, const mc_value *row);
/* Whether a cell is named so. Quantised vectors, digests and keys look like any other bytes. */
bool mc_blob_is_explained(const mc_value *cell, mc_str container);
