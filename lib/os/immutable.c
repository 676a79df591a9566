#include "os/immutable.h"
#include "os/file.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>

static int open_for_flags(const char *path)
{
    return open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

/* 0 if they cannot be read. */
static int flags_of(int fd)
{
    int flags = 0;
    return ioctl(fd, FS_IOC_GETFLAGS, &flags) == 0 ? flags : 0;
}

bool mc_immutable_is_set(const char *path)
{
    g_auto(mc_fd) fd = open_for_flags(path);
    return flags_of(fd) & FS_IMMUTABLE_FL;
}

bool mc_immutable_set(const char *path, bool wanted)
{
    g_auto(mc_fd) fd = open_for_flags(path);
    int flags = flags_of(fd);
    if ((bool)(flags & FS_IMMUTABLE_FL) == wanted)
        return true;
    flags ^= FS_IMMUTABLE_FL;
    return ioctl(fd, FS_IOC_SETFLAGS, &flags) == 0;
}
