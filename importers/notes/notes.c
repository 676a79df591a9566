#include "importers/notes/notes.h"
#include "importers/kit/scope.h"
#include "os/file.h"
#include "store/agent_files.h"

bool mc_notes_path_is(const mc_source *source, const char *pattern)
{
    return g_regex_match_simple(pattern, mc_source_file(source)->location,
                                G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0);
}

bool mc_notes_accept(const mc_source *source)
{
    const mc_file *file = mc_source_file(source);
    bool named = mc_file_has_extension(file, "md markdown txt xml") || strstr(file->name, ".md.") ||
                 g_str_has_suffix(file->name, ".md~") || g_str_has_prefix(file->name, ".tmp") ||
                 !strchr(file->name, '.');
    if (mc_in_agent_folder(file->location) && mc_is_credential_file(file->location))
        return false;
    /* What an interrupted repair has left is no note, or it would pass for the repair's result. */
    return named && !g_str_has_suffix(file->name, MC_DRAFT_SUFFIX) &&
           (!file->info.st_size || mc_source_text(source).ptr);
}

void mc_notes_claim(mc_store *store, const mc_source *source, const char *folder, int depth)
{
    g_autoptr(GPtrArray) names = mc_file_list(folder, NULL);
    for (guint i = 0; names && i < names->len; i++) {
        g_autofree char *path = g_build_filename(folder, names->pdata[i], NULL);
        if (!g_file_test(path, G_FILE_TEST_IS_DIR)) {
            const mc_source *near = mc_source_at(source, path);
            if (near && mc_notes_accept(near))
                mc_source_claim(near, store);
        } else if (depth && !g_file_test(path, G_FILE_TEST_IS_SYMLINK) &&
                   !g_str_has_suffix(path, "/.git") && !g_str_has_suffix(path, "/.memcase")) {
            mc_notes_claim(store, source, path, depth - 1);
        }
    }
}

bool mc_notes_read(mc_reader *reader, const mc_file *file, mc_markdown_hook hook, void *data,
                   GError **error)
{
    return mc_markdown_read_file(reader, file, mc_str_of(file->name), hook, data, error) ||
           mc_reader_survive(reader, error);
}

bool mc_notes_take_owner(mc_reader *reader, const mc_block *block G_GNUC_UNUSED, mc_record *record,
                         void *data G_GNUC_UNUSED)
{
    /* The name is the path below what the user gave, and stays when the store is registered. */
    const char *name = reader->store->name, *scope = name + strlen(name);
    for (int slashes = 0; scope > name && scope[-1] != '!' && (slashes += scope[-1] == '/') < 3;)
        scope--;
    /* A hidden folder, such as .serena, is a program's and no person's. */
    const char *folder = g_strrstr(scope, "/memories");
    while (folder && folder > scope && folder[-1] != '/')
        folder--;
    if (folder && *folder == '.')
        return true;
    mc_scope_take(reader, record, mc_str_of(scope), "/", MC_SCOPE_KEY, "@path");
    return true;
}

bool mc_notes_is_own(const mc_store *store, const mc_file *file)
{
    return !mc_file_name_is_outside(mc_str_of(file->name)) &&
           g_file_test(store->location, G_FILE_TEST_IS_DIR);
}

void mc_notes_guard(const mc_store *store, mc_guards *guards)
{
    for (guint i = 0; i < store->files->len; i++) {
        const mc_file *file = store->files->pdata[i];
        g_autofree char *folder = g_path_get_dirname(file->location);
        if (mc_notes_is_own(store, file)) {
            mc_guard_path(guards, file->location);
            mc_guard_path(guards, folder);
        }
    }
}
