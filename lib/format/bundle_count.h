/* Counting a bundle's members without unpacking them, which is many times faster. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

/* How many members the zip in `fd` says it has; 0 if it is none, or not in the format that over
 * 65,535 need. libarchive reads a zip's whole directory before it gives the first member. */
uint64_t mc_zip_declared_members(int fd);

/* Whether the bundle in `file` and those nested in it have more than MC_MAX_BUNDLE_MEMBERS. Only
 * nested bundles are written, to nameless files in `folder`. What lies behind damage or another
 * limit is not counted, so false proves nothing. */
bool mc_bundle_has_too_many(const char *file, const char *folder);
