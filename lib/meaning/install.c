#include "meaning/install.h"
#include "base/progress.h"
#include "format/download.h"
#include "format/folder.h"
#include "os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <sys/file.h>

static bool copy_file(const mc_model_file *file, const char *from, const char *part,
                      uint64_t *moved, GError **error)
{
    g_autofree char *source = g_build_filename(from, file->name, NULL);
    if (!mc_model_verify_file(file, source, error) || !mc_file_remove(part, error))
        return false;
    g_auto(mc_fd) fd = mc_file_open(source, NULL, error);
    mc_progress_step(file->size, "copying %s", file->name);
    *moved += file->size;
    return fd >= 0 && mc_folder_copy_content(fd, part, error);
}

static bool fetch_file(const mc_model_file *file, const char *part, uint64_t *moved, GError **error)
{
    const char *named = g_getenv("HF_ENDPOINT");
    g_autofree char *url = g_build_path("/", named && *named ? named : "https://huggingface.co",
                                        MC_MODEL_NAME, "resolve/main", file->name, NULL);
    mc_progress_step(file->size, "fetching %s", file->name);
    return mc_download(url, part, file->size, moved, error) ||
           mc_fail_in(error,
                      "cannot fetch %s (a new try goes on from here; --from DIR needs no "
                      "network)",
                      file->name);
}

static bool install_file(const mc_model_file *file, const char *folder, const char *from,
                         uint64_t *moved, GError **error)
{
    g_autofree char *path = g_build_filename(folder, file->name, NULL);
    g_autofree char *part = g_strconcat(path, ".part", NULL);
    if (mc_model_verify_file(file, path, NULL))
        return true;
    if (!(from ? copy_file(file, from, part, moved, error) : fetch_file(file, part, moved, error)))
        return false;
    if (!mc_model_verify_file(file, part, error)) {
        if (!mc_progress_cancelled())
            g_unlink(part);
        return false;
    }
    return mc_file_sync(part, error) && ((g_chmod(part, 0644) == 0 && g_rename(part, path) == 0) ||
                                         mc_fail_errno(error, "cannot write %s", path));
}

bool mc_model_install(const char *folder, const char *from, uint64_t *moved, GError **error)
{
    if (g_mkdir_with_parents(folder, 0755) < 0)
        return mc_fail_errno(error, "cannot create %s", folder);
    g_auto(mc_fd) lock = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (lock >= 0 && flock(lock, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
        return mc_fail(error, MC_ERROR_LOCKED, "another memcase is fetching into %s", folder);
    for (size_t i = 0; i < MC_MODEL_FILES; i++)
        if (!install_file(&mc_model_files[i], folder, from, moved, error))
            return false;
    return mc_model_verify(folder, false, error);
}
