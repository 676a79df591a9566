/* OpenClaw's transcripts: rows of an agent's database, as JSON or zstd, and files of JSON Lines
 * from earlier releases. They do not hold the notes that each turn starts with, but the database
 * names those files. */
#include "format/compressed.h"
#include "format/json.h"
#include "importers/kit/payload.h"
#include "importers/kit/sqlite_store.h"
#include "importers/logs/transcript.h"

#define BOOKKEEPING                                                                                \
    "session session_info model_change thinking_level_change custom label reset leaf"

enum { LONGEST_SESSION = 256 << 20 };

static mc_bid probe_file(const mc_source *source)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    mc_str text = mc_source_text(source);
    const mc_value *head =
        mc_str_has_prefix(text, MC_STR("{")) ? mc_json_parse_first(text, arena, NULL, NULL) : NULL;
    return mc_str_is(mc_value_get_str(head, "type"), "session") && mc_value_get(head, "id") &&
                   mc_value_get(head, "cwd") && mc_value_get(head, "timestamp")
               ? MC_BID_LIKELY
               : MC_BID_NONE;
}

static bool take_calls(mc_transcript *t, const mc_value *content, GError **error)
{
    mc_value_each (part, content) {
        if (!mc_str_is(mc_value_get_str(part, "type"), "toolCall"))
            continue;
        const mc_value *args = mc_value_get(part, "arguments");
        mc_str tool = mc_value_get_str(part, "name");
        /* Most tools are not offered themselves, and are reached through this one. */
        if (mc_str_is(tool, "tool_call") && mc_value_get_str(args, "id").len) {
            tool = mc_value_get_str(args, "id");
            args = mc_value_get(args, "args") ?: args;
        }
        if (!mc_transcript_call(t, mc_value_get_str(part, "id"), tool, args, error))
            return false;
    }
    return true;
}

static bool is_prompt(const mc_value *line)
{
    return mc_str_is(mc_value_get_str(mc_value_get(line, "message"), "role"), "user");
}

static bool take_line(mc_transcript *t, const mc_value *line, GError **error)
{
    mc_str type = mc_value_get_str(line, "type");
    const mc_value *message = mc_value_get(line, "message");
    const mc_value *content = mc_value_get(message, "content");
    mc_str role = mc_value_get_str(message, "role");
    mc_arena *arena = t->reader->arena;

    mc_transcript_place(t, mc_value_get(line, "timestamp"),
                        mc_str_is(type, "session") && !t->session ? mc_value_get(line, "id") : NULL,
                        mc_value_get(line, "cwd"));
    if (mc_str_is(role, "assistant"))
        return take_calls(t, content, error);
    if (mc_str_is(role, "toolResult")) {
        mc_transcript_answer answer = {.id = mc_value_get_str(message, "toolCallId"),
                                       .text = mc_transcript_text(content, arena),
                                       .failed = mc_value_get_integer(message, "isError", 0)};
        return mc_transcript_result(t, &answer, error);
    }
    if (mc_is_one_of(type, "message custom_message compaction branch_summary")) {
        content = content ?: message ?: mc_value_get_either(line, "content", "summary");
        return mc_transcript_given(t, mc_transcript_text(content, arena), false, error);
    }
    return mc_is_one_of(type, BOOKKEEPING) || mc_transcript_unknown(t, type, line, error);
}

static bool read_file(mc_reader *reader, GError **error)
{
    return mc_transcript_read(reader, take_line, error);
}

const mc_importer mc_importer_openclaw_transcript = {
    .name = "openclaw" MC_FORMAT_TRANSCRIPT,
    .formerly = "jsonl",
    .probe = probe_file,
    .claim = mc_log_claim,
    .read = read_file,
};

static mc_bid probe_database(const mc_source *source)
{
    return g_str_has_suffix(mc_source_file(source)->location, "/openclaw-agent.sqlite") &&
                   mc_source_has_column(source, "transcript_events", "event_json")
               ? MC_BID_CERTAIN
               : MC_BID_NONE;
}

/* The file itself may be the place of the index. */
static void claim_database(mc_store *store, const mc_source *source)
{
    g_autofree char *folder = g_path_get_dirname(mc_source_file(source)->location);
    mc_source_claim_folder(source, store, folder);
    mc_log_claim(store, source);
}

typedef struct {
    mc_sqlite *sqlite;
    const mc_value *id;
    sqlite3_stmt *rows;    /* of JSON Lines, plain and compressed; bound to the session */
    const mc_value *notes; /* the files that its prompts start with; NULL if unknown */
} session;

static bool take_notes(mc_transcript *t, const mc_value *notes, GError **error)
{
    mc_value_each (note, notes) {
        if (mc_value_get_integer(note, "injectedChars", 0) &&
            !mc_transcript_loaded(t, mc_value_get_str(note, "path"),
                                  mc_value_get_integer(note, "truncated", 0), error))
            return false;
    }
    return true;
}

