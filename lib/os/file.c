#include "os/file.h"
#include "base/fault.h"
#include "base/limits.h"
#include "base/rehearsal.h"
#include "os/lock.h"
#include "os/owner.h"
#include "os/xattr.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#include <sys/statvfs.h>
#include <unistd.h>

void mc_fd_close(mc_fd fd)
{
    close(fd);
}

int mc_file_open(const char *path, struct stat *info, GError **error)
{
    g_auto(mc_owner_rights) rights = mc_owner_rights_for(path);
    const int flags = O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY;
    int fd = open(path, flags | O_NOATIME);
    if (fd < 0 && errno == EPERM) /* only its owner may spare a file's access time */
        fd = open(path, flags);
    struct stat own;
    info = info ? info : &own;
    if (fd < 0 || fstat(fd, info) < 0)
        mc_fail_errno(error, "cannot open %s", path);
    else if (!S_ISREG(info->st_mode))
        mc_fail(error, MC_ERROR_UNSUPPORTED, "%s is not a regular file", path);
    else
        return fd;
    if (fd >= 0)
        close(fd);
    return -1;
}

ssize_t mc_read_at(int fd, void *buffer, size_t len, uint64_t offset)
{
    size_t done = 0;
    while (done < len) {
        ssize_t got = TEMP_FAILURE_RETRY(
            pread(fd, (char *)buffer + done, len - done, (off_t)(offset + done)));
        if (got < 0)
            return -1;
        if (got == 0)
            break;
        done += (size_t)got;
    }
    return (ssize_t)done;
}

bool mc_write_all(int fd, mc_str bytes)
{
    while (bytes.len) {
        ssize_t put = TEMP_FAILURE_RETRY(write(fd, bytes.ptr, bytes.len));
        if (put < 0)
            return false;
        bytes = mc_str_skip(bytes, (size_t)put);
    }
    return true;
}

char *mc_file_folder(int fd, GError **error)
{
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", fd);
    g_autofree char *path = realpath(link, NULL);
    if (!path)
        mc_fail_errno(error, "cannot find its folder through /proc");
    return path ? g_path_get_dirname(path) : NULL;
}

GBytes *mc_file_read(const char *path, size_t limit, GError **error)
{
    struct stat info;
    g_auto(mc_fd) fd = mc_file_open(path, &info, error);
    if (fd < 0)
        return NULL;
    if ((uint64_t)info.st_size > limit) {
        mc_fail(error, MC_ERROR_LIMIT, "%s is larger than the limit of %zu MiB", path,
                limit / MC_MIB);
        return NULL;
    }
    g_autofree char *content = g_try_malloc((size_t)info.st_size + 1);
    ssize_t got = content ? mc_read_at(fd, content, (size_t)info.st_size, 0) : -1;
    if (got < 0) {
        mc_fail_errno(error, "cannot read %s", path);
        return NULL;
    }
    content[got] = '\0';
    return g_bytes_new_take(g_steal_pointer(&content), (size_t)got);
}

bool mc_file_digest(const char *path, mc_digest *digest, GError **error)
{
    g_auto(mc_fd) fd = mc_file_open(path, NULL, error);
    if (fd < 0)
        return false;
    const size_t size = MC_MIB / 4;
    g_autofree char *buffer = g_malloc(size);
    mc_sha256 sha;
    mc_sha256_init(&sha);
    ssize_t got;
    for (uint64_t at = 0; (got = mc_read_at(fd, buffer, size, at)) > 0; at += (uint64_t)got)
        mc_sha256_add(&sha, (mc_str){buffer, (size_t)got});
    *digest = mc_sha256_finish(&sha);
    return got == 0 || mc_fail_errno(error, "cannot read %s", path);
}

bool mc_file_unchanged(const struct stat *before, const struct stat *after)
{
    return before->st_dev == after->st_dev && before->st_ino == after->st_ino &&
           before->st_size == after->st_size && before->st_mtim.tv_sec == after->st_mtim.tv_sec &&
           before->st_mtim.tv_nsec == after->st_mtim.tv_nsec;
}

bool mc_file_is_writable(const char *path)
{
    int flags = g_file_test(path, G_FILE_TEST_IS_DIR) ? O_TMPFILE : O_NONBLOCK;
    g_auto(mc_fd) fd = open(path, O_WRONLY | O_CLOEXEC | flags, 0600);
    return fd >= 0;
}

