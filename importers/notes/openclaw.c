/* An OpenClaw workspace: notes at its top and under memory/. The notes are the truth. Their index
 * and the state of recall lie outside the workspace, in the state folder that holds all three. */
#include "base/path.h"
#include "importers/kit/payload.h"
#include "importers/kit/sqlite_store.h"
#include "importers/notes/notes.h"
#include "importers/notes/openclaw_index.h"
#include "importers/notes/openclaw_origins.h"
#include "importers/notes/openclaw_state.h"
#include "os/file.h"

/* After a database's name: a new index is built in this file, which stays if OpenClaw exits. */
#define DRAFT_MARK ".memory-reindex-"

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
    if (workspace)
        return MC_BID_CERTAIN;
    return mc_openclaw_is_index(source) || mc_openclaw_is_state(source) ? MC_BID_WEAK : MC_BID_NONE;
}

/* Some of its locks are databases, and it stops if one has a trigger or cannot be written. */
static void pass_over_machinery(const mc_source *state)
{
    g_autofree char *folder = g_canonicalize_filename("../..", mc_source_file(state)->location);
    mc_source_pass_over(state, folder,
                        "tmp/*.lock.sqlite* agents/*/agent/openclaw-agent.sqlite.*-lock.sqlite* "
                        "agents/*/agent/openclaw-agent.sqlite.*-writer.sqlite* "
                        "state/openclaw-quarantine.sqlite*",
                        "OpenClaw's own locks and bookkeeping");
    mc_source_pass_over(state, folder, "openclaw.json openclaw.json.* .env credentials/*",
                        "OpenClaw's settings and credentials");
}

static void attach_drafts(mc_store *store, const mc_source *source, const char *index)
{
    g_autofree char *folder = g_path_get_dirname(index);
    g_autofree char *prefix = g_strconcat(index, DRAFT_MARK, NULL);
    g_autoptr(GPtrArray) names = mc_file_list(folder, NULL);
    for (guint i = 0; names && i < names->len; i++) {
        g_autofree char *path = g_build_filename(folder, names->pdata[i], NULL);
        const mc_source *draft = g_str_has_prefix(path, prefix) ? mc_source_at(source, path) : NULL;
        if (draft && mc_openclaw_is_index(draft) && !mc_source_is_settled(draft))
            mc_source_attach(draft, store);
    }
}

static void claim(mc_store *store, const mc_source *source)
{
    g_autofree char *workspace = workspace_of(source);
    if (!workspace) {
        if (mc_openclaw_is_state(source))
            pass_over_machinery(source);
        else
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
        attach_drafts(store, source, path);
    }
    g_autofree char *path = g_canonicalize_filename("../state/" MC_OPENCLAW_STATE, workspace);
    const mc_source *state = mc_source_at(source, path);
    if (state && mc_openclaw_is_state(state) && !mc_source_is_settled(state)) {
        mc_source_attach(state, store);
        pass_over_machinery(state);
    }
}

static bool is_draft(const mc_file *file)
{
    return strstr(file->name, ".sqlite" DRAFT_MARK) && !mc_file_is_side(file);
}

static bool is_database(const mc_store *store, const mc_file *file)
{
    return strcmp(store->location, file->location) == 0 ||
           (mc_file_name_is_outside(mc_str_of(file->name)) &&
            (g_str_has_suffix(file->name, ".sqlite") || is_draft(file)));
}

static bool is_state(const mc_store *store, const mc_file *file)
{
    return is_database(store, file) && g_str_has_suffix(file->location, "/" MC_OPENCLAW_STATE);
}

static bool is_index(const mc_store *store, const mc_file *file)
{
    return is_database(store, file) && !is_state(store, file);
}

static bool take_note(mc_reader *reader G_GNUC_UNUSED, const mc_block *block G_GNUC_UNUSED,
                      mc_record *record, void *origins)
{
    /* A daily note is named for its day. */
    mc_str name = mc_str_skip(record->file, strlen("memory/"));
    if (record->created == MC_TIME_NONE && mc_str_has_prefix(record->file, MC_STR("memory/2")))
        record->created = mc_time_parse((mc_str){name.ptr, MIN(name.len, strlen("2026-01-31"))});
    mc_openclaw_origins_take(origins, record);
    return true;
}

