#include "store/importer.h"

bool mc_store_holds_as_text(const mc_store *store, const mc_file *file)
{
    if (!store->importer || !store->importer->replaces_file)
        return false;
    return !store->importer->file_engine ||
           !(g_regex_match_simple("\\.sqlite(-wal|-shm|-journal)?$", file->name, G_REGEX_RAW, 0) ||
             mc_store_engine_of(store, file));
}

const mc_importer *mc_importer_named(mc_importers importers, const char *format)
{
    while (*importers && strcmp((*importers)->name, format) != 0)
        importers++;
    return *importers;
}
