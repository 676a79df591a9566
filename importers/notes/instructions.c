/* Files of standing instructions, such as CLAUDE.md, with those that they pull in by @path. */
#include "base/hash.h"
#include "importers/notes/notes.h"
#include "store/agent_files.h"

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

static mc_bid probe_gemini(const mc_source *source)
{
    bool named = mc_is_one_of(mc_str_of(mc_source_file(source)->name), "GEMINI.md QWEN.md");
    return named && mc_source_text(source).ptr ? MC_BID_WEAK : MC_BID_NONE;
}

/* The end of the code span that opens at `start`, or else of its backticks, which are then text.
 * `unclosed` has the lengths of the runs that are known to find no match. */
static size_t skip_code(mc_str text, size_t start, mc_intmap *unclosed)
{
    size_t open = start;
    while (open < text.len && text.ptr[open] == '`')
        open++;
    size_t ticks = open - start;
    for (size_t i = open, run = 0; i <= text.len && !mc_intmap_get(unclosed, ticks); i++) {
        bool is_tick = i < text.len && text.ptr[i] == '`';
        if (!is_tick && run == ticks)
            return i;
        run = is_tick ? run + 1 : 0;
    }
    mc_intmap_set(unclosed, ticks, 1);
    return open;
}

static char *resolve(const char *named, const char *folder)
{
    return g_str_has_prefix(named, "~/") ? g_canonicalize_filename(named + 2, g_get_home_dir())
                                         : g_canonicalize_filename(named, folder);
}

/* Adds the import whose name is at `start`, and returns its end. A name may end in punctuation, or
 * that may be the sentence's or the markup's: the longest that a file has is meant. */
static size_t take_import(mc_str text, size_t start, const char *folder, GPtrArray *paths)
{
    enum { MOST_MARKS = 8 };
    g_autoptr(GString) named = g_string_new(NULL);
    size_t end = start;

    for (; end < text.len && !g_ascii_isspace(text.ptr[end]) && !strchr("#*`]<|", text.ptr[end]);
         end++) {
        end += mc_str_has_prefix(mc_str_skip(text, end), MC_STR("\\ "));
        g_string_append_c(named, text.ptr[end]);
    }
    char *path = resolve(named->str, folder);
    for (int cut = 0;
         cut < MOST_MARKS && named->len && strchr(".,;:!?)_~", named->str[named->len - 1]) &&
         !g_file_test(path, G_FILE_TEST_IS_REGULAR);
         cut++) {
        g_free(path);
        path = resolve(g_string_truncate(named, named->len - 1)->str, folder);
    }
    g_ptr_array_add(paths, path);
    return end;
}

/* Adds the absolute path of each import in `text`, outside code, to `paths`. */
static void find_imports(mc_str text, const char *folder, GPtrArray *paths)
{
    g_auto(mc_intmap) unclosed = {0};
    for (size_t i = 0; i < text.len;) {
        bool may_open =
            !i || g_ascii_isspace(text.ptr[i - 1]) || strchr("*_~[)`>|", text.ptr[i - 1]);
        if (text.ptr[i] == '`')
            i = skip_code(text, i, &unclosed);
        else if (text.ptr[i] == '@' && may_open)
            i = take_import(text, i + 1, folder, paths);
        else
            i += mc_str_has_prefix(mc_str_skip(text, i), MC_STR("\\`")) ? 2 : 1;
    }
}

static GPtrArray *imports_of(const char *location)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *folder = g_path_get_dirname(location);
    g_autoptr(mc_textfile) source = mc_textfile_open(location, NULL);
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
    return real && prefix && !mc_is_credential_file(real) &&
           (g_str_has_suffix(real, ".md") ||
            (g_str_has_prefix(real, prefix) && !strstr(real + strlen(own), "/.")));
}

/* A file that is registered as a store of its own stays one; `passed` has those. */
static void claim_imports(mc_store *store, const mc_source *source, int hops, GHashTable *passed)
{
    g_autoptr(GPtrArray) paths = imports_of(mc_source_file(source)->location);
    for (guint i = 0; i < paths->len; i++) {
        const mc_source *near =
            may_follow(store, paths->pdata[i]) ? mc_source_at(source, paths->pdata[i]) : NULL;
        if (!near || !mc_source_text(near).ptr)
            continue;
        if (!mc_source_is_settled(near))
            mc_source_attach(near, store);
        else if (probe_claude(near) || probe_agents(near) || probe_gemini(near) ||
                 !g_hash_table_add(passed, (void *)near))
            continue;
        if (hops > 1)
            claim_imports(store, near, hops - 1, passed);
    }
}

static void claim(mc_store *store, const mc_source *source)
{
    g_autoptr(GHashTable) passed = g_hash_table_new(NULL, NULL);
    claim_imports(store, source, MOST_HOPS, passed);
}

