/* Replaces what is in a folder that cannot itself be renamed, such as a mount point. It takes a
 * rename for each entry, where recover/backup/swap.h takes one in all. What was there is moved,
 * never removed; lost+found and our own folders stay. Paths are absolute. */
#pragma once
#include "base/error.h"

#include <stdint.h>

/* Whether `target` is such a folder: a mount point, or in a folder that we may not write. */
bool mc_refill_is_needed(const char *target);

bool mc_refill_is_vacant(const char *target);

/* The first free name in `target` for a folder that keeps its former entries. */
char *mc_refill_name(const char *target, const char *word);

/* The entries of `target` go to the new folder `aside`, and those of `folder` take their place.
 * Either may be NULL, and both lie in `target`. */
bool mc_refill(const char *target, const char *folder, const char *aside, GError **error);

/* Takes back an interrupted mc_refill() or, if `folder` had been taken, finishes it. */
bool mc_refill_settle(const char *target, GError **error);
/* Whether there is one to finish. */
bool mc_refill_is_pending(const char *target);

/* The inode of an entry of `folder`, by which a refill from it can be known; 0 if it has none. */
uint64_t mc_refill_witness(const char *folder);
/* Whether that entry is in `target`, or will be once it is settled. */
bool mc_refill_has_happened(const char *target, uint64_t witness);
