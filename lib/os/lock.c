#include "os/lock.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <signal.h>
#include <sys/vfs.h>

/* Linux's headers have these since 5.17. */
#ifndef CIFS_SUPER_MAGIC
#define CIFS_SUPER_MAGIC 0xFF534D42
#define SMB2_SUPER_MAGIC 0xFE534D42
#endif

static struct flock request(short type, mc_lock_range range)
{
    return (struct flock){.l_type = type, .l_start = range.start, .l_len = range.len};
}

bool mc_lock_share(int fd, mc_lock_range range)
{
    struct flock lock = request(F_RDLCK, range);
    return fcntl(fd, F_OFD_SETLK, &lock) == 0 || (errno != EAGAIN && errno != EACCES);
}

void mc_lock_release(int fd, mc_lock_range range)
{
    struct flock lock = request(F_UNLCK, range);
    fcntl(fd, F_OFD_SETLK, &lock);
}

bool mc_lock_is_taken(int fd, mc_lock_range range)
{
    struct flock probe = request(F_WRLCK, range);
    return fcntl(fd, F_GETLK, &probe) == 0 && probe.l_type != F_UNLCK;
}

/* These refuse a lease as if for a writer whenever their server has not delegated the file. */
static bool is_remote(int fd)
{
    struct statfs info;
    return fstatfs(fd, &info) == 0 &&
           (info.f_type == NFS_SUPER_MAGIC || info.f_type == CIFS_SUPER_MAGIC ||
            info.f_type == SMB2_SUPER_MAGIC);
}

mc_lock_lease_status mc_lock_lease(int fd)
{
    /* A writer is announced by a signal, so we ask for one that is ignored. */
    if (fcntl(fd, F_SETSIG, SIGURG) == 0 && fcntl(fd, F_SETLEASE, F_RDLCK) == 0)
        return MC_LOCK_LEASED;
    return errno == EAGAIN && !is_remote(fd) ? MC_LOCK_HAS_WRITER : MC_LOCK_UNAVAILABLE;
}

bool mc_lock_lease_holds(int fd)
{
    return fcntl(fd, F_GETLEASE) == F_RDLCK;
}
