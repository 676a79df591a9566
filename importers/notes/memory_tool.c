/* Anthropic's memory tool: free-form files in a folder named `memories`. An application keeps its
 * users apart by giving each a base folder, so the folders above say whose they are. */
#include "importers/notes/notes.h"

#define FOLDER "/memories/"

static mc_bid probe(const mc_source *source)
{
    const mc_file *file = mc_source_file(source);
    /* Further down, it is more likely that the folder has this name for some other reason. */
    return strstr(file->location, FOLDER) && mc_file_has_extension(file, "md txt xml") &&
                   mc_notes_accept(source) && !g_str_has_prefix(file->name, "CLAUDE.") &&
                   mc_notes_path_is(source, FOLDER "([^/]+/){0,2}[^/]+$")
               ? MC_BID_WEAK
               : MC_BID_NONE;
}

static void claim(mc_store *store, const mc_source *source)
{
    const char *location = mc_source_file(source)->location;
    g_autofree char *folder =
        g_strndup(location, (size_t)(g_strrstr(location, FOLDER) - location) + strlen(FOLDER) - 1);
    mc_source_claim_folder(source, store, folder);
    mc_notes_claim(store, source, folder, MC_NOTES_ANY_DEPTH);
}

static bool read_store(mc_reader *reader, GError **error)
{
    const GPtrArray *files = reader->store->files;
    for (guint i = 0; i < files->len; i++) {
        if (!mc_notes_read(reader, files->pdata[i], mc_notes_take_owner, NULL, error))
            return false;
    }
    return true;
}

const mc_importer mc_importer_memory_tool = {
    .name = "memory-tool",
    .probe = probe,
    .claim = claim,
    .read = read_store,
    .apply = mc_markdown_apply,
    .replaces_file = true,
    MC_MARKDOWN_SPLITS,
    .reword = mc_markdown_reword,
    .reindex = mc_text_reindex,
    .guard = mc_guard_files,
};
