#include "archive/find.h"
#include "archive/archive.h"
#include "format/git/library.h"

#include <sys/stat.h>
#include <unistd.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_repository, git_repository_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_index, git_index_free)

/* `folder` is absolute. A submodule counts as a file of that name. */
static bool git_tracks_archive_in(const char *folder)
{
    g_autoptr(git_repository) repository = NULL;
    g_autoptr(git_index) index = NULL;
    mc_libgit2_start();
    if (git_repository_open_ext(&repository, folder, 0, NULL) < 0 ||
        git_repository_is_bare(repository) || git_repository_index(&index, repository) < 0)
        return false;
    g_autofree char *path = g_build_filename(folder, MC_ARCHIVE_DEFAULT, NULL);
    const char *top = git_repository_workdir(repository);
    if (!g_str_has_prefix(path, top))
        return false;
    g_autofree char *inside = g_strconcat(path + strlen(top), "/", NULL);
    return git_index_find(NULL, index, path + strlen(top)) == 0 ||
           git_index_find_prefix(NULL, index, inside) == 0;
}

/* In the working folder, root may use another user's archive, and a user one that they have
 * committed themselves: memcase makes it private, which a checkout does not. */
static const char *why_refused(const char *folder, const char *path, bool is_here)
{
    struct stat info;
    if (lstat(path, &info) < 0)
        return NULL;
    bool is_private = S_ISDIR(info.st_mode) && (info.st_mode & 077) == 0;
    if (!is_here && info.st_uid != geteuid())
        return "it belongs to another user";
    if (!(is_here && is_private) && git_tracks_archive_in(folder))
        return "git tracks it, so it may have come with a clone";
    if (!is_here && !is_private)
        return "it is not a private folder, as one that memcase makes is";
    return NULL;
}

char *mc_archive_find(GPtrArray *refused)
{
    g_autofree char *folder = realpath(".", NULL);
    struct stat here, info;
    if (!folder || stat(folder, &here) < 0)
        return NULL;
    for (bool is_here = true; stat(folder, &info) == 0 && info.st_dev == here.st_dev;
         is_here = false) {
        g_autofree char *path = g_build_filename(folder, MC_ARCHIVE_DEFAULT, NULL);
        if (mc_archive_exists(path)) {
            const char *why = why_refused(folder, path, is_here);
            if (!why)
                return is_here ? g_strdup(MC_ARCHIVE_DEFAULT) : g_steal_pointer(&path);
            g_ptr_array_add(refused, g_strdup_printf("%s is not used: %s; if you trust it, name it "
                                                     "with --archive",
                                                     path, why));
        }
        if (strcmp(folder, "/") == 0)
            break;
        g_autofree char *below = folder;
        folder = g_path_get_dirname(below);
    }
    return NULL;
}
