/* Bytes that could hold a text unseen make a store partly unreadable. */
#pragma once
#include "store/blob.h"
#include "store/reader.h"

/* Says, once for `container`, that the store is read only in part. */
void mc_blob_report(mc_reader *reader, mc_str container);
/* Counts a value among the store's opaque ones. */
void mc_blob_count(mc_reader *reader, mc_str bytes);
/* Reports and counts them if `bytes` are opaque and cannot be peeled. */
void mc_blob_check(mc_reader *reader, mc_str container, mc_str bytes);
/* The same for each cell of `row` that is not named as a vector, a digest or a key. */
void mc_blob_check_row(mc_reader *reader, mc_str container, const mc_value *row);
