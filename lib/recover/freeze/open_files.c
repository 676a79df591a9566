#include "recover/freeze/open_files.h"
#include "os/file.h"

#include <unistd.h>

static char *inode_of(const struct stat *info)
{
    return g_strdup_printf("%jx:%jx", (uintmax_t)info->st_dev, (uintmax_t)info->st_ino);
}

static bool holds(const char *process, GHashTable *inodes, bool *writes)
{
    g_autofree char *folder = g_build_filename("/proc", process, "fd", NULL);
    g_autoptr(GPtrArray) descriptors = mc_file_list(folder, NULL);
    bool found = false;
    for (guint i = 0; descriptors && i < descriptors->len; i++) {
        g_autofree char *link = g_build_filename(folder, descriptors->pdata[i], NULL);
        struct stat info;
        g_autofree char *inode = stat(link, &info) == 0 ? inode_of(&info) : NULL;
        if (!inode || !g_hash_table_contains(inodes, inode))
            continue;
        found = true;
        /* The link's own mode shows how the file was opened. */
        *writes |= lstat(link, &info) == 0 && info.st_mode & S_IWUSR;
    }
    return found;
}

GArray *mc_processes_using(const mc_store *store)
{
    g_autoptr(GHashTable) inodes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < store->files->len; i++) {
        struct stat info;
        if (stat(((const mc_file *)store->files->pdata[i])->location, &info) == 0)
            g_hash_table_add(inodes, inode_of(&info));
    }
    GArray *holders = g_array_new(FALSE, FALSE, sizeof(mc_process));
    g_autoptr(GPtrArray) processes = store->files->len ? mc_file_list("/proc", NULL) : NULL;
    for (guint i = 0; processes && i < processes->len; i++) {
        const char *process = processes->pdata[i];
        mc_process holder = {.pid = (int)g_ascii_strtoll(process, NULL, 10)};
        if (holder.pid <= 0 || holder.pid == getpid() || !holds(process, inodes, &holder.writes))
            continue;
        g_autofree char *path = g_build_filename("/proc", process, "comm", NULL), *name = NULL;
        if (g_file_get_contents(path, &name, NULL, NULL))
            g_strlcpy(holder.name, g_strchomp(name), sizeof holder.name);
        g_array_append_val(holders, holder);
    }
    return holders;
}

char *mc_processes_describe(const mc_store *store, bool writers_only)
{
    g_autoptr(GArray) holders = mc_processes_using(store);
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < holders->len; i++) {
        const mc_process *holder = &g_array_index(holders, mc_process, i);
        if (holder->writes || !writers_only)
            g_string_append_printf(text, "%s%s (pid %d)", text->len ? ", " : "", holder->name,
                                   holder->pid);
    }
    return g_string_free(text, text->len == 0);
}
