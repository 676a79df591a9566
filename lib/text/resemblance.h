/* Finds which of many shingle sets a text resembles, without comparing it with each. */
#pragma once
#include "text/fingerprint.h"

typedef struct mc_resemblance mc_resemblance;

mc_resemblance *mc_resemblance_new(void);
void mc_resemblance_free(mc_resemblance *index);

/* `shingles` are ascending and must outlive the index. A set too small to judge by is left out. */
void mc_resemblance_add(mc_resemblance *index, const uint32_t *shingles, size_t count, uint32_t id);
/* Goes between the last addition and the first question. Threads may then ask at once. */
void mc_resemblance_finish(mc_resemblance *index);

/* Both replace the contents of `ids` (uint32_t), and return whether there are any. */

/* The sets of which `text` holds at least three shingles in five. `spare` (uint32_t) is workspace.
 */
bool mc_resemblance_similar(const mc_resemblance *index, const mc_text *text, GArray *spare,
                            GArray *ids);
/* The sets that hold every shingle of some stretch of ten tokens in `text`. An id may recur. */
bool mc_resemblance_fragments(const mc_resemblance *index, const mc_text *text, GArray *ids);
