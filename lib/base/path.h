/* Questions about paths. */
#pragma once
#include <stdbool.h>

/* Whether `path` is `folder` or lies below it, going by their spelling alone. */
bool mc_path_is_within(const char *path, const char *folder);

/* Whether `name`, which may have several parts, exists in `folder`. */
bool mc_folder_has(const char *folder, const char *name);
