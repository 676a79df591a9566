/* The registered stores, kept up to date by what the file system says has changed. */
#pragma once
#include "archive/archive.h"
#include "os/changes.h"
#include "store/estate.h"

typedef struct mc_followed mc_followed;

/* Scans the registered paths, and has `changes` follow them. It must not outlive either. */
mc_followed *mc_followed_new(mc_archive *archive, mc_importers importers, mc_changes *changes,
                             GError **error);
void mc_followed_free(mc_followed *followed);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_followed, mc_followed_free)

const GPtrArray *mc_followed_stores(const mc_followed *followed);

/* Takes note that `path` has changed, and says whether that calls for a look. A log that grows does
 * not: it waits for the next. */
bool mc_followed_note(mc_followed *followed, const char *path);

/* Brings the stores up to date, and adds to `touched` those whose files were noted. If files have
 * come or gone it scans all paths again instead, and sets `*all`. */
bool mc_followed_refresh(mc_followed *followed, GPtrArray *touched, bool *all, GError **error);
