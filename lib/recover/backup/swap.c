/* The new folder waits beside the target under a name that ends in its own inode number. After the
 * exchange that name holds the old folder, so whoever finds it there can tell which it is. */
#include "recover/backup/swap.h"
#include "base/fault.h"
#include "os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

#define WAITING ".memcase-swap-"

uint64_t mc_inode_of(const char *path)
{
    struct stat info;
    return lstat(path, &info) == 0 ? info.st_ino : 0;
}

char *mc_swap_name(const char *target, const char *word)
{
    char *name = g_strdup_printf("%s.%s", target, word);
    for (unsigned number = 2; mc_inode_of(name); number++) {
        g_free(name);
        name = g_strdup_printf("%s.%s-%u", target, word, number);
    }
    return name;
}

static bool move(const char *from, const char *to, GError **error)
{
    g_autofree char *parent = g_path_get_dirname(to);
    return mc_fault_point("rename a folder", error) &&
           (rename(from, to) == 0 || mc_fail_errno(error, "cannot rename %s to %s", from, to)) &&
           mc_file_sync(parent, error);
}

/* Some network file systems cannot exchange, and there `target` is absent for a moment. */
static bool exchange(const char *other, const char *target, const char *parked, GError **error)
{
    if (!mc_fault_point("exchange two folders", error))
        return false;
    if (renameat2(AT_FDCWD, other, AT_FDCWD, target, RENAME_EXCHANGE) == 0)
        return move(other, parked, error);
    if (errno != EINVAL && errno != ENOSYS)
        return mc_fail_errno(error, "cannot replace %s", target);
    return move(target, parked, error) && move(other, target, error);
}

bool mc_swap_in(const char *folder, const char *target, const char *aside, GError **error)
{
    if (!aside)
        return move(folder, target, error);
    g_autofree char *waiting =
        g_strdup_printf("%s" WAITING "%" G_GUINT64_FORMAT, target, mc_inode_of(folder));
    if (move(folder, waiting, error) && exchange(waiting, target, aside, error))
        return true;
    mc_swap_settle(target, NULL);
    return false;
}

bool mc_swap_out(const char *target, const char *aside, const char *parked, GError **error)
{
    return aside ? exchange(aside, target, parked, error) : move(target, parked, error);
}

bool mc_swap_settle(const char *target, GError **error)
{
    g_autofree char *parent = g_path_get_dirname(target);
    g_autofree char *prefix = g_strconcat(strrchr(target, '/') + 1, WAITING, NULL);
    g_autoptr(GPtrArray) names = mc_file_list(parent, NULL);
    for (guint i = 0; names && i < names->len; i++) {
        const char *name = names->pdata[i];
        guint64 inode;
        if (!g_str_has_prefix(name, prefix) ||
            !g_ascii_string_to_unsigned(name + strlen(prefix), 10, 1, G_MAXUINT64, &inode, NULL))
            continue;
        g_autofree char *path = g_build_filename(parent, name, NULL);
        g_autofree char *aside = mc_swap_name(target, MC_SWAP_REPLACED);
        if (!(mc_inode_of(path) == inode ? mc_file_remove(path, error) : move(path, aside, error)))
            return false;
    }
    return true;
}
