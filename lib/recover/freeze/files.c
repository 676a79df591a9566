/* Files and folders are made immutable where we may, and otherwise read-only. Each first gets a
 * mark that holds its mode as it was: an extended attribute, or else a link beside it. The mark
 * also says if the freeze is an ordinary user's, for a repair that was killed with the guards off.
 */
#include "base/fault.h"
#include "os/file.h"
#include "os/immutable.h"
#include "os/xattr.h"
#include "recover/freeze/freeze.h"
#include "recover/freeze/guards.h"

#include <errno.h>
#include <unistd.h>

#define MARK_ATTRIBUTE "user.memcase.frozen"
#define BY_USER " user"

enum { WRITE_BITS = S_IWUSR | S_IWGRP | S_IWOTH, MARK_SIZE = 32 };

static char *mark_link(const char *path)
{
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        return g_build_filename(path, MC_FROZEN_PREFIX, NULL);
    g_autofree char *folder = g_path_get_dirname(path), *name = g_path_get_basename(path);
    return g_strdup_printf("%s/" MC_FROZEN_PREFIX "-%s", folder, name);
}

typedef struct {
    bool exists, by_user;
    mode_t was;
} marking;

static marking read_mark(const char *path)
{
    char mark[MARK_SIZE] = "";
    g_autofree char *link = mark_link(path);
    if (!mc_xattr_get(path, MARK_ATTRIBUTE, mark, sizeof mark) &&
        readlink(link, mark, sizeof mark - 1) <= 0)
        return (marking){0};
    return (marking){true, g_str_has_suffix(mark, BY_USER),
                     (mode_t)g_ascii_strtoull(mark, NULL, 8) & ALLPERMS};
}

static bool write_mark(const char *path, mode_t mode, bool by_user, GError **error)
{
    char mark[MARK_SIZE];
    g_snprintf(mark, sizeof mark, "%o%s", mode, by_user ? BY_USER : "");
    g_autofree char *link = mark_link(path);
    return mc_fault_point("mark a file as frozen", error) &&
           (mc_xattr_set(path, MARK_ATTRIBUTE, mark) || symlink(mark, link) == 0 ||
            mc_fail_errno(error, "cannot mark %s as frozen", path));
}

static bool guard_path(const char *path, bool immutable, bool *by_mode, GError **error)
{
    struct stat info;
    if (stat(path, &info) < 0)
        return errno == ENOENT || mc_fail_errno(error, "cannot freeze %s", path);
    /* What someone else has made immutable needs nothing from us, now or at the thaw. */
    if (mc_immutable_is_set(path))
        return true;
    if (!read_mark(path).exists &&
        !write_mark(path, info.st_mode & ALLPERMS, !immutable || geteuid() != 0, error))
        return false;
    if (!mc_fault_point("freeze a file", error))
        return false;
    if (immutable && mc_immutable_set(path, true))
        return true;
    *by_mode = true;
    return chmod(path, info.st_mode & ALLPERMS & ~(mode_t)WRITE_BITS) == 0 ||
           mc_fail_errno(error, "cannot freeze %s", path);
}

static bool guard_paths(const mc_guards *guards, bool immutable, const char **method,
                        GError **error)
{
    /* Longer paths first, since a mark may have to be made in the folder above. */
    g_ptr_array_sort(guards->paths, mc_compare_strings);
    bool by_mode = false;
    for (guint i = guards->paths->len; i-- > 0;) {
        if (!guard_path(guards->paths->pdata[i], immutable, &by_mode, error))
            return false;
    }
    *method = by_mode ? "modes" : "immutable";
    return true;
}

bool mc_files_can_guard(const mc_guards *guards, GError **error)
{
    for (guint i = 0; geteuid() != 0 && i < guards->paths->len; i++) {
        const char *path = guards->paths->pdata[i];
        struct stat info;
        if (stat(path, &info) == 0 && info.st_uid != geteuid() && !mc_immutable_is_set(path))
            return mc_fail(error, MC_ERROR_IO,
                           "only the owner of %s or root can freeze it; run this with sudo", path);
    }
    return true;
}

