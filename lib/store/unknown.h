/* What to say of a file that no importer reads. */
#pragma once
#include "store/store.h"

/* Its format and how to convert it, if that is known; otherwise what it looks like. */
const char *mc_unknown_describe(const mc_file *file, mc_str head);
