#include "recover/freeze/open_files.h"

GArray *mc_processes_using(const mc_store *store)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new();
    for (guint i = 0; i < store->files->len; i++)
        g_ptr_array_add(paths, ((const mc_file *)store->files->pdata[i])->location);
    return mc_process_list_using(paths);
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
