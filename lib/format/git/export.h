/* Writes what a git repository holds as plain files, as mc_bundle_unpack() does for a tar. Damage
 * is no failure: it goes to the `damage` of the repository. */
#pragma once
#include "format/bundle.h"
#include "format/git/repository.h"

/* What all of a repository may unpack to. */
mc_bundle_budget mc_git_budget(const mc_git *git);

/* The files of one commit, with its time. `commit` may be NULL, for none. With `only`, a set of
 * paths as text, just those files and folders; each folder above one is in it with a closing slash.
 */
mc_bundle *mc_git_export(mc_git *git, const mc_git_commit *commit, GHashTable *only,
                         const char *folder, mc_bundle_budget *budget, GError **error);

/* All else that it holds, each version of a file once:
 *   COMMIT/PATH   under the newest commit that has it, unless the tip has it too
 *   unnamed/ID    what no commit has, such as a file that was staged and then changed
 *   messages.md   of commits and tags
 *   files/PATH    the repository's other files, such as its logs and those of Git LFS
 * Its `other_names` are the authors, refs and paths. */
mc_bundle *mc_git_export_past(mc_git *git, const char *folder, mc_bundle_budget *budget,
                              GError **error);
