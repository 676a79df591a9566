/* The terminal interface.
 *
 * The process that draws never opens a store or the archive. All work is done in child processes,
 * which hand back finished grids of rows in shared memory. So the screen stays alive and small
 * whatever the size of the case, work can be cancelled, and a failure in it is only a message. */
#pragma once
#include "case/meaning.h"
#include "store/importer.h"

typedef struct {
    const char *archive;
    bool archive_named; /* so the commands that are shown must name it too */
    mc_importers importers;
    const char *const *paths; /* offered for registering; ends with NULL */
    mc_time now;
    bool now_named; /* so it stands still */
    mc_meaning_wish meaning;
    bool read_only, reveal, color;
} mc_tui_options;

/* Fails with MC_ERROR_CANCELLED after a signal. The terminal is restored either way. */
bool mc_tui_run(const mc_tui_options *options, GError **error);
