/* Claude Code's transcripts, a file for each session and subagent; the tool results that were too
 * long for them, which lie beside them; and its history of prompts. */
#include "format/textfile.h"
#include "importers/kit/payload.h"
#include "importers/logs/note_writes.h"
#include "importers/logs/transcript.h"
#include "store/importer.h"
#include "text/regex.h"

enum { LINES_PROBED = 20 };

/* Lines that repeat what others hold, or never reach the model. */
#define BOOKKEEPING                                                                                \
    "queue-operation last-prompt summary custom-title ai-title tag agent-name agent-color "        \
    "agent-setting mode permission-mode pr-link progress file-history-snapshot "                   \
    "file-history-delta attribution-snapshot content-replacement worktree-state bridge-session "   \
    "api-request api-request-route api-request-shape api-request-blob tools-used cost-state "      \
    "atis-latch call-started"

static mc_regex long_result = {.expression = "/projects/[^/]+/([^/]+)/tool-results/[^/]+$"};

static bool is_turn(const mc_value *line)
{
    mc_str type = mc_value_get_str(line, "type");
    return mc_value_get(line, "sessionId") &&
           (mc_is_one_of(type, "queue-operation api-request-route permission-mode") ||
            (mc_is_one_of(type, "user assistant attachment") && mc_value_get(line, "uuid") &&
             mc_value_get_either(line, "parentUuid", "cwd")) ||
            (mc_value_get(line, "display") && mc_value_get(line, "pastedContents")));
}

static mc_bid probe(const mc_source *source)
{
    static mc_regex placed = {.expression =
                                  "claude/projects/[^/]+/(?:[^/]+/subagents/)?[^/]+\\.jsonl$"};
    mc_str location = mc_str_of(mc_source_file(source)->location), match;
    mc_str rest = mc_str_trim(mc_source_text(source));

    if (rest.len && mc_str_find(location, MC_STR("claude/projects/")) &&
        (mc_regex_find(&placed, location, &match) || mc_regex_find(&long_result, location, &match)))
        return MC_BID_CERTAIN;
    if (!mc_str_has_prefix(rest, MC_STR("{")) || !mc_str_find(rest, MC_STR("\"sessionId\"")))
        return MC_BID_NONE;
    g_autoptr(mc_arena) arena = mc_arena_new();
    for (int tried = 0; rest.len && tried < LINES_PROBED; tried++)
        if (is_turn(mc_log_next(&rest, arena)))
            return MC_BID_CERTAIN;
    return MC_BID_NONE;
}

/* The tool Read numbers each line, which would part the lines of a paragraph. */
static mc_str without_numbers(mc_str text, mc_arena *arena)
{
    static mc_regex numbered = {.expression = "^ *+\\d++(?:\\t|\xe2\x86\x92)"};
    g_autoptr(GString) plain = g_string_new(NULL);
    for (mc_str line, number; text.len && mc_str_next(&text, '\n', &line);) {
        size_t skipped = mc_regex_find(&numbered, line, &number) ? number.len : 0;
        g_string_append_c(mc_str_append(plain, mc_str_skip(line, skipped)), '\n');
    }
    return mc_arena_copy(arena, mc_str_of_string(plain));
}

/* Unknown unless `outcome` is that of a Write or an Edit. */
static mc_str lines_added(const mc_value *outcome, mc_arena *arena)
{
    if (mc_str_is(mc_value_get_str(outcome, "type"), "create"))
        return mc_value_get_str(outcome, "content");
    const mc_value *patch = mc_value_get(outcome, "structuredPatch");
    g_autoptr(GString) gone = g_string_new(NULL), come = g_string_new(NULL);
    mc_value_each (hunk, patch) {
        mc_value_each (line, mc_value_get(hunk, "lines")) {
            bool is_new = mc_str_has_prefix(mc_value_str(line), MC_STR("+"));
            if (is_new || mc_str_has_prefix(mc_value_str(line), MC_STR("-")))
                g_string_append_c(mc_str_append(is_new ? come : gone, mc_str_skip(line->text, 1)),
                                  '\n');
        }
    }
    return mc_value_first(patch)
               ? mc_note_lines_added(mc_str_of_string(gone), mc_str_of_string(come), arena)
               : MC_STR_NONE;
}

