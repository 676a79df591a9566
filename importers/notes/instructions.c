/* Files of standing instructions, CLAUDE.md and AGENTS.md, with those that they pull in by @path.
 */
#include "importers/notes/notes.h"

enum { MOST_HOPS = 5 }; /* as Claude Code follows */

static mc_bid probe_claude(const mc_source *source)
{
    const mc_file *file = mc_source_file(source);
    bool named = g_str_has_prefix(file->name, "CLAUDE.md") ||
                 g_str_has_prefix(file->name, "CLAUDE.local.md") ||
                 (strstr(file->location, "claude/rules/") && mc_file_has_extension(file, "md"));
    return named && mc_source_text(source).ptr ? MC_BID_WEAK : MC_BID_NONE;
}

/* The higher bid, so that it is a store of its own even where a CLAUDE.md imports it. */
static mc_bid probe_agents(const mc_source *source)
{
    const char *name = mc_source_file(source)->name;
    bool named = strcmp(name, "AGENTS.md") == 0 || strcmp(name, "AGENTS.override.md") == 0;
    return named && mc_source_text(source).ptr ? MC_BID_LIKELY : MC_BID_NONE;
}

/* Adds the absolute path of each import in `text`, outside code, to `paths`. */
static void find_imports(mc_str text, const char *folder, GPtrArray *paths)
{
    bool in_code = false;
    for (size_t i = 0; i < text.len; i++) {
        in_code ^= text.ptr[i] == '`';
        if (in_code || text.ptr[i] != '@' || (i && !g_ascii_isspace(text.ptr[i - 1])))
            continue;
        size_t start = i + 1;
        while (i + 1 < text.len && !g_ascii_isspace(text.ptr[i + 1]))
            i++;
        size_t end = i + 1;
        while (end > start && strchr(".,;:)", text.ptr[end - 1]))
            end--;
        g_autofree char *named = g_strndup(text.ptr + start, end - start);
        g_ptr_array_add(paths, g_str_has_prefix(named, "~/")
                                   ? g_canonicalize_filename(named + 2, g_get_home_dir())
                                   : g_canonicalize_filename(named, folder));
    }
}

static GPtrArray *imports_of(const mc_file *file)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *folder = g_path_get_dirname(file->location);
    g_autoptr(mc_textfile) source = mc_textfile_open(file->location, NULL);
    g_autoptr(GArray) blocks = mc_markdown_blocks(source ? source->text : MC_STR(""), false);
    for (guint i = 0; i < blocks->len; i++) {
        const mc_block *block = &g_array_index(blocks, mc_block, i);
        if (block->type != MC_BLOCK_VERBATIM)
            find_imports(block->body, folder, paths);
    }
    return paths;
}

/* The path comes from hostile text, and what is read goes into archives and reports. So outside the
 * store's own folder only Markdown is followed, and never a key or a password file. */
static bool may_follow(const mc_store *store, const char *path)
{
    g_autofree char *folder = g_path_get_dirname(store->location), *own = realpath(folder, NULL);
    g_autofree char *real = realpath(path, NULL),
                    *prefix = own ? g_strconcat(own, "/", NULL) : NULL;
    return real && prefix &&
           (g_str_has_suffix(real, ".md") ||
            (g_str_has_prefix(real, prefix) && !strstr(real + strlen(own), "/.")));
}

static void claim_imports(mc_store *store, const mc_source *source, int hops)
{
    g_autoptr(GPtrArray) paths = imports_of(mc_source_file(source));
    for (guint i = 0; i < paths->len; i++) {
        const mc_source *near =
            may_follow(store, paths->pdata[i]) ? mc_source_at(source, paths->pdata[i]) : NULL;
        if (!near || !mc_source_text(near).ptr)
            continue;
        mc_source_attach(near, store);
        if (hops > 1)
            claim_imports(store, near, hops - 1);
    }
}

static void claim(mc_store *store, const mc_source *source)
{
    claim_imports(store, source, MOST_HOPS);
}

static bool read_store(mc_reader *reader, GError **error)
{
    mc_store *store = reader->store;
    for (guint i = 0; i < store->files->len; i++) {
        const mc_file *file = store->files->pdata[i];
        g_autoptr(GPtrArray) paths = imports_of(file);
        for (guint p = 0; !store->bundle && p < paths->len; p++) {
            if (g_file_test(paths->pdata[p], G_FILE_TEST_IS_REGULAR) &&
                !may_follow(store, paths->pdata[p]))
                mc_store_warn(store, "%s imports %s, which is not Markdown and was not read",
                              file->name, (char *)paths->pdata[p]);
        }
        if (!mc_notes_read(reader, file, NULL, NULL, error))
            return false;
    }
    return true;
}

static bool apply(mc_store *store, const mc_edit *edits, size_t count, GError **error)
{
    for (size_t i = 0; i < count; i++) {
        mc_str name = mc_edit_subject(&edits[i])->file;
        if (!mc_store_file(store, name))
            return mc_fail(error, MC_ERROR_NOT_FOUND, "%s no longer imports %.*s", store->path,
                           MC_STR_ARG(name));
    }
    for (guint f = 0; f < store->files->len; f++) {
        const mc_file *file = store->files->pdata[f];
        g_autoptr(GArray) own = g_array_new(FALSE, FALSE, sizeof *edits);
        for (size_t i = 0; i < count; i++) {
            if (mc_str_is(mc_edit_subject(&edits[i])->file, file->name))
                g_array_append_val(own, edits[i]);
        }
        if (own->len &&
            !mc_markdown_apply_file(file->location, (mc_edit *)own->data, own->len, error))
            return false;
    }
    return true;
}

#define HOOKS                                                                                      \
    .claim = claim, .read = read_store, .apply = apply, .reword = mc_markdown_reword,              \
    .reindex = mc_text_reindex, .guard = mc_guard_files

const mc_importer mc_importer_claude_md = {.name = "claude-md", .probe = probe_claude, HOOKS};
const mc_importer mc_importer_agents_md = {.name = "agents-md", .probe = probe_agents, HOOKS};