/* Holes stay holes: an LMDB file may be one of a terabyte. */
static bool copy_data(int from, int to)
{
    for (off_t at = 0; (at = lseek(from, at, SEEK_DATA)) >= 0;) {
        off_t hole = lseek(from, at, SEEK_HOLE);
        if (hole < 0 || lseek(to, at, SEEK_SET) < 0 ||
            sendfile(to, from, &at, MIN((size_t)(hole - at), 64 * MC_MIB)) < 0)
            return false;
    }
    return errno == ENXIO && ftruncate(to, lseek(from, 0, SEEK_END)) == 0;
}

bool mc_file_copy(int from, const char *to, GError **error)
{
    g_auto(mc_fd) out = open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return (out >= 0 && (ioctl(out, FICLONE, from) == 0 || copy_data(from, out))) ||
           mc_fail_errno(error, "cannot write %s", to);
}

int mc_file_reserve(const char *path, int flags, off_t least)
{
    struct stat info;
    g_auto(mc_fd) fd = open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK | flags, 0600);
    if (fd >= 0 && fstat(fd, &info) == 0) {
        off_t size = MAX(info.st_size, least);
        if (info.st_blocks * S_BLKSIZE >= size ||
            TEMP_FAILURE_RETRY(fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, size)) == 0)
            return 0;
    }
    return errno == ENOSPC || errno == EDQUOT ? errno : 0;
}

uint64_t mc_file_room(const char *folder)
{
    struct statvfs disk;
    if (statvfs(folder, &disk) < 0 || !disk.f_blocks)
        return UINT64_MAX;
    return (uint64_t)(geteuid() ? disk.f_bavail : disk.f_bfree) * disk.f_frsize;
}

bool mc_file_exchange(const char *one, const char *other)
{
    return renameat2(AT_FDCWD, one, AT_FDCWD, other, RENAME_EXCHANGE) == 0;
}

static bool keep_owner_and_mode(const mc_draft *draft, GError **error)
{
    struct stat old;
    if (stat(draft->target, &old) < 0)
        return true;
    if (!mc_xattr_copy_all(draft->target, draft->fd))
        return mc_fail_errno(error, "cannot keep the ACL of %s", draft->target);
    return (fchown(draft->fd, old.st_uid, old.st_gid) == 0 &&
            fchmod(draft->fd, old.st_mode & ALLPERMS) == 0) ||
           mc_fail_errno(error, "cannot keep the owner and mode of %s", draft->target);
}

