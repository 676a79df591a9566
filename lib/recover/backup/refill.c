/* The old entries gather in a folder named LEAVING plus the name that it is to get. Then the new
 * folder is renamed to ARRIVING, which is the step that decides, and is emptied into the target. */
#include "recover/backup/refill.h"
#include "base/fault.h"
#include "os/file.h"
#include "os/scratch.h"
#include "recover/backup/swap.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

/* Linux's headers have it since 5.8. */
#ifndef STATX_ATTR_MOUNT_ROOT
#define STATX_ATTR_MOUNT_ROOT 0x2000
#endif

#define LEAVING MC_ASIDE_PREFIX "leaving"
#define ARRIVING MC_ASIDE_PREFIX "arriving"

static bool is_mount_point(const char *folder, const char *parent)
{
    struct statx own, above;
    if (statx(AT_FDCWD, folder, 0, STATX_TYPE, &own) < 0 ||
        statx(AT_FDCWD, parent, 0, STATX_TYPE, &above) < 0)
        return false;
    return own.stx_attributes & STATX_ATTR_MOUNT_ROOT || own.stx_dev_major != above.stx_dev_major ||
           own.stx_dev_minor != above.stx_dev_minor;
}

bool mc_refill_is_needed(const char *target)
{
    g_autofree char *parent = g_path_get_dirname(target);
    return g_file_test(target, G_FILE_TEST_IS_DIR) &&
           (is_mount_point(target, parent) || faccessat(AT_FDCWD, parent, W_OK, AT_EACCESS) < 0);
}

static bool stays(const char *name)
{
    return strcmp(name, "lost+found") == 0 || g_str_has_prefix(name, MC_SCRATCH_PREFIX) ||
           g_str_has_prefix(name, MC_ASIDE_PREFIX);
}

bool mc_refill_is_vacant(const char *target)
{
    g_autoptr(GPtrArray) names = mc_file_list(target, NULL);
    for (guint i = 0; names && i < names->len; i++) {
        if (!stays(names->pdata[i]))
            return false;
    }
    return names != NULL;
}

char *mc_refill_name(const char *target, const char *word)
{
    g_autofree char *stem = g_build_filename(target, MC_ASIDE_PREFIX, NULL);
    stem[strlen(stem) - 1] = '\0'; /* mc_swap_name() adds the dot */
    return mc_swap_name(stem, word);
}

/* Moving a folder to another takes the right to write to it. */
static bool move(const char *from, const char *to, GError **error)
{
    struct stat info;
    if (!mc_fault_point("move an entry of a folder", error))
        return false;
    bool locked = lstat(from, &info) == 0 && S_ISDIR(info.st_mode) && !(info.st_mode & S_IWUSR);
    if (locked)
        chmod(from, (info.st_mode & ALLPERMS) | S_IWUSR);
    bool moved = rename(from, to) == 0 || mc_fail_errno(error, "cannot rename %s to %s", from, to);
    if (locked)
        chmod(moved ? to : from, info.st_mode & ALLPERMS);
    return moved;
}

static bool gather(const char *target, const char *leaving, GError **error)
{
    if (mkdir(leaving, 0700) < 0)
        return mc_fail_errno(error, "cannot create %s", leaving);
    g_autoptr(GPtrArray) names = mc_file_list(target, error);
    for (guint i = 0; names && i < names->len; i++) {
        g_autofree char *from = g_build_filename(target, names->pdata[i], NULL);
        g_autofree char *to = g_build_filename(leaving, names->pdata[i], NULL);
        if (!stays(names->pdata[i]) && !move(from, to, error))
            return false;
    }
    return names && mc_file_sync(leaving, error) && mc_file_sync(target, error);
}

/* Nothing is written over: an entry whose name is taken gets another, unless it is an empty
 * folder. */
static bool spill(const char *folder, const char *target, GError **error)
{
    g_autoptr(GPtrArray) names = mc_file_list(folder, error);
    for (guint i = 0; names && i < names->len; i++) {
        g_autofree char *from = g_build_filename(folder, names->pdata[i], NULL);
        g_autofree char *to = g_build_filename(target, names->pdata[i], NULL);
        g_autofree char *other = mc_inode_of(to) ? mc_swap_name(to, "restored") : NULL;
        if (!(other && rmdir(from) == 0) && !move(from, other ?: to, error))
            return false;
    }
    return names && mc_file_sync(target, error) &&
           (rmdir(folder) == 0 || mc_fail_errno(error, "cannot remove %s", folder));
}

bool mc_refill_settle(const char *target, GError **error)
{
    g_autofree char *arriving = g_build_filename(target, ARRIVING, NULL);
    struct stat info;
    bool decided = lstat(arriving, &info) == 0 && S_ISDIR(info.st_mode);
    g_autoptr(GPtrArray) names = mc_file_list(target, NULL);
    for (guint i = 0; names && i < names->len; i++) {
        const char *name = names->pdata[i];
        g_autofree char *leaving = g_build_filename(target, name, NULL);
        if (!g_str_has_prefix(name, LEAVING MC_ASIDE_PREFIX) || lstat(leaving, &info) < 0 ||
            !S_ISDIR(info.st_mode))
            continue;
        g_autofree char *aside = g_build_filename(target, name + strlen(LEAVING), NULL);
        if (!(decided ? move(leaving, aside, error) : spill(leaving, target, error)))
            return false;
    }
    return !decided || spill(arriving, target, error);
}

bool mc_refill_is_pending(const char *target)
{
    g_autofree char *arriving = g_build_filename(target, ARRIVING, NULL);
    return mc_inode_of(arriving) != 0;
}

bool mc_refill(const char *target, const char *folder, const char *aside, GError **error)
{
    g_autofree char *arriving = g_build_filename(target, ARRIVING, NULL);
    g_autofree char *leaving =
        aside ? g_strconcat(target, "/" LEAVING, strrchr(aside, '/') + 1, NULL) : NULL;
    if ((!leaving || gather(target, leaving, error)) &&
        (folder ? move(folder, arriving, error)
                : mkdir(arriving, 0700) == 0 || mc_fail_errno(error, "cannot create %s", arriving)))
        return mc_file_sync(target, error) && mc_refill_settle(target, error);
    mc_refill_settle(target, NULL);
    return false;
}

uint64_t mc_refill_witness(const char *folder)
{
    g_autoptr(GPtrArray) names = mc_file_list(folder, NULL);
    for (guint i = 0; names && i < names->len; i++) {
        g_autofree char *path = g_build_filename(folder, names->pdata[i], NULL);
        if (!stays(names->pdata[i]))
            return mc_inode_of(path);
    }
    return 0;
}

bool mc_refill_has_happened(const char *target, uint64_t witness)
{
    g_autoptr(GPtrArray) names = mc_file_list(target, NULL);
    for (guint i = 0; names && i < names->len; i++) {
        g_autofree char *path = g_build_filename(target, names->pdata[i], NULL);
        if (mc_inode_of(path) == witness)
            return true;
    }
    return mc_refill_is_pending(target);
}
