/* A tar does not say which one it builds on. So the incremental tars around it are put in series
 * by their names and folders, and in order by their times. Private to this folder. */
#pragma once
#include "format/tar_listing.h"

/* An incremental tar, and what its name says. */
typedef struct {
    char *path, *location;
    mc_tar_listing *listing;
    char *subject; /* its name without dates, counters and the words for a level */
    bool is_plain; /* the name has none of those */
    bool says_full, says_increment, says_differential;
    int counter; /* as in inc-3.tar; or -1 */
    mc_time named, written;
} mc_tape;

/* Reads each tar once. */
typedef struct mc_tapes mc_tapes;
mc_tapes *mc_tapes_new(void);
void mc_tapes_free(mc_tapes *tapes);

/* NULL if it is no incremental tar. */
const mc_tape *mc_tape_at(mc_tapes *tapes, const char *path);
/* Those of its series that were made before it, oldest first. They are lent. */
GPtrArray *mc_tapes_before(mc_tapes *tapes, const mc_tape *tape);
/* Whether the counters show that one is missing after the last of `before`, which is not empty. */
bool mc_tape_follows_gap(const mc_tape *tape, const GPtrArray *before);