static bool take_lines(mc_transcript *t, const session *s, mc_str text, GError **error)
{
    for (mc_str rest = mc_log_skip(text); rest.len;) {
        mc_arena_reset(t->reader->arena);
        const mc_value *line = mc_log_next(&rest, t->reader->arena);
        if (!line)
            mc_reader_problem(t->reader, "an event of session %s is no JSON object", t->session);
        else if (!take_line(t, line, error) || (is_prompt(line) && !take_notes(t, s->notes, error)))
            return false;
    }
    return true;
}

static bool take_session(mc_transcript *t, void *data, GError **error)
{
    const session *s = data;
    g_autoptr(GString) unpacked = g_string_new(NULL);
    mc_transcript_place(t, NULL, s->id, NULL);
    t->shows_start = s->notes;
    while (mc_sqlite_step(s->sqlite, s->rows, error)) {
        mc_str text = mc_sqlite_str(s->rows, 0);
        if (mc_may_be_packed(text)) {
            if (mc_unpack(text, LONGEST_SESSION, g_string_truncate(unpacked, 0)) != MC_UNPACK_WHOLE)
                mc_reader_problem(t->reader, "session %s cannot be unpacked whole", t->session);
            text = mc_str_of_string(unpacked);
        }
        if (!take_lines(t, s, text, error))
            return false;
    }
    return !*error;
}

/* From a session's id to the files in its last prompt. */
static GHashTable *read_notes(mc_sqlite *sqlite, mc_arena *arena)
{
    GHashTable *notes = mc_str_table_new(NULL);
    g_autoptr(sqlite3_stmt) rows = mc_sqlite_prepare(
        sqlite, NULL,
        "SELECT json_extract(entry_json, '$.sessionId'), json_extract(entry_json, "
        "'$.systemPromptReport.injectedWorkspaceFiles') FROM session_nodes "
        "WHERE json_valid(entry_json)");
    while (rows && sqlite3_step(rows) == SQLITE_ROW) {
        mc_str json = mc_arena_copy(arena, mc_sqlite_str(rows, 1));
        if (json.len)
            g_hash_table_insert(notes, mc_str_key(mc_sqlite_str(rows, 0)),
                                mc_json_parse(json, arena, NULL));
    }
    return notes;
}

static bool read_table(mc_reader *reader, mc_sqlite *sqlite, const char *table, const char *text,
                       const char *order, GError **error)
{
    if (!mc_sqlite_has_table(sqlite, table))
        return true;
    g_autoptr(mc_arena) arena = mc_arena_new();
    g_autoptr(GHashTable) notes = read_notes(sqlite, arena);
    g_autoptr(sqlite3_stmt) ids =
        mc_sqlite_prepare(sqlite, error, "SELECT DISTINCT session_id FROM %s ORDER BY 1", table);
    g_autoptr(sqlite3_stmt) rows =
        ids ? mc_sqlite_prepare(sqlite, error, "SELECT %s FROM %s WHERE session_id = ? ORDER BY %s",
                                text, table, order)
            : NULL;
    while (rows && mc_sqlite_step(sqlite, ids, error)) {
        mc_str id = mc_sqlite_str(ids, 0);
        session s = {sqlite, mc_value_new_string(arena, id), rows, g_hash_table_lookup(notes, &id)};
        mc_sqlite_bind_text(rows, 1, id);
        if (!mc_transcript_play(reader, take_session, &s, error))
            return false;
    }
    return !*error;
}

static bool read_tables(mc_reader *reader, const mc_file *file G_GNUC_UNUSED, mc_sqlite *sqlite,
                        GError **error)
{
    bool packs = mc_sqlite_has_column(sqlite, "transcript_events", "event_zstd");
    if (mc_sqlite_integer(sqlite, 0, "SELECT 1 FROM session_transcript_cold_archives"))
        mc_reader_problem(reader, "the sessions in cold storage were not read");
    return read_table(reader, sqlite, "transcript_events",
                      packs ? "coalesce(event_json, event_zstd)" : "event_json", "seq", error) &&
           read_table(reader, sqlite, "session_transcript_archives", "archive_blob", "created_at",
                      error);
}

static bool read_database(mc_reader *reader, GError **error)
{
    return mc_sqlite_read_file(reader, mc_store_first_file(reader->store), read_tables, error);
}

const mc_importer mc_importer_openclaw_database_transcript = {
    .name = "openclaw-db" MC_FORMAT_TRANSCRIPT,
    .probe = probe_database,
    .shares_file = true,
    .claim = claim_database,
    .read = read_database,
};
