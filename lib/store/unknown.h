/* What to say of a file that no importer reads. */
#pragma once
#include "store/store.h"

/* Its format and how to convert it, if that is known; otherwise what it looks like. */
const char *mc_unknown_describe(const mc_file *file, mc_str head);

/* The same if the file is the sign of a whole folder of such, whose location then goes to
 * `*folder`; otherwise NULL. */
const char *mc_unknown_folder(const mc_file *file, mc_str head, char **folder);
