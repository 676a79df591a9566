/* Waits for the files in some folders to change. Folders are followed rather than files, so a file
 * that is replaced is still followed. */
#pragma once
#include "base/error.h"
#include "base/time.h"

typedef struct mc_changes mc_changes;

/* With `poll`, it never asks the kernel, and looks at each file every second. */
mc_changes *mc_changes_new(bool poll);
void mc_changes_free(mc_changes *changes);

/* Follows what lies directly in the absolute `folder`, until that is removed. Returns whether it
 * exists and was not followed yet. */
bool mc_changes_follow(mc_changes *changes, const char *folder);

/* Why it has fallen back to polling, or NULL. */
const char *mc_changes_trouble(const mc_changes *changes);

/* Adds to the set `paths`, which frees them, what was written, made, renamed or removed. Returns as
 * soon as there is any, after `most`, or on a signal; and says whether there was. */
bool mc_changes_wait(mc_changes *changes, mc_time most, GHashTable *paths);
