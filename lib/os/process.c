#include "os/process.h"
#include "os/file.h"

#include <string.h>
#include <unistd.h>

static char *inode_of(const struct stat *info)
{
    return g_strdup_printf("%jx:%jx", (uintmax_t)info->st_dev, (uintmax_t)info->st_ino);
}

/* The kernel shows the last name of a deleted file. One that a draft replaced had the draft's. */
static bool was_at_any(const char *link, GHashTable *places)
{
    static const char deleted[] = " (deleted)";
    g_autofree char *name = g_file_read_link(link, NULL);
    if (!name || !g_str_has_suffix(name, deleted))
        return false;
    name[strlen(name) - strlen(deleted)] = '\0';
    if (g_str_has_suffix(name, MC_DRAFT_SUFFIX))
        name[strlen(name) - strlen(MC_DRAFT_SUFFIX)] = '\0';
    return g_hash_table_contains(places, name);
}

static bool has_any_open(const char *pid, GHashTable *inodes, GHashTable *places,
                         mc_process *process)
{
    g_autofree char *folder = g_build_filename("/proc", pid, "fd", NULL);
    g_autoptr(GPtrArray) descriptors = mc_file_list(folder, NULL);
    for (guint i = 0; descriptors && i < descriptors->len; i++) {
        g_autofree char *link = g_build_filename(folder, descriptors->pdata[i], NULL);
        struct stat info;
        if (stat(link, &info) < 0)
            continue;
        g_autofree char *inode = inode_of(&info);
        if (g_hash_table_contains(inodes, inode)) {
            process->current = true;
            /* The link's own mode shows how the file was opened. */
            process->writes |= lstat(link, &info) == 0 && info.st_mode & S_IWUSR;
        } else if (S_ISREG(info.st_mode)) {
            process->stale |= was_at_any(link, places);
        }
    }
    return process->current || process->stale;
}

GArray *mc_process_list_using(const GPtrArray *paths)
{
    g_autoptr(GHashTable) inodes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) places = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < paths->len; i++) {
        struct stat info;
        if (stat(paths->pdata[i], &info) == 0)
            g_hash_table_add(inodes, inode_of(&info));
        g_hash_table_add(places, realpath(paths->pdata[i], NULL) ?: g_strdup(paths->pdata[i]));
    }
    GArray *found = g_array_new(FALSE, FALSE, sizeof(mc_process));
    if (!paths->len)
        return found;

    g_autoptr(GPtrArray) pids = mc_file_list("/proc", NULL);
    for (guint i = 0; pids && i < pids->len; i++) {
        const char *pid = pids->pdata[i];
        mc_process process = {.pid = (int)g_ascii_strtoll(pid, NULL, 10)};
        if (process.pid <= 0 || process.pid == getpid() ||
            !has_any_open(pid, inodes, places, &process))
            continue;
        g_autofree char *path = g_build_filename("/proc", pid, "comm", NULL), *name = NULL;
        if (g_file_get_contents(path, &name, NULL, NULL))
            g_strlcpy(process.name, g_strchomp(name), sizeof process.name);
        g_array_append_val(found, process);
    }
    return found;
}
