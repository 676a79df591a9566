#include "store/guard.h"
#include "store/importer.h"

static void table_guard_free(void *data)
{
    mc_table_guard *guard = data;
    g_free(guard->table);
    g_free(guard);
}

mc_guards *mc_guards_new(void)
{
    mc_guards *guards = g_new0(mc_guards, 1);
    guards->tables = g_ptr_array_new_with_free_func(table_guard_free);
    guards->paths = g_ptr_array_new_with_free_func(g_free);
    guards->caveats = g_ptr_array_new_with_free_func(g_free);
    return guards;
}

void mc_guards_free(mc_guards *guards)
{
    if (!guards)
        return;
    g_ptr_array_unref(guards->tables);
    g_ptr_array_unref(guards->paths);
    g_ptr_array_unref(guards->caveats);
    g_free(guards);
}

void mc_guard_table(mc_guards *guards, const mc_file *file, const char *table, mc_writes writes,
                    mc_raise raise)
{
    mc_table_guard guard = {file, g_strdup(table), writes, raise};
    g_ptr_array_add(guards->tables, g_memdup2(&guard, sizeof guard));
}

static void add_once(GPtrArray *texts, const char *text)
{
    if (!g_ptr_array_find_with_equal_func(texts, text, g_str_equal, NULL))
        g_ptr_array_add(texts, g_strdup(text));
}

void mc_guard_path(mc_guards *guards, const char *location)
{
    add_once(guards->paths, location);
}

void mc_guard_caveat(mc_guards *guards, const char *caveat)
{
    add_once(guards->caveats, caveat);
}

bool mc_guard_files(const mc_store *store, mc_guards *guards, GError **error G_GNUC_UNUSED)
{
    bool is_folder = g_file_test(store->location, G_FILE_TEST_IS_DIR);
    for (guint i = 0; i < store->files->len; i++) {
        const mc_file *file = store->files->pdata[i];
        g_autofree char *folder = g_path_get_dirname(file->location);
        mc_guard_path(guards, file->location);
        if (is_folder && g_str_has_prefix(folder, store->location))
            mc_guard_path(guards, folder);
    }
    if (!is_folder)
        mc_guard_caveat(guards, "new files can still be made beside it");
    return true;
}

mc_guards *mc_guards_of(const mc_store *store, GError **error)
{
    if (!store->importer || !store->importer->guard) {
        mc_fail(error, MC_ERROR_UNSUPPORTED, "memcase has no way to freeze it");
        return NULL;
    }
    g_autoptr(mc_guards) guards = mc_guards_new();
    return store->importer->guard(store, guards, error) ? g_steal_pointer(&guards) : NULL;
}
