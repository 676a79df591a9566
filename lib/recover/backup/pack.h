/* Folders of a backup's members: packed up again, or made ready for use. Until then,
 * their files are private and their links exist only in the list of members. */
#pragma once
#include "format/folder.h"

/* Writes what `folder` holds now to `fd`, with the modes, owners and links of `bundle`. The format
 * goes by the ending of `name` where that is not NULL and is known, and otherwise by `bundle`.
 * One file stays one file unless `name` is an archive's, and is compressed only if `name` says so.
 */
bool mc_folder_pack(const char *folder, const mc_bundle *bundle, const char *name, int fd,
                    GError **error);
/* Whether that format has a place for them. */
bool mc_folder_pack_keeps_acls(const mc_bundle *bundle, const char *name);

/* Gives what `folder` holds its modes, owners and links, and makes it durable. A link that would
 * lead outside is not made; it is added to `skipped`, as text. */
bool mc_folder_finish(const char *folder, const mc_bundle *bundle, GPtrArray *skipped,
                      GError **error);
