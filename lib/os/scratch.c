#include "os/scratch.h"
#include "os/file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

/* Returns the descriptor that holds the lock, or -1. */
static int lock_folder(const char *path)
{
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    struct stat info;
    if (fd >= 0 && (flock(fd, LOCK_EX | LOCK_NB) < 0 || fstat(fd, &info) < 0 ||
                    info.st_uid != geteuid() || info.st_nlink == 0)) {
        close(fd);
        return -1;
    }
    return fd;
}

static void remove_abandoned(const char *parent)
{
    g_autoptr(GPtrArray) names = mc_file_list(parent, NULL);
    for (guint i = 0; names && i < names->len; i++) {
        if (!g_str_has_prefix(names->pdata[i], MC_SCRATCH_PREFIX))
            continue;
        g_autofree char *path = g_build_filename(parent, names->pdata[i], NULL);
        g_auto(mc_fd) lock = lock_folder(path);
        if (lock >= 0)
            mc_file_remove(path, NULL);
    }
}

mc_scratch *mc_scratch_new(const char *parent, GError **error)
{
    g_autofree char *usual = g_canonicalize_filename(g_get_tmp_dir(), NULL);
    parent = parent ? parent : usual;
    remove_abandoned(parent);
    /* Another process may take ours for abandoned before we have locked it. */
    for (int attempt = 0; attempt < 8; attempt++) {
        g_autofree char *path = g_build_filename(parent, MC_SCRATCH_PREFIX "XXXXXX", NULL);
        if (!g_mkdtemp(path))
            break;
        int lock = lock_folder(path);
        if (lock >= 0) {
            mc_scratch *scratch = g_new(mc_scratch, 1);
            *scratch = (mc_scratch){g_steal_pointer(&path), lock};
            return scratch;
        }
    }
    mc_fail_errno(error, "cannot make a private folder in %s", parent);
    return NULL;
}

void mc_scratch_free(mc_scratch *scratch)
{
    if (!scratch)
        return;
    mc_file_remove(scratch->path, NULL);
    close(scratch->lock);
    g_free(scratch->path);
    g_free(scratch);
}
