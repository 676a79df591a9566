/* Chroma's PersistentClient, from 0.4 on. */
#include "importers/chroma/chroma.h"
#include "importers/kit/payload.h"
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

bool mc_chroma_reword(const mc_record *record, mc_str text, mc_str vector, GString *native,
                      GError **error)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    mc_value *changes = mc_value_new(arena, MC_VALUE_OBJECT);
    mc_value_set(changes, MC_CHROMA_DOCUMENT, text, arena);
    return mc_chroma_change(record, changes, vector, native, error);
}

/* Every write passes through the queue. The other tables must stay open, since Chroma writes to
 * them even when it only reads. */
void mc_chroma_guard(mc_guards *guards, const mc_file *file)
{
    static const char *const catalogue[] = {"collections", "segments", "databases", "tenants"};
    mc_guard_table(guards, file, "embeddings_queue", MC_WRITE_INSERT, MC_RAISE_ABORT);
    for (size_t i = 0; i < G_N_ELEMENTS(catalogue); i++)
        mc_guard_table(guards, file, catalogue[i], MC_WRITE_ANY, MC_RAISE_ABORT);
    mc_guard_caveat(guards, "Chroma still applies and purges writes that were queued before");
}

static mc_bid probe(const mc_source *source)
{
    return mc_chroma_recognise(source) ? MC_BID_LIKELY : MC_BID_NONE;
}

static bool read_store(mc_reader *reader, GError **error)
{
    return mc_chroma_read(reader, mc_store_first_file(reader->store), mc_chroma_take, NULL, error);
}

static bool guard(const mc_store *store, mc_guards *guards, GError **error G_GNUC_UNUSED)
{
    mc_chroma_guard(guards, mc_store_first_file(store));
    return true;
}

const mc_importer mc_importer_chroma = {
    .name = "chroma",
    .probe = probe,
    .claim = mc_chroma_claim,
    .read = read_store,
    MC_CHROMA_HOOKS,
    .reword = mc_chroma_reword,
    .guard = guard,
    .clients_cache = true,
};