static bool read_store(mc_reader *reader, GError **error)
{
    const mc_store *store = reader->store;
    g_autoptr(mc_openclaw_origins) origins = mc_openclaw_origins_new();
    for (guint i = 0; i < store->files->len; i++) {
        if (is_index(store, store->files->pdata[i]) && !is_draft(store->files->pdata[i]))
            mc_openclaw_origins_load(origins, store->files->pdata[i]);
    }
    for (guint i = 0; i < store->files->len; i++) {
        const mc_file *file = store->files->pdata[i];
        if (mc_notes_is_own(store, file) && !mc_notes_read(reader, file, take_note, origins, error))
            return false;
        mc_sqlite_read_fn read =
            is_state(store, file) ? mc_openclaw_read_state : mc_openclaw_read_index;
        if (is_database(store, file) && !mc_sqlite_read_file(reader, file, read, error) &&
            !mc_reader_survive(reader, error))
            return false;
    }
    return true;
}

static bool apply(mc_store *store, const mc_edit *edits, size_t count, GError **error)
{
    g_autoptr(GArray) lines = g_array_new(FALSE, FALSE, sizeof *edits);
    for (size_t i = 0; i < count; i++) {
        if (mc_openclaw_is_line(mc_edit_subject(&edits[i])) || mc_edit_is_whole_file(&edits[i]))
            g_array_append_val(lines, edits[i]);
    }
    g_autoptr(GHashTable) hashes = mc_openclaw_hash_notes(store, lines);
    if (lines->len && !mc_markdown_apply(store, (mc_edit *)lines->data, lines->len, error))
        return false;
    for (guint i = 0; i < store->files->len; i++) {
        const mc_file *file = store->files->pdata[i];
        if (is_index(store, file) && !mc_openclaw_edit_index(store, file, edits, count, error))
            return false;
        if (is_state(store, file) &&
            !mc_openclaw_edit_state(store, file, edits, count, hashes, error))
            return false;
    }
    return true;
}

static bool reword(const mc_record *record, mc_str text, mc_str vector, GString *native,
                   GError **error)
{
    return (mc_openclaw_is_line(record) ? mc_markdown_reword
                                        : mc_tables_reword)(record, text, vector, native, error);
}

/* Release 0.1.0 read only the notes and their index. */
static bool rolls_back(const mc_store *then, const mc_edit *edit)
{
    const mc_record *record = mc_edit_subject(edit);
    return edit->after || record->state != MC_STATE_LIVE || mc_openclaw_is_line(record) ||
           mc_store_has_container(then, record->container);
}

static bool reindex(mc_store *store, GError **error)
{
    return mc_text_reindex(store, error) && mc_sqlite_reindex(store, error);
}

/* OpenClaw runs no turn while one of its databases has a trigger that it does not know. */
static bool guard(const mc_store *store, mc_guards *guards, GError **error)
{
    if (store->files->len && is_database(store, mc_store_first_file(store)))
        return mc_fail(error, MC_ERROR_UNSUPPORTED,
                       "OpenClaw would stop if its database were frozen; freeze its workspace");
    mc_notes_guard(store, guards);
    mc_guard_caveat(guards, "conversations go on, and standing intents, scheduled jobs and the "
                            "index can still be written");
    return true;
}

const mc_importer mc_importer_openclaw = {
    .name = "openclaw",
    .formerly = "sqlite",
    .probe = probe,
    .claim = claim,
    .read = read_store,
    .file_engine = &mc_sqlite_files,
    .apply = apply,
    .replaces_file = true,
    MC_MARKDOWN_SPLITS,
    .reword = reword,
    .reindex = reindex,
    .derived_places = "memory_index_ files. chunks plugin_state_entries.value_json.fileHash",
    .log_places = "transcript_events. trajectory_runtime_events. session_transcript_",
    .rolls_back = rolls_back,
    .guard = guard,
};