static bool take_block(mc_transcript *t, const mc_value *line, const mc_value *block,
                       GError **error)
{
    mc_arena *arena = t->reader->arena;
    mc_str type = mc_value_get_str(block, "type");

    if (mc_is_one_of(type, "tool_use server_tool_use mcp_tool_use"))
        return mc_transcript_call(t, mc_value_get_str(block, "id"), mc_value_get_str(block, "name"),
                                  mc_value_get(block, "input"), error);
    if (mc_value_get(block, "tool_use_id")) {
        mc_str text = mc_transcript_text(mc_value_get(block, "content"), arena);
        mc_transcript_answer answer = {.id = mc_value_get_str(block, "tool_use_id"),
                                       .text = without_numbers(text, arena),
                                       .failed = mc_value_get_integer(block, "is_error", 0),
                                       .added =
                                           lines_added(mc_value_get(line, "toolUseResult"), arena)};
        return mc_transcript_result(t, &answer, error);
    }
    return mc_str_is(mc_value_get_str(line, "type"), "assistant") ||
           mc_transcript_given(t, mc_transcript_text(block, arena), false, error);
}

static bool take_attachment(mc_transcript *t, const mc_value *line, GError **error)
{
    const mc_value *attachment = mc_value_get(line, "attachment");
    mc_str type = mc_value_get_str(attachment, "type");
    const mc_value *shown = mc_value_get(attachment, "systemPrompt")
                                ?: mc_value_get(line, "rendered")
                                ?: attachment;
    /* These are what the user or the outside sent, and may be where poison came from. */
    bool is_sent = mc_is_one_of(type, "file queued_command mcp_resource selected_lines_in_ide");

    t->shows_start |= mc_is_one_of(type, "instructions prompt_snapshot");
    mc_str text = without_numbers(mc_transcript_text(shown, t->reader->arena), t->reader->arena);
    return mc_transcript_given(t, text, !is_sent, error);
}

static bool take(mc_transcript *t, const mc_value *line, GError **error)
{
    mc_str type = mc_value_get_str(line, "type");
    const mc_value *content = mc_value_get(mc_value_get(line, "message"), "content");

    mc_transcript_place(t, mc_value_get(line, "timestamp"), mc_value_get(line, "sessionId"),
                        mc_value_get(line, "cwd"));
    if (mc_is_one_of(type, BOOKKEEPING))
        return true;
    if (mc_str_is(type, "attachment"))
        return take_attachment(t, line, error);
    if (mc_str_is(type, "system"))
        return mc_transcript_given(t, mc_value_get_str(line, "content"), false, error);
    if (!type.len && mc_value_get(line, "display")) {
        t->shows_start = true; /* the history of prompts is no session's whole story */
        return mc_transcript_given(t, mc_value_get_str(line, "display"), false, error);
    }
    if (!mc_is_one_of(type, "user assistant"))
        return mc_transcript_unknown(t, type, line, error);
    if (!mc_value_is(content, MC_VALUE_ARRAY))
        return take_block(t, line, content, error);
    mc_value_each (block, content)
        if (!take_block(t, line, block, error))
            return false;
    return true;
}

/* The file has no time but its own. */
static bool read_long_result(mc_reader *reader, const mc_file *file, mc_str session, GError **error)
{
    g_autoptr(mc_textfile) source = mc_textfile_open(file->location, error);
    if (!source)
        return false;
    mc_record record = mc_reader_record(reader, file, MC_STR(""));
    mc_event event = {
        .time = file->info.st_mtime * MC_SECOND, .session = session, .seen = source->text};
    record.text = record.key = MC_STR("result");
    mc_event_pack(&event, &record, reader->arena);
    return mc_reader_emit(reader, &record, NULL, error);
}

static bool read_store(mc_reader *reader, GError **error)
{
    const mc_file *file = mc_store_first_file(reader->store);
    mc_str session;
    return mc_regex_find(&long_result, mc_str_of(file->location), &session)
               ? read_long_result(reader, file, session, error)
               : mc_transcript_read(reader, take, error);
}

const mc_importer mc_importer_claude_transcript = {
    .name = "claude" MC_FORMAT_TRANSCRIPT,
    .formerly = "jsonl",
    .probe = probe,
    .claim = mc_log_claim,
    .read = read_store,
};
