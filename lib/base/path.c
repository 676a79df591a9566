#include "base/path.h"

#include <glib.h>
#include <string.h>

bool mc_path_is_within(const char *path, const char *folder)
{
    size_t len = strlen(folder);
    return len && strncmp(path, folder, len) == 0 &&
           (!path[len] || path[len] == '/' || folder[len - 1] == '/');
}

bool mc_folder_has(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return g_file_test(path, G_FILE_TEST_EXISTS);
}