mc_draft *mc_draft_new(const char *path, GError **error)
{
    if (!mc_rehearsal_admits(path, error))
        return NULL;
    g_auto(mc_owner_rights) rights = mc_owner_rights_for(path);
    g_autoptr(mc_draft) draft = g_new0(mc_draft, 1);
    draft->fd = -1;
    draft->named = g_strdup(path);
    draft->target = realpath(path, NULL);
    if (!draft->target)
        draft->target = g_strdup(path);
    if (!mc_fault_point("create a file", error))
        return NULL;
    /* The name is fixed, so that the next attempt replaces what a crash has left. */
    g_autofree char *temporary = g_strconcat(draft->target, MC_DRAFT_SUFFIX, NULL);
    unlink(temporary);
    draft->fd = open(temporary, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (draft->fd < 0) {
        mc_fail_errno(error, "cannot write beside %s", path);
        return NULL;
    }
    draft->temporary = g_steal_pointer(&temporary);
    return keep_owner_and_mode(draft, error) ? g_steal_pointer(&draft) : NULL;
}

bool mc_draft_write(mc_draft *draft, mc_str bytes, GError **error)
{
    return mc_write_all(draft->fd, bytes) || mc_fail_errno(error, "cannot write %s", draft->target);
}

static bool is_as_seen(const char *path, const struct stat *seen)
{
    struct stat now;
    return stat(path, &now) == 0 && mc_file_unchanged(seen, &now);
}

static bool move_in(const mc_draft *draft, GError **error)
{
    return rename(draft->temporary, draft->target) == 0 ||
           mc_fail_errno(error, "cannot replace %s", draft->target);
}

/* What a program goes on to write to the old file is lost. So we take a lease, which is granted
 * only while nobody has that file open for writing. If a writer comes after that, we change the
 * files back. */
static bool move_in_for(const mc_draft *draft, const struct stat *expected, GError **error)
{
    g_auto(mc_fd) old = mc_file_open(draft->target, NULL, NULL);
    mc_lock_lease_status lease = mc_lock_lease(old);
    if (lease == MC_LOCK_HAS_WRITER)
        return mc_fail(error, MC_ERROR_LOCKED,
                       "%s is open for writing in another program; stop that first", draft->target);
    if (is_as_seen(draft->target, expected)) {
        if (!mc_file_exchange(draft->temporary, draft->target))
            return move_in(draft, error);
        if (is_as_seen(draft->temporary, expected) &&
            (lease == MC_LOCK_UNAVAILABLE || mc_lock_lease_holds(old)))
            return unlink(draft->temporary) == 0 ||
                   mc_fail_errno(error, "cannot remove %s", draft->temporary);
        mc_file_exchange(draft->temporary, draft->target);
    }
    return mc_fail(error, MC_ERROR_CONFLICT, "%s was changed by another program meanwhile",
                   draft->target);
}

bool mc_draft_commit(mc_draft *draft, const struct stat *expected, GError **error)
{
    g_auto(mc_owner_rights) rights = mc_owner_rights_for(draft->named);
    if (!mc_rehearsal_is_on() && fsync(draft->fd) < 0)
        return mc_fail_errno(error, "cannot write %s", draft->target);
    if (!mc_fault_point("replace a file", error))
        return false;
    if (!(expected ? move_in_for(draft, expected, error) : move_in(draft, error)))
        return false;
    g_clear_pointer(&draft->temporary, g_free);
    g_autofree char *folder = g_path_get_dirname(draft->target);
    return mc_file_sync(folder, error);
}

void mc_draft_free(mc_draft *draft)
{
    if (!draft)
        return;
    g_auto(mc_owner_rights) rights = mc_owner_rights_for(draft->named);
    if (draft->fd >= 0)
        close(draft->fd);
    if (draft->temporary)
        unlink(draft->temporary);
    g_free(draft->temporary);
    g_free(draft->target);
    g_free(draft->named);
    g_free(draft);
}

bool mc_file_replace(const char *path, mc_str content, GError **error)
{
    g_autoptr(mc_draft) draft = mc_draft_new(path, error);
    return draft && mc_draft_write(draft, content, error) && mc_draft_commit(draft, NULL, error);
}

bool mc_file_sync(const char *path, GError **error)
{
    if (mc_rehearsal_is_on())
        return true;
    g_auto(mc_fd) fd = open(path, O_RDONLY | O_CLOEXEC);
    return (fd >= 0 && fsync(fd) == 0) || mc_fail_errno(error, "cannot flush %s", path);
}

bool mc_file_remove(const char *path, GError **error)
{
    g_auto(mc_owner_rights) rights = mc_owner_rights_for(path);
    struct stat info;
    if (lstat(path, &info) == 0 && S_ISDIR(info.st_mode)) {
        chmod(path, 0700); /* an unpacked folder may have come read-only */
        g_autoptr(GPtrArray) names = mc_file_list(path, error);
        if (!names)
            return false;
        for (guint i = 0; i < names->len; i++) {
            g_autofree char *child = g_build_filename(path, names->pdata[i], NULL);
            if (!mc_file_remove(child, error))
                return false;
        }
    }
    return remove(path) == 0 || errno == ENOENT || mc_fail_errno(error, "cannot remove %s", path);
}

GPtrArray *mc_file_list(const char *folder, GError **error)
{
    DIR *dir = opendir(folder);
    if (!dir) {
        mc_fail_errno(error, "cannot list %s", folder);
        return NULL;
    }
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    const struct dirent *entry;
    for (errno = 0; (entry = readdir(dir)); errno = 0) {
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            g_ptr_array_add(names, g_strdup(entry->d_name));
    }
    bool whole = errno == 0 || mc_fail_errno(error, "cannot list %s", folder);
    closedir(dir);
    g_ptr_array_sort(names, mc_compare_strings);
    return whole ? g_steal_pointer(&names) : NULL;
}
