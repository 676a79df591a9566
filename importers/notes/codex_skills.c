/* The skills that Codex installs for itself in skills/.system. It writes a marker last, so a file
 * that is no newer is the product's own text: its blocks are copies, which are kept, traced and
 * checked, but not audited. A file that has changed since is read as any note. */
#include "base/path.h"
#include "importers/notes/notes.h"

#define FOLDER "/skills/.system"
#define MARKER ".codex-system-skills.marker"

static char *folder_of(const mc_source *source)
{
    const char *location = mc_source_file(source)->location, *found = strstr(location, FOLDER "/");
    g_autofree char *folder =
        found ? g_strndup(location, (size_t)(found - location) + strlen(FOLDER)) : NULL;
    return folder && mc_folder_has(folder, MARKER) && !mc_source_has_store_in(source, folder)
               ? g_steal_pointer(&folder)
               : NULL;
}

static mc_bid probe(const mc_source *source)
{
    g_autofree char *folder = mc_source_text(source).ptr ? folder_of(source) : NULL;
    return folder ? MC_BID_CERTAIN : MC_BID_NONE;
}

static void claim_below(mc_store *store, const mc_source *source, const char *folder, int depth)
{
    g_autoptr(GPtrArray) names = mc_file_list(folder, NULL);
    for (guint i = 0; names && i < names->len; i++) {
        g_autofree char *path = g_build_filename(folder, names->pdata[i], NULL);
        if (g_file_test(path, G_FILE_TEST_IS_SYMLINK) || g_str_has_suffix(path, MC_DRAFT_SUFFIX))
            continue;
        const mc_source *near = mc_source_at(source, path);
        if (near && (mc_source_text(near).ptr || g_str_has_suffix(path, ".png")))
            mc_source_claim(near, store);
        else if (!near && depth)
            claim_below(store, source, path, depth - 1);
    }
}

static void claim(mc_store *store, const mc_source *source)
{
    g_autofree char *folder = folder_of(source);
    mc_source_claim_folder(source, store, folder);
    claim_below(store, source, folder, MC_NOTES_ANY_DEPTH);
}

static bool take_installed(mc_reader *reader G_GNUC_UNUSED, const mc_block *block G_GNUC_UNUSED,
                           mc_record *record, void *data G_GNUC_UNUSED)
{
    record->state = MC_STATE_COPY;
    record->where = MC_STR("as installed");
    return true;
}

static bool is_newer(const mc_file *file, const mc_file *marker)
{
    const struct timespec *a = &file->info.st_mtim, *b = &marker->info.st_mtim;
    return (MC_ORDER(a->tv_sec, b->tv_sec) ?: MC_ORDER(a->tv_nsec, b->tv_nsec)) > 0;
}

static bool read_store(mc_reader *reader, GError **error)
{
    const mc_file *marker = mc_store_file(reader->store, MC_STR(MARKER));
    for (guint i = 0; i < reader->store->files->len; i++) {
        const mc_file *file = reader->store->files->pdata[i];
        bool is_own = marker && !is_newer(file, marker);
        if (!mc_file_has_extension(file, "png") &&
            !mc_notes_read(reader, file, is_own ? take_installed : NULL, NULL, error))
            return false;
    }
    return true;
}

const mc_importer mc_importer_codex_skills = {
    .name = "codex-skills",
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
