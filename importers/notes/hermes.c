/* Hermes Agent: the entries of memories/MEMORY.md and USER.md. state.db keeps the system prompt of
 * each session, with the entries of that time, and a resumed session is given it again. So that is
 * a copy. It goes by being set to null, which has Hermes build the prompt anew. */
#include "base/path.h"
#include "importers/kit/payload.h"
#include "importers/kit/sqlite_store.h"
#include "importers/notes/notes.h"
#include "store/relation.h"

#include <sys/file.h>

#define STATE "../state.db"
#define SESSIONS "sessions"
#define PROMPT "system_prompt"

static mc_bid probe(const mc_source *source)
{
    const mc_file *file = mc_source_file(source);
    if (!mc_is_one_of(mc_str_of(file->name), "MEMORY.md USER.md") ||
        !mc_notes_path_is(source, "/memories/[^/]+$") || !mc_notes_accept(source))
        return MC_BID_NONE;
    g_autofree char *home = g_canonicalize_filename("../..", file->location);
    return mc_folder_has(home, "state.db") ? MC_BID_LIKELY : MC_BID_NONE;
}

static void claim(mc_store *store, const mc_source *source)
{
    g_autofree char *folder = g_path_get_dirname(mc_source_file(source)->location);
    mc_source_claim_folder(source, store, folder);
    mc_notes_claim(store, source, folder, MC_NOTES_ANY_DEPTH);
    const mc_source *state = mc_source_near(source, STATE);
    if (state && mc_source_has_column(state, SESSIONS, PROMPT) && !mc_source_is_settled(state))
        mc_source_attach(state, store);
}

typedef struct {
    mc_str file, key;
    mc_str lines; /* as a prompt has them */
} entry;

typedef struct {
    mc_arena *arena;
    GArray *entries;
} reading;

static bool take_entry(mc_reader *reader, const mc_block *block, mc_record *record, void *data)
{
    const reading *r = data;
    if (mc_is_one_of(record->file, "MEMORY.md USER.md")) {
        mc_str text = mc_str_trim(record->text);
        entry one = {mc_arena_copy(r->arena, record->file), mc_content_key(record->text, r->arena),
                     mc_arena_printf(r->arena, "\n%.*s\n", (int)text.len, text.ptr)};
        g_array_append_val(r->entries, one);
    }
    return mc_notes_take_owner(reader, block, record, NULL);
}

/* The part of a prompt from the rule above its first entries on. */
static mc_str memory_of(mc_str prompt)
{
    const char *rule = mc_str_find(prompt, MC_STR("\n══════════"));
    return rule ? mc_str_between(rule, mc_str_end(prompt)) : prompt;
}

static bool read_prompts(mc_reader *reader, const mc_file *file, const reading *r, GError **error)
{
    g_autoptr(mc_sqlite) sqlite = mc_sqlite_open(file->location, error);
    g_autoptr(sqlite3_stmt) rows = sqlite ? mc_sqlite_prepare(sqlite, error,
                                                              "SELECT id, " PROMPT " FROM " SESSIONS
                                                              " WHERE " PROMPT " != '' ORDER BY id")
                                          : NULL;
    g_autoptr(GString) native = g_string_new(NULL);
    while (rows && mc_sqlite_step(sqlite, rows, error)) {
        mc_arena_reset(reader->arena);
        mc_record record = mc_reader_record(reader, file, MC_STR(SESSIONS));
        record.state = MC_STATE_COPY;
        record.where = MC_STR("system prompt");
        record.key = mc_sqlite_str(rows, 0);
        /* Most of it is Hermes's own, and must never be invalidated as the text of poison. */
        record.text = MC_STR("");
        record.other_text = mc_sqlite_str(rows, 1);
        mc_str memory = memory_of(record.other_text);
        for (guint i = 0; i < r->entries->len; i++) {
            const entry *one = &g_array_index(r->entries, entry, i);
            if (mc_str_find(memory, one->lines))
                mc_copy_add_original(&record, one->file, one->key, true, reader->arena);
        }
        mc_rows_append(g_string_truncate(native, 0), MC_STR(SESSIONS),
                       mc_sqlite_row(rows, 0, reader->arena));
        record.native = mc_str_of_string(native);
        if (!mc_reader_emit(reader, &record, NULL, error))
            return false;
    }
    return !*error && mc_sqlite_finish(sqlite, error);
}

static bool read_store(mc_reader *reader, GError **error)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(entry));
    reading r = {arena, entries};
    const GPtrArray *files = reader->store->files;
    for (guint i = 0; i < files->len; i++) {
        if (mc_notes_is_own(reader->store, files->pdata[i]) &&
            !mc_notes_read(reader, files->pdata[i], take_entry, &r, error))
            return false;
    }
    const mc_file *state = mc_store_file(reader->store, MC_STR(STATE));
    return !state || !(reader->want & MC_WANT_COPIES) || read_prompts(reader, state, &r, error) ||
           mc_reader_survive(reader, error);
}

