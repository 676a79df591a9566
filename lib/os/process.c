#include "os/process.h"
#include "base/order.h"
#include "os/file.h"

#include <string.h>
#include <unistd.h>

typedef struct {
    int pid;
    char *link; /* in /proc */
    char *inode;
} descriptor;

struct mc_open_files {
    GPtrArray *descriptors; /* NULL until the first question */
    GHashTable *by_inode;
    GHashTable *by_former_path; /* those of deleted files */
};

static char *inode_of(const struct stat *info)
{
    return g_strdup_printf("%jx:%jx", (uintmax_t)info->st_dev, (uintmax_t)info->st_ino);
}

static void descriptor_free(void *data)
{
    descriptor *open = data;
    g_free(open->link);
    g_free(open->inode);
    g_free(open);
}

/* The kernel shows the last name of a deleted file. One that a draft replaced had the draft's. */
static char *former_path(const char *link)
{
    static const char deleted[] = " (deleted)";
    g_autofree char *name = g_file_read_link(link, NULL);
    if (!name || !g_str_has_suffix(name, deleted))
        return NULL;
    name[strlen(name) - strlen(deleted)] = '\0';
    if (g_str_has_suffix(name, MC_DRAFT_SUFFIX))
        name[strlen(name) - strlen(MC_DRAFT_SUFFIX)] = '\0';
    return g_steal_pointer(&name);
}

static void add_process(mc_open_files *files, int pid)
{
    g_autofree char *folder = g_strdup_printf("/proc/%d/fd", pid);
    g_autoptr(GPtrArray) numbers = mc_file_list(folder, NULL);
    for (guint i = 0; numbers && i < numbers->len; i++) {
        g_autofree char *link = g_build_filename(folder, numbers->pdata[i], NULL);
        struct stat info;
        if (stat(link, &info) < 0)
            continue;
        g_autofree char *former = S_ISREG(info.st_mode) ? former_path(link) : NULL;
        descriptor *open = g_new(descriptor, 1);
        *open = (descriptor){pid, g_steal_pointer(&link), inode_of(&info)};
        g_ptr_array_add(files->descriptors, open);
        mc_str_lists_add(files->by_inode, mc_str_of(open->inode), open);
        if (former)
            mc_str_lists_add(files->by_former_path, mc_str_of(former), open);
    }
}

static void read_all(mc_open_files *files)
{
    files->descriptors = g_ptr_array_new_with_free_func(descriptor_free);
    g_autoptr(GPtrArray) names = mc_file_list("/proc", NULL);
    for (guint i = 0; names && i < names->len; i++) {
        int pid = (int)g_ascii_strtoll(names->pdata[i], NULL, 10);
        if (pid > 0 && pid != getpid())
            add_process(files, pid);
    }
}

mc_open_files *mc_open_files_new(void)
{
    mc_open_files *files = g_new(mc_open_files, 1);
    *files = (mc_open_files){.by_inode = mc_str_lists_new(), .by_former_path = mc_str_lists_new()};
    return files;
}

void mc_open_files_free(mc_open_files *files)
{
    if (!files)
        return;
    g_hash_table_unref(files->by_inode);
    g_hash_table_unref(files->by_former_path);
    g_clear_pointer(&files->descriptors, g_ptr_array_unref);
    g_free(files);
}

static mc_process *entry_of(GArray *found, int pid)
{
    for (guint i = 0; i < found->len; i++)
        if (g_array_index(found, mc_process, i).pid == pid)
            return &g_array_index(found, mc_process, i);
    mc_process process = {.pid = pid};
    g_autofree char *path = g_strdup_printf("/proc/%d/comm", pid), *name = NULL;
    if (g_file_get_contents(path, &name, NULL, NULL))
        g_strlcpy(process.name, g_strchomp(name), sizeof process.name);
    g_array_append_val(found, process);
    return &g_array_index(found, mc_process, found->len - 1);
}

static int compare_pids(gconstpointer a, gconstpointer b)
{
    return MC_ORDER(((const mc_process *)a)->pid, ((const mc_process *)b)->pid);
}

GArray *mc_process_list_using(mc_open_files *files, const GPtrArray *paths)
{
    if (paths->len && !files->descriptors)
        read_all(files);
    GArray *found = g_array_new(FALSE, FALSE, sizeof(mc_process));
    g_autoptr(GHashTable) inodes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < paths->len; i++) {
        struct stat info;
        if (stat(paths->pdata[i], &info) < 0)
            continue;
        char *inode = inode_of(&info);
        const GPtrArray *all = mc_str_lists_get(files->by_inode, mc_str_of(inode));
        g_hash_table_add(inodes, inode);
        for (guint k = 0; k < all->len; k++) {
            const descriptor *open = all->pdata[k];
            mc_process *process = entry_of(found, open->pid);
            process->current = true;
            /* The link's own mode shows how the file was opened. */
            process->writes |= lstat(open->link, &info) == 0 && info.st_mode & S_IWUSR;
        }
    }
    for (guint i = 0; i < paths->len; i++) {
        g_autofree char *real = realpath(paths->pdata[i], NULL);
        const GPtrArray *all =
            mc_str_lists_get(files->by_former_path, mc_str_of(real ?: paths->pdata[i]));
        for (guint k = 0; k < all->len; k++) {
            const descriptor *open = all->pdata[k];
            if (!g_hash_table_contains(inodes, open->inode))
                entry_of(found, open->pid)->stale = true;
        }
    }
    g_array_sort(found, compare_pids);
    return found;
}