bool mc_files_guard(const mc_guards *guards, const char **method, GError **error)
{
    return guard_paths(guards, true, method, error);
}

bool mc_files_prove(const mc_guards *guards, GError **error)
{
    for (guint i = 0; i < guards->paths->len; i++) {
        const char *path = guards->paths->pdata[i];
        if (mc_file_is_writable(path))
            return mc_fail(error, MC_ERROR_FAILED,
                           "%s can still be written: the immutable flag cannot be set here, and "
                           "modes do not stop root",
                           path);
    }
    return true;
}

/* Those that carry a mark, folders first. */
static GPtrArray *marked_paths(const mc_store *store)
{
    GPtrArray *marked = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(mc_guards) guards = mc_guards_of(store, NULL);
    if (!guards)
        guards = mc_guards_new();
    /* A store that can no longer be recognised is thawed all the same. */
    if (!guards->tables->len && store->location) {
        mc_guard_files(store, guards, NULL);
        mc_guard_path(guards, store->location);
    }
    for (guint i = 0; i < guards->paths->len; i++) {
        if (read_mark(guards->paths->pdata[i]).exists)
            g_ptr_array_add(marked, g_strdup(guards->paths->pdata[i]));
    }
    g_ptr_array_sort(marked, mc_compare_strings);
    return marked;
}

bool mc_files_frozen(const mc_store *store)
{
    g_autoptr(GPtrArray) marked = marked_paths(store);
    return marked->len;
}

bool mc_files_immutable(const mc_store *store)
{
    g_autoptr(GPtrArray) marked = marked_paths(store);
    for (guint i = 0; i < marked->len; i++) {
        if (mc_immutable_is_set(marked->pdata[i]))
            return true;
    }
    return false;
}

bool mc_files_frozen_by_root(const mc_store *store)
{
    g_autoptr(GPtrArray) marked = marked_paths(store);
    for (guint i = 0; i < marked->len; i++) {
        if (!read_mark(marked->pdata[i]).by_user || mc_immutable_is_set(marked->pdata[i]))
            return true;
    }
    return false;
}

static bool lift_path(const char *path, GError **error)
{
    mode_t was = read_mark(path).was;
    struct stat info;
    if (!mc_fault_point("thaw a file", error))
        return false;
    if (!mc_immutable_set(path, false))
        return mc_fail(error, MC_ERROR_IO,
                       "cannot lift the immutable flag of %s; that takes root, so use sudo", path);
    /* A mark can come from anywhere, so it gives back write bits and nothing else. */
    return (stat(path, &info) == 0 &&
            (!(was & WRITE_BITS & ~info.st_mode) ||
             chmod(path, (info.st_mode & ALLPERMS) | (was & WRITE_BITS)) == 0)) ||
           mc_fail_errno(error, "cannot thaw %s", path);
}

bool mc_files_lift(const mc_store *store, GError **error)
{
    g_autoptr(GPtrArray) marked = marked_paths(store);
    for (guint i = 0; i < marked->len; i++) {
        if (!lift_path(marked->pdata[i], error))
            return false;
    }
    return true;
}

bool mc_files_thaw(const mc_store *store, GError **error)
{
    g_autoptr(GPtrArray) marked = marked_paths(store);
    if (!mc_files_lift(store, error))
        return false;
    for (guint i = 0; i < marked->len; i++) {
        g_autofree char *link = mark_link(marked->pdata[i]);
        if (!mc_xattr_remove(marked->pdata[i], MARK_ATTRIBUTE) && unlink(link) < 0)
            return mc_fail_errno(error, "cannot take the mark off %s",
                                 (const char *)marked->pdata[i]);
    }
    return true;
}

bool mc_files_refreeze(mc_store *store, mc_importers importers, bool immutable, GError **error)
{
    g_autoptr(mc_store) fresh = mc_store_rescan(store, importers, NULL);
    g_autoptr(mc_guards) guards = mc_guards_of(fresh ? fresh : store, error);
    const char *method;
    return guards && guard_paths(guards, immutable, &method, error);
}
