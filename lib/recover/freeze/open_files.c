#include "recover/freeze/open_files.h"
#include "format/folder.h"
#include "store/importer.h"

GArray *mc_processes_using(mc_open_files *files, const mc_store *store)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new();
    for (guint i = 0; i < store->files->len; i++)
        g_ptr_array_add(paths, ((const mc_file *)store->files->pdata[i])->location);
    return mc_process_list_using(files, paths);
}

char *mc_processes_name(const GArray *processes, mc_holders which)
{
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < processes->len; i++) {
        const mc_process *holder = &g_array_index(processes, mc_process, i);
        const bool is_meant[] = {[MC_HOLDERS_ANY] = true,
                                 [MC_HOLDERS_CURRENT] = holder->current,
                                 [MC_HOLDERS_WRITING] = holder->writes,
                                 [MC_HOLDERS_STALE] = holder->stale};
        if (is_meant[which])
            g_string_append_printf(text, "%s%s (pid %d)", text->len ? ", " : "", holder->name,
                                   holder->pid);
    }
    return g_string_free(text, text->len == 0);
}

char *mc_processes_describe(const mc_store *store, mc_holders which)
{
    g_autoptr(mc_open_files) files = mc_open_files_new();
    g_autoptr(GArray) holders = mc_processes_using(files, store);
    return mc_processes_name(holders, which);
}

char *mc_processes_describe_text_writers(mc_open_files *files, const mc_store *store)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new();
    for (guint i = 0; i < store->files->len; i++) {
        const mc_file *file = store->files->pdata[i];
        if (mc_store_holds_as_text(store, file))
            g_ptr_array_add(paths, file->location);
    }
    g_autoptr(GArray) holders = mc_process_list_using(files, paths);
    return mc_processes_name(holders, MC_HOLDERS_WRITING);
}

char *mc_processes_describe_below(const char *path)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(mc_bundle) found = mc_folder_list(path, NULL);
    g_ptr_array_add(paths, g_strdup(path));
    for (guint i = 0; found && i < found->members->len; i++) {
        const mc_member *member = found->members->pdata[i];
        if (member->type == MC_MEMBER_FILE)
            g_ptr_array_add(paths, g_build_filename(path, member->name, NULL));
    }
    g_autoptr(mc_open_files) files = mc_open_files_new();
    g_autoptr(GArray) holders = mc_process_list_using(files, paths);
    return mc_processes_name(holders, MC_HOLDERS_ANY);
}
