#include "format/folder.h"
#include "base/progress.h"
#include "os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <unistd.h>

enum { BUFFER_SIZE = 128 * 1024 };

bool mc_folder_copy_content(int fd, const char *path, GError **error)
{
    g_autofree char *buffer = g_malloc(BUFFER_SIZE);
    g_auto(mc_fd) out = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (out < 0)
        return mc_fail_errno(error, "cannot create %s", path);
    for (ssize_t got; (got = read(fd, buffer, BUFFER_SIZE)) != 0;) {
        if (!mc_progress_add((uint64_t)MAX(got, 0), error))
            return false;
        if (got < 0 ? errno != EINTR : !mc_write_all(out, (mc_str){buffer, (size_t)got}))
            return mc_fail_errno(error, "cannot copy to %s", path);
    }
    return true;
}

static mc_member *new_member(const char *name, const struct stat *info)
{
    mc_member *member = g_new0(mc_member, 1);
    *member = (mc_member){.name = g_strdup(name),
                          .type = S_ISDIR(info->st_mode)   ? MC_MEMBER_FOLDER
                                  : S_ISLNK(info->st_mode) ? MC_MEMBER_SYMLINK
                                                           : MC_MEMBER_FILE,
                          .mode = info->st_mode & 07777,
                          .uid = info->st_uid,
                          .gid = info->st_gid,
                          .modified = mc_stat_time(info->st_mtim)};
    return member;
}

static bool add_member(mc_bundle *found, const char *root, const char *name, GError **error)
{
    struct stat info;
    g_autofree char *path = g_build_filename(root, name, NULL);
    if (lstat(path, &info) < 0)
        return mc_fail_errno(error, "cannot read %s", path);
    if (!S_ISREG(info.st_mode) && !S_ISDIR(info.st_mode) && !S_ISLNK(info.st_mode)) {
        g_ptr_array_add(found->refused, g_strconcat(name, ": a device, FIFO or socket", NULL));
        return true;
    }
    mc_member *member = new_member(name, &info);
    member->target = S_ISLNK(info.st_mode) ? g_file_read_link(path, NULL) : NULL;
    if (!S_ISLNK(info.st_mode))
        member->acls = mc_acls_read(path);
    g_ptr_array_add(found->members, member);
    return true;
}

static bool add_folder(mc_bundle *found, const char *root, const char *folder, GError **error)
{
    g_autofree char *path = g_build_filename(root, folder, NULL);
    g_autoptr(GPtrArray) names = mc_file_list(path, error);
    for (guint i = 0; names && i < names->len; i++) {
        g_autofree char *name = g_build_filename(folder, names->pdata[i], NULL);
        if (!add_member(found, root, name, error))
            return false;
    }
    return names != NULL;
}

mc_bundle *mc_folder_list(const char *root, GError **error)
{
    g_autoptr(mc_bundle) found = mc_bundle_new();
    if (!add_folder(found, root, "", error))
        return NULL;
    for (guint i = 0; i < found->members->len; i++) {
        const mc_member *member = found->members->pdata[i];
        if (member->type == MC_MEMBER_FOLDER && !add_folder(found, root, member->name, error))
            return NULL;
    }
    return g_steal_pointer(&found);
}

static mc_bundle *list_file(const char *root, const char *base, GError **error)
{
    static const char *const endings[] = {"", "-wal", "-journal"};
    g_autoptr(mc_bundle) found = mc_bundle_new();
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++) {
        g_autofree char *name = g_strconcat(base, endings[i], NULL);
        g_autofree char *path = g_build_filename(root, name, NULL);
        if (g_file_test(path, G_FILE_TEST_EXISTS) && !add_member(found, root, name, error))
            return NULL;
    }
    return g_steal_pointer(&found);
}

static bool copy_member(const mc_member *member, const char *root, const char *folder,
                        uint64_t *bytes, GError **error)
{
    struct stat info;
    g_autofree char *from = g_build_filename(root, member->name, NULL);
    g_autofree char *to = g_build_filename(folder, member->name, NULL);
    if (member->type != MC_MEMBER_FILE)
        return member->type == MC_MEMBER_SYMLINK || g_mkdir(to, 0700) == 0 ||
               mc_fail_errno(error, "cannot create %s", to);
    g_auto(mc_fd) fd = mc_file_open(from, &info, error);
    if (fd < 0 || !mc_folder_copy_content(fd, to, error))
        return false;
    *bytes += (uint64_t)info.st_size;
    utimensat(AT_FDCWD, to, (struct timespec[]){info.st_mtim, info.st_mtim}, 0);
    return true;
}

mc_bundle *mc_folder_copy(const char *source, const char *folder, uint64_t *bytes, GError **error)
{
    g_autofree char *real = realpath(source, NULL);
    if (!real) {
        mc_fail_errno(error, "cannot read %s", source);
        return NULL;
    }
    bool whole = g_file_test(real, G_FILE_TEST_IS_DIR);
    g_autofree char *root = whole ? g_strdup(real) : g_path_get_dirname(real);
    g_autofree char *base = g_path_get_basename(real);
    g_autoptr(mc_bundle) found = whole ? mc_folder_list(root, error) : list_file(root, base, error);
    mc_progress_step(0, "copying %s", source);
    for (guint i = 0; found && i < found->members->len; i++)
        if (!copy_member(found->members->pdata[i], root, folder, bytes, error))
            return NULL;
    return g_steal_pointer(&found);
}
