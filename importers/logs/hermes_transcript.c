/* The conversations in Hermes Agent's state.db. */
#include "format/json.h"
#include "importers/kit/payload.h"
#include "importers/kit/sqlite_store.h"
#include "importers/logs/transcript.h"

/* A message of several parts is JSON after this. */
#define PARTS MC_STR("\0json:")

static mc_bid probe(const mc_source *source)
{
    return mc_source_has_column(source, "sessions", "system_prompt") &&
                   mc_source_has_column(source, "sessions", "parent_session_id") &&
                   mc_source_has_column(source, "sessions", "model_config") &&
                   mc_source_has_column(source, "messages", "tool_calls")
               ? MC_BID_CERTAIN
               : MC_BID_NONE;
}

static void claim(mc_store *store, const mc_source *source)
{
    g_autofree char *home = g_path_get_dirname(mc_source_file(source)->location);
    mc_log_claim(store, source);
    mc_source_pass_over(source, home, "logs/*.log logs/*.log.* .update_check .tirith-* *.pid",
                        "Hermes's own diagnostics and bookkeeping");
    mc_source_pass_over(source, home, "config.yaml config.yaml.* .env auth.json",
                        "Hermes's settings and credentials");
}

static void note_write(mc_transcript *t, const char *file, const mc_value *text)
{
    mc_value *args = mc_value_new(t->reader->arena, MC_VALUE_OBJECT);
    g_autofree char *home = g_path_get_dirname(mc_store_first_file(t->reader->store)->location);
    g_autofree char *path = g_build_filename(home, file, NULL);
    mc_value_set(args, "path", mc_str_of(path), t->reader->arena);
    mc_value_set(args, "new_string", mc_value_str(text), t->reader->arena);
    mc_transcript_writes(t, args);
}

/* Its own tools name no file. */
static void note_writes(mc_transcript *t, mc_str tool, const mc_value *args)
{
    if (mc_str_is(tool, "skill_manage"))
        note_write(t, "skills/SKILL.md", mc_value_get_either(args, "content", "new_string"));
    if (!mc_str_is(tool, "memory"))
        return;
    bool of_user = mc_str_is(mc_value_get_str(args, "target"), "user");
    const char *file = of_user ? "memories/USER.md" : "memories/MEMORY.md";
    note_write(t, file, mc_value_get(args, "content"));
    mc_value_each (operation, mc_value_get(args, "operations"))
        note_write(t, file, mc_value_get(operation, "content"));
}

static bool take_calls(mc_transcript *t, mc_str json, GError **error)
{
    mc_arena *arena = t->reader->arena;
    const mc_value *calls = json.len ? mc_json_parse(json, arena, NULL) : NULL;
    if (json.len && !calls)
        mc_reader_problem(t->reader, "some calls of session %s are not JSON", t->session);
    mc_value_each (call, calls) {
        const mc_value *function = mc_value_get(call, "function") ?: call;
        const mc_value *args = mc_value_get(function, "arguments");
        mc_str tool = mc_value_get_str(function, "name");
        args = args ? mc_json_open(args, arena) : NULL;
        if (!mc_transcript_call(t, mc_value_get_str(call, "id"), tool, args, error))
            return false;
        note_writes(t, tool, args);
    }
    return true;
}

static bool take_message(mc_transcript *t, const mc_value *row, GError **error)
{
    mc_arena *arena = t->reader->arena;
    mc_str role = mc_value_get_str(row, "role"), text = mc_value_get_str(row, "api_content");
    text = text.len ? text : mc_value_get_str(row, "content");
    text = mc_str_has_prefix(text, PARTS) ? mc_str_skip(text, PARTS.len) : text;
    const mc_value *json = text.len ? mc_json_parse(text, arena, NULL) : NULL;
    text = mc_value_first(json) ? mc_transcript_text(json, arena) : text;

    mc_transcript_place(t, mc_value_get(row, "timestamp"), NULL, NULL);
    if (mc_str_is(role, "assistant"))
        return take_calls(t, mc_value_get_str(row, "tool_calls"), error);
    if (!mc_str_is(role, "tool"))
        return mc_transcript_given(t, text, false, error);
    mc_transcript_answer answer = {.id = mc_value_get_str(row, "tool_call_id"),
                                   .text = text,
                                   .failed = !mc_value_get_integer(json, "success", 1)};
    return mc_transcript_result(t, &answer, error);
}

typedef struct {
    mc_sqlite *sqlite;
    const mc_value *row;
    sqlite3_stmt *messages;
} session;

static bool take_session(mc_transcript *t, void *data, GError **error)
{
    const session *s = data;
    mc_str prompt = mc_value_get_str(s->row, "system_prompt");
    mc_transcript_place(t, mc_value_get(s->row, "started_at"), mc_value_get(s->row, "id"),
                        mc_value_get(s->row, "cwd"));
    t->shows_start = prompt.len;
    if (!mc_transcript_given(t, prompt, true, error))
        return false;
    mc_sqlite_bind_text(s->messages, 1, mc_value_get_str(s->row, "id"));
    while (mc_sqlite_step(s->sqlite, s->messages, error)) {
        mc_arena_reset(t->reader->arena);
        if (!take_message(t, mc_sqlite_row(s->messages, 0, t->reader->arena), error))
            return false;
    }
    return !*error;
}

static bool read_sessions(mc_reader *reader, const mc_file *file G_GNUC_UNUSED, mc_sqlite *sqlite,
                          GError **error)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    g_autoptr(sqlite3_stmt) sessions =
        mc_sqlite_prepare(sqlite, error, "SELECT * FROM sessions ORDER BY id");
    g_autoptr(sqlite3_stmt) messages =
        sessions ? mc_sqlite_prepare(sqlite, error,
                                     "SELECT * FROM messages WHERE session_id = ? ORDER BY +id")
                 : NULL;
    for (; messages && mc_sqlite_step(sqlite, sessions, error); mc_arena_reset(arena)) {
        session s = {sqlite, mc_sqlite_row(sessions, 0, arena), messages};
        if (!mc_transcript_play(reader, take_session, &s, error))
            return false;
    }
    return !*error;
}

static bool read_store(mc_reader *reader, GError **error)
{
    return mc_sqlite_read_file(reader, mc_store_first_file(reader->store), read_sessions, error);
}

const mc_importer mc_importer_hermes_transcript = {
    .name = "hermes" MC_FORMAT_TRANSCRIPT,
    .probe = probe,
    .shares_file = true,
    .claim = claim,
    .read = read_store,
};
