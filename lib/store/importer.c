#include "store/importer.h"

bool mc_store_holds_as_text(const mc_store *store, const mc_file *file)
{
    if (!store->importer || !store->importer->replaces_file)
        return false;
    return !store->importer->file_engine ||
           !(g_regex_match_simple("\\.(sqlite|db)(-wal|-shm|-journal)?$", file->name, G_REGEX_RAW,
                                  0) ||
             mc_store_engine_of(store, file));
}

const mc_importer *mc_importer_named(mc_importers importers, const char *format)
{
    while (*importers && strcmp((*importers)->name, format) != 0)
        importers++;
    return *importers;
}

bool mc_store_was_format(const mc_store *store, const char *format)
{
    mc_str rest = mc_str_of(store->importer ? store->importer->formerly : NULL);
    for (mc_str earlier; rest.len && mc_str_next(&rest, ' ', &earlier);)
        if (mc_str_is(earlier, format))
            return true;
    return strcmp(store->format, format) == 0;
}

bool mc_store_extends(const mc_store *store, const char *format)
{
    return store->importer && g_strcmp0(store->importer->extends, format) == 0;
}

void mc_store_keep_format(mc_store *store, const mc_importer *earlier)
{
    if (!earlier || !store->importer || !mc_store_was_format(store, earlier->name))
        return;
    store->importer = earlier;
    g_free(store->format);
    store->format = g_strdup(earlier->name);
}
