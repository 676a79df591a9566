/* Plain files and folders, taken as the members of a bundle. */
#pragma once
#include "format/bundle.h"

/* Each folder comes before what is in it. */
mc_bundle *mc_folder_list(const char *root, GError **error);

/* Copies what `fd` yields into a new private file. */
bool mc_folder_copy_content(int fd, const char *path, GError **error);

/* Copies the members of a folder, or one file with its SQLite side files, into the empty `folder`,
 * as mc_bundle_unpack() would. Adds their size to `*bytes`. */
mc_bundle *mc_folder_copy(const char *source, const char *folder, uint64_t *bytes, GError **error);