static bool read_store(mc_reader *reader, GError **error)
{
    mc_store *store = reader->store;
    for (guint i = 0; i < store->files->len; i++) {
        const mc_file *file = store->files->pdata[i];
        g_autoptr(GPtrArray) paths = imports_of(file->location);
        for (guint p = 0; !store->bundle && p < paths->len; p++) {
            if (g_file_test(paths->pdata[p], G_FILE_TEST_IS_REGULAR) &&
                !may_follow(store, paths->pdata[p]))
                mc_store_warn(store, "%s imports %s, which is %s and was not read", file->name,
                              (char *)paths->pdata[p],
                              mc_is_credential_file(paths->pdata[p])
                                  ? "named as a file of credentials"
                                  : "not Markdown");
        }
        /* A file that was once read as plain Markdown keeps the refs of its records. */
        bool is_bare = i == 0 && mc_store_extends(store, "markdown");
        if (!(is_bare ? mc_markdown_read_file(reader, file, MC_STR(""), NULL, NULL, error)
                      : mc_notes_read(reader, file, NULL, NULL, error)))
            return false;
    }
    return true;
}

/* The blocks that a file has; it was not read if it joins the store only now. */
static mc_tally *blocks_in(const char *location)
{
    mc_tally *held = mc_tally_new();
    g_autoptr(mc_textfile) source = mc_textfile_open(location, NULL);
    g_autoptr(GArray) blocks = mc_markdown_blocks(source ? source->text : MC_STR(""), false);
    for (guint i = 0; i < blocks->len; i++)
        mc_tally_add(held, mc_hash(g_array_index(blocks, mc_block, i).span));
    return held;
}

/* Makes those of `edits` that are for the file at `location`, and takes them out. */
static bool apply_to_file(const mc_store *store, const char *location, bool joins, GArray *edits,
                          GError **error)
{
    g_autofree char *folder = g_path_get_dirname(store->location);
    g_autoptr(mc_tally) held = joins ? blocks_in(location) : mc_tally_new(), met = mc_tally_new();
    g_autoptr(GArray) own = g_array_new(FALSE, FALSE, sizeof(mc_edit));
    guint kept = 0;
    for (guint i = 0; i < edits->len; i++) {
        mc_edit edit = g_array_index(edits, mc_edit, i);
        const mc_record *subject = mc_edit_subject(&edit);
        g_autofree char *name = mc_str_dup(subject->file);
        g_autofree char *meant = g_canonicalize_filename(name ? name : "", folder);
        uint64_t hash = mc_hash(subject->native);
        if (strcmp(meant, location) != 0)
            g_array_index(edits, mc_edit, kept++) = edit;
        else if (edit.before || mc_tally_add(met, hash) > mc_tally_get(held, hash))
            g_array_append_val(own, edit);
    }
    g_array_set_size(edits, kept);
    return !own->len ||
           mc_markdown_apply_file(location, (mc_edit *)(void *)own->data, own->len, error);
}

/* An edit may put back the line that imports the file which the next edit is for. */
static bool apply(mc_store *store, const mc_edit *edits, size_t count, GError **error)
{
    if (mc_edits_have_whole_file(edits, count))
        return mc_whole_files_apply(store, edits, count, error);
    g_autoptr(GArray) left = g_array_new(FALSE, FALSE, sizeof *edits);
    g_array_append_vals(left, edits, (guint)count);
    g_autoptr(GPtrArray) locations = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < store->files->len; i++)
        g_ptr_array_add(locations, g_strdup(((const mc_file *)store->files->pdata[i])->location));
    for (guint i = 0; left->len && i < locations->len; i++) {
        if (!apply_to_file(store, locations->pdata[i], i >= store->files->len, left, error))
            return false;
        g_autoptr(GPtrArray) paths = imports_of(locations->pdata[i]);
        for (guint p = 0; p < paths->len; p++) {
            if (may_follow(store, paths->pdata[p]) &&
                !g_ptr_array_find_with_equal_func(locations, paths->pdata[p], g_str_equal, NULL))
                g_ptr_array_add(locations, g_strdup(paths->pdata[p]));
        }
    }
    return !left->len ||
           mc_fail(error, MC_ERROR_NOT_FOUND, "%s no longer imports %.*s", store->path,
                   MC_STR_ARG(mc_edit_subject(&g_array_index(left, mc_edit, 0))->file));
}

#define HOOKS                                                                                      \
    .claim = claim, .read = read_store, .apply = apply, .replaces_file = true,                     \
    .reword = mc_markdown_reword, .reindex = mc_text_reindex, .guard = mc_guard_files,             \
    .starts_blank = true, MC_MARKDOWN_SPLITS

const mc_importer mc_importer_claude_md = {.name = "claude-md", .probe = probe_claude, HOOKS};
const mc_importer mc_importer_agents_md = {.name = "agents-md", .probe = probe_agents, HOOKS};
const mc_importer mc_importer_gemini_md = {
    .name = "gemini-md", .extends = "markdown", .probe = probe_gemini, HOOKS};
