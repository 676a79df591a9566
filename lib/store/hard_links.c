#include "store/importer.h"

bool mc_store_check_links(const mc_store *store, GError **error)
{
    for (guint i = 0; i < store->files->len; i++) {
        const mc_file *file = store->files->pdata[i];
        if (file->info.st_nlink > 1 &&
            ((i == 0 && !store->importer->replaces_file) || mc_store_engine_of(store, file)))
            return mc_fail(error, MC_ERROR_CONFLICT,
                           "%s has another hard link, perhaps in a backup, which would change with "
                           "it; stop its writers, and put a copy of the file in its place",
                           file->path);
    }
    return true;
}
