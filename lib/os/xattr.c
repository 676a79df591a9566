#include "os/xattr.h"
#include "os/acl.h"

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

bool mc_xattr_copy_all(const char *from, int to)
{
    g_autofree char *names = g_malloc(XATTR_LIST_MAX), *value = g_malloc(XATTR_SIZE_MAX);
    ssize_t len = listxattr(from, names, XATTR_LIST_MAX);
    for (const char *name = names; name - names < len; name += strlen(name) + 1) {
        ssize_t size = getxattr(from, name, value, XATTR_SIZE_MAX);
        if (size >= 0 && strcmp(name, mc_acl_attributes[MC_ACL_ACCESS]) != 0 &&
            fsetxattr(to, name, value, (size_t)size, 0) < 0 && g_str_has_prefix(name, "system."))
            return false;
    }
    /* Last, since it may take away the right to set the others. */
    g_auto(mc_acls) acls = mc_acls_read(from);
    return mc_acls_write(to, &acls);
}