static bool is_prompt(const mc_record *record)
{
    return mc_str_is(record->file, STATE);
}

static bool edit_prompts(const mc_file *file, const GArray *edits, GError **error)
{
    g_autoptr(mc_sqlite) sqlite = mc_sqlite_edit(file->location, error);
    g_autoptr(sqlite3_stmt) update =
        sqlite ? mc_sqlite_prepare(sqlite, error,
                                   "UPDATE " SESSIONS " SET " PROMPT " = ? WHERE id = ? AND " PROMPT
                                   " IS ?")
               : NULL;
    for (guint i = 0; update && i < edits->len; i++) {
        const mc_edit *edit = &g_array_index(edits, mc_edit, i);
        mc_sqlite_bind_text(update, 1, edit->after ? edit->after->other_text : MC_STR_NONE);
        mc_sqlite_bind_text(update, 2, mc_edit_subject(edit)->key);
        mc_sqlite_bind_text(update, 3, edit->before ? edit->before->other_text : MC_STR_NONE);
        if (!mc_sqlite_run(sqlite, update, error))
            return false;
        if (sqlite3_changes(sqlite->db) != 1)
            return mc_fail(error, MC_ERROR_CONFLICT, "session %.*s is gone, or has a new prompt",
                           MC_STR_ARG(mc_edit_subject(edit)->key));
    }
    return update && mc_sqlite_commit(sqlite, error);
}

/* Hermes reads, changes and writes a file under this lock. It makes the lock at its first write. */
static bool lock_note(const mc_store *store, const char *name, mc_fd *lock, GError **error)
{
    g_autofree char *location = g_strconcat(store->location, "/", name, ".lock", NULL);
    *lock = mc_file_open(location, NULL, NULL);
    return *lock < 0 || flock(*lock, LOCK_EX | LOCK_NB) == 0 ||
           mc_fail(error, MC_ERROR_LOCKED, "Hermes is writing %s; try again", name);
}

static bool apply(mc_store *store, const mc_edit *edits, size_t count, GError **error)
{
    g_autoptr(GArray) lines = g_array_new(FALSE, FALSE, sizeof *edits);
    g_autoptr(GArray) prompts = g_array_new(FALSE, FALSE, sizeof *edits);
    for (size_t i = 0; i < count; i++)
        g_array_append_val(is_prompt(mc_edit_subject(&edits[i])) ? prompts : lines, edits[i]);
    const mc_file *state = mc_store_file(store, MC_STR(STATE));
    if (prompts->len && !state)
        return mc_fail(error, MC_ERROR_CONFLICT, "%s has lost its state.db", store->path);
    g_auto(mc_fd) memory = -1, user = -1;
    return lock_note(store, "MEMORY.md", &memory, error) &&
           lock_note(store, "USER.md", &user, error) &&
           (!lines->len || mc_markdown_apply(store, (mc_edit *)lines->data, lines->len, error)) &&
           (!prompts->len || edit_prompts(state, prompts, error));
}

static bool reword(const mc_record *record, mc_str text, mc_str vector, GString *native,
                   GError **error)
{
    return is_prompt(record)
               ? mc_fail(error, MC_ERROR_UNSUPPORTED, "a saved prompt only goes whole")
               : mc_markdown_reword(record, text, vector, native, error);
}

/* Hermes builds a missing prompt itself, and the session may be gone by now. */
static bool rolls_back(const mc_store *then G_GNUC_UNUSED, const mc_edit *edit)
{
    return edit->before || !is_prompt(edit->after);
}

static bool reindex(mc_store *store, GError **error)
{
    return mc_text_reindex(store, error) && mc_sqlite_reindex(store, error);
}

static bool guard(const mc_store *store, mc_guards *guards, GError **error G_GNUC_UNUSED)
{
    mc_notes_guard(store, guards);
    mc_guard_caveat(guards, "conversations go on, and are still stored");
    return true;
}

const mc_importer mc_importer_hermes = {
    .name = "hermes",
    .extends = "memory-tool",
    .probe = probe,
    .claim = claim,
    .read = read_store,
    .file_engine = &mc_sqlite_files,
    .apply = apply,
    .replaces_file = true,
    MC_MARKDOWN_SPLITS,
    .reword = reword,
    .reindex = reindex,
    .log_places = "messages. messages_fts sessions.title",
    .rolls_back = rolls_back,
    .guard = guard,
};
