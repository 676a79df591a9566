#include "store/gone.h"
#include "store/agent_files.h"

#include <errno.h>

static bool is_missing(const char *location)
{
    struct stat info;
    return lstat(location, &info) < 0 && errno == ENOENT;
}

bool mc_was_deleted(const char *location)
{
    if (*location != '/')
        return false;
    g_autofree char *nearest = g_strdup(location);
    while (is_missing(nearest)) {
        g_autofree char *below = nearest;
        nearest = g_path_get_dirname(below);
    }
    g_autoptr(GDir) listing = g_dir_open(nearest, 0, NULL);
    if (!listing)
        return false;
    /* A disk that is not mounted leaves an empty folder, or none where it is mounted on demand. */
    if (!g_dir_read_name(listing))
        return mc_in_agent_folder(nearest);
    return strcmp(nearest, location) != 0 &&
           !g_regex_match_simple("^/(|mnt|net|home|(run/)?media(/[^/]+)?|run/user/.*)$", nearest,
                                 G_REGEX_RAW, 0);
}
