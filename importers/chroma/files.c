/* Which files make up a Chroma store. */
#include "importers/chroma/chroma.h"
#include "os/file.h"

static const char database_name[] = "chroma.sqlite3";

bool mc_chroma_recognise(const mc_source *source)
{
    return mc_source_has_column(source, "embeddings_queue", "topic") &&
           mc_source_has_table(source, "segments") &&
           mc_source_has_table(source, "embedding_metadata");
}

void mc_chroma_claim(mc_store *store, const mc_source *source)
{
    static const char *const parts[] = {"header.bin", "data_level0.bin", "length.bin",
                                        "link_lists.bin", "index_metadata.pickle"};
    const char *location = mc_source_file(source)->location;
    g_autofree char *folder = g_path_get_dirname(location), *base = g_path_get_basename(location);
    /* Under another name it is a copy, and the folders beside it are the original's. */
    if (strcmp(base, database_name) != 0)
        return;
    mc_source_claim_folder(source, store, folder);
    g_autoptr(GPtrArray) names = mc_file_list(folder, NULL);
    for (guint i = 0; names && i < names->len; i++) {
        for (size_t p = 0; g_uuid_string_is_valid(names->pdata[i]) && p < G_N_ELEMENTS(parts);
             p++) {
            g_autofree char *relative = g_build_filename(names->pdata[i], parts[p], NULL);
            mc_source_claim(mc_source_near(source, relative), store);
        }
    }
}

const mc_file *mc_chroma_file(const mc_store *store)
{
    for (guint i = 0; i < store->files->len; i++) {
        const mc_file *file = store->files->pdata[i];
        if (strcmp(strrchr(file->location, '/') + 1, database_name) == 0)
            return file;
    }
    const mc_file *first = mc_store_first_file(store);
    g_autoptr(mc_sqlite) sqlite = mc_sqlite_open(first->location, NULL);
    return sqlite && mc_sqlite_has_table(sqlite, "embeddings_queue") ? first : NULL;
}
