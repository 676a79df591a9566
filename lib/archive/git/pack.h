/* Writes git objects as one pack and its index.
 *
 * libgit2's own pack builder searches for deltas, which costs twenty times as much and finds
 * little in files that change a line at a time. */
#pragma once
#include "archive/git/repo.h"

typedef struct mc_pack mc_pack;

/* An unfinished pack has a name that starts like this, which git too takes for a leftover. */
#define MC_PACK_TEMPORARY "tmp_pack_"

/* Starts a pack in `folder`, a repository's objects/pack. */
mc_pack *mc_pack_new(const char *folder, GError **error);

/* Adds an object and gives its id. It cannot be read back before mc_pack_finish(). */
bool mc_pack_add(mc_pack *pack, git_object_t type, const void *bytes, size_t size, git_oid *id,
                 GError **error);
bool mc_pack_holds(const mc_pack *pack, const git_oid *id);

/* Makes the pack durable and visible. */
bool mc_pack_finish(mc_pack *pack, GError **error);
/* "pack-<hash>" once finished. */
const char *mc_pack_name(const mc_pack *pack);

/* Removes the pack unless it was finished. */
void mc_pack_free(mc_pack *pack);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_pack, mc_pack_free)

/* Lists the git_oid of each object in the pack whose index is at `path`. */
GArray *mc_pack_list(const char *path, GError **error);
