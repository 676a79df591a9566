/* The immutable flag of a file or folder, as in chattr(1). It stops root's writes too. Only root
 * can change it, and not every file system has it. */
#pragma once
#include <stdbool.h>

/* False too where the flag cannot be read. */
bool mc_immutable_is_set(const char *path);

/* Whether mc_immutable_is_set() gives `wanted` afterwards. */
bool mc_immutable_set(const char *path, bool wanted);
