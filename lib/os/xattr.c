#include "os/xattr.h"

#include <glib.h>
#include <linux/limits.h>
#include <string.h>
#include <sys/xattr.h>

bool mc_xattr_get(const char *path, const char *name, char *value, size_t size)
{
    ssize_t len = getxattr(path, name, value, size - 1);
    if (len <= 0)
        return false;
    value[len] = '\0';
    return true;
}

bool mc_xattr_set(const char *path, const char *name, const char *value)
{
    return setxattr(path, name, value, strlen(value), 0) == 0;
}

bool mc_xattr_remove(const char *path, const char *name)
{
    return removexattr(path, name) == 0;
}

void mc_xattr_copy_all(const char *from, int to)
{
    g_autofree char *names = g_malloc(XATTR_LIST_MAX), *value = g_malloc(XATTR_SIZE_MAX);
    ssize_t len = listxattr(from, names, XATTR_LIST_MAX);
    for (const char *name = names; name - names < len; name += strlen(name) + 1) {
        ssize_t size = getxattr(from, name, value, XATTR_SIZE_MAX);
        if (size >= 0)
            fsetxattr(to, name, value, (size_t)size, 0);
    }
}
