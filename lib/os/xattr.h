/* Extended attributes. Not every file system has them. Symlinks are followed. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

/* Reads a value as text. False if it is absent or empty, or if it and a NUL need more than `size`.
 */
bool mc_xattr_get(const char *path, const char *name, char *value, size_t size);

/* Both set errno on failure. */
bool mc_xattr_set(const char *path, const char *name, const char *value);
bool mc_xattr_remove(const char *path, const char *name);

/* Copies all that it can: some attributes may only be set by root, or by the system. Access
 * control lists become exactly those of `from`, or it fails and sets errno. */
bool mc_xattr_copy_all(const char *from, int to);
