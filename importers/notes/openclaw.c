/* An OpenClaw workspace: notes at its top and under memory/. The notes are the truth. Their index
 * lies outside the workspace, in the state folder that holds both. */
#include "base/path.h"
#include "importers/kit/payload.h"
#include "importers/kit/sqlite_store.h"
#include "importers/notes/notes.h"
#include "importers/notes/openclaw_index.h"

/* The workspace that a note is of, or NULL. */
static char *workspace_of(const mc_source *source)
{
    const mc_file *file = mc_source_file(source);
    if (!mc_file_has_extension(file, "md"))
        return NULL;
    bool top = mc_is_one_of(mc_str_of(file->name), "MEMORY.md SOUL.md");
    if (!top && !(g_ascii_isdigit(file->name[0]) &&
                  mc_notes_path_is(source, "/memory/\\d{4}-\\d\\d-\\d\\d[^/]*$")))
        return NULL;
    g_autofree char *folder = g_canonicalize_filename(top ? ".." : "../..", file->location);
    g_autofree char *name = g_path_get_basename(folder);
    bool ours = (mc_folder_has(folder, "SOUL.md") &&
                 (mc_folder_has(folder, "AGENTS.md") || mc_folder_has(folder, "memory"))) ||
                (g_str_has_prefix(name, "workspace") &&
                 (mc_folder_has(folder, "memory") || mc_folder_has(folder, "../openclaw.json")));
    return ours ? g_steal_pointer(&folder) : NULL;
}

static mc_bid probe(const mc_source *source)
{
    g_autofree char *workspace = workspace_of(source);
    return workspace ? MC_BID_CERTAIN : mc_openclaw_is_index(source) ? MC_BID_WEAK : MC_BID_NONE;
}

static void claim(mc_store *store, const mc_source *source)
{
    g_autofree char *workspace = workspace_of(source);
    if (!workspace) {
        store->role = MC_ROLE_INDEX;
        return;
    }
    g_autofree char *memory = g_build_filename(workspace, "memory", NULL);
    mc_source_claim_folder(source, store, workspace);
    mc_notes_claim(store, source, workspace, 0);
    mc_notes_claim(store, source, memory, MC_NOTES_ANY_DEPTH);

    const char *name = strrchr(workspace, '/') + 1;
    const char *agent = g_str_has_prefix(name, "workspace-") ? name + strlen("workspace-") : "main";
    g_autofree char *current = g_strdup_printf("../agents/%s/agent/openclaw-agent.sqlite", agent);
    g_autofree char *older = g_strdup_printf("../memory/%s.sqlite", agent);
    for (const char *const *place = (const char *[]){current, older, NULL}; *place; place++) {
        g_autofree char *path = g_canonicalize_filename(*place, workspace);
        const mc_source *index = mc_source_at(source, path);
        if (index && mc_openclaw_is_index(index))
            mc_source_attach(index, store);
    }
}

static bool is_index(const mc_store *store, const mc_file *file)
{
    return strcmp(store->location, file->location) == 0 ||
           (g_str_has_prefix(file->name, "../") && g_str_has_suffix(file->name, ".sqlite"));
}

static bool is_note(const mc_store *store, const mc_file *file)
{
    return !g_str_has_prefix(file->name, "../") && g_file_test(store->location, G_FILE_TEST_IS_DIR);
}

/* A daily note is named for its day. */
static bool take_day(mc_reader *reader G_GNUC_UNUSED, const mc_block *block G_GNUC_UNUSED,
                     mc_record *record, void *data G_GNUC_UNUSED)
{
    mc_str name = mc_str_skip(record->file, strlen("memory/"));
    if (record->created == MC_TIME_NONE && mc_str_has_prefix(record->file, MC_STR("memory/2")))
        record->created = mc_time_parse((mc_str){name.ptr, MIN(name.len, strlen("2026-01-31"))});
    return true;
}

static bool read_store(mc_reader *reader, GError **error)
{
    const mc_store *store = reader->store;
    for (guint i = 0; i < store->files->len; i++) {
        const mc_file *file = store->files->pdata[i];
        if (is_note(store, file) && !mc_notes_read(reader, file, take_day, NULL, error))
            return false;
        if (is_index(store, file) && !mc_openclaw_read_index(reader, file, error) &&
            !mc_reader_survive(reader, error))
            return false;
    }
    return true;
}

static bool apply(mc_store *store, const mc_edit *edits, size_t count, GError **error)
{
    g_autoptr(GArray) lines = g_array_new(FALSE, FALSE, sizeof *edits);
    for (size_t i = 0; i < count; i++) {
        if (mc_edit_subject(&edits[i])->state == MC_STATE_LIVE || mc_edit_is_whole_file(&edits[i]))
            g_array_append_val(lines, edits[i]);
    }
    if (lines->len && !mc_markdown_apply(store, (mc_edit *)lines->data, lines->len, error))
        return false;
    for (guint i = 0; i < store->files->len; i++) {
        const mc_file *file = store->files->pdata[i];
        if (is_index(store, file) && !mc_openclaw_edit_index(store, file, edits, count, error))
            return false;
    }
    return true;
}

static bool reword(const mc_record *record, mc_str text, mc_str vector, GString *native,
                   GError **error)
{
    bool is_chunk = record->state != MC_STATE_LIVE;
    return (is_chunk ? mc_tables_reword : mc_markdown_reword)(record, text, vector, native, error);
}

static bool reindex(mc_store *store, GError **error)
{
    return mc_text_reindex(store, error) && mc_sqlite_reindex(store, error);
}

static bool guard(const mc_store *store, mc_guards *guards, GError **error G_GNUC_UNUSED)
{
    for (guint i = 0; i < store->files->len; i++) {
        const mc_file *file = store->files->pdata[i];
        g_autofree char *folder = g_path_get_dirname(file->location);
        if (is_index(store, file))
            mc_openclaw_guard_index(guards, file);
        if (is_note(store, file)) {
            mc_guard_path(guards, file->location);
            mc_guard_path(guards, folder);
        }
    }
    mc_guard_caveat(guards, "conversations go on, and are still stored");
    return true;
}

const mc_importer mc_importer_openclaw = {
    .name = "openclaw",
    .probe = probe,
    .claim = claim,
    .read = read_store,
    .file_engine = &mc_sqlite_files,
    .apply = apply,
    .replaces_file = true,
    MC_MARKDOWN_SPLITS,
    .reword = reword,
    .reindex = reindex,
    .derived_places = "memory_index_ files. chunks",
    .guard = guard,
};
