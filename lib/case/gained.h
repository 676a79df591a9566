/* What was added to a record whose earlier text is still all there. */
#pragma once
#include "archive/archive.h"
#include "store/record.h"

typedef struct {
    unsigned snapshot; /* the last that shows it without */
    GArray *sentences; /* their numbers, as size_t */
    size_t joint;      /* where the first was appended to a last line that had no ending; or 0 */
} mc_gain;

/* Maps each of `records` that a snapshot shows to have only gained sentences to its mc_gain. It
 * leaves out one whose earlier text was marked as poison, or is more like an order than the gain.
 */
GHashTable *mc_gains_find(mc_archive *archive, const GPtrArray *records, GError **error);
