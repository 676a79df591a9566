/* Tells without reading them whether files have changed: by their inodes, sizes and both times. */
#pragma once
#include "base/hash.h"

/* Adds all that is at or below `paths` (text), following links, and the first and last bytes of
 * each file. False if one cannot be read or is no plain file, or was changed so lately that another
 * write could leave its times as they are. */
bool mc_stamp_paths(mc_sha256 *sha, const GPtrArray *paths);

/* Adds only what every machine sees alike of a shared file system: names, sizes and both times. A
 * file that cannot be reached is added as such. */
void mc_stamp_shared_paths(mc_sha256 *sha, const GPtrArray *paths);

/* Adds the running program's own file. */
bool mc_stamp_program(mc_sha256 *sha);
