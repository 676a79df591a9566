/* Which archive is meant where the user names none. */
#pragma once
#include <glib.h>

/* The nearest .memcase in the working folder or above it, on the same file system; NULL if there is
 * none. An archive says which files memcase reads and edits, so one that someone else may have made
 * is passed over, and `refused` gains a text that says so. */
char *mc_archive_find(GPtrArray *refused);
