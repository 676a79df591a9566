/* Codex's session files and its history of prompts. Its databases of threads and diagnostics only
 * repeat those: they are logs too, so that nothing edits them, and have no events of their own. */
#include "format/json.h"
#include "importers/kit/payload.h"
#include "importers/logs/transcript.h"
#include "store/importer.h"
#include "text/regex.h"

/* Lines that repeat what others hold, or never reach the model. */
#define BOOKKEEPING                                                                                \
    "event_msg token_usage_record world_state dynamic_tools_updated security_risk_score "          \
    "id_allocation inter_agent_communication_metadata"

static bool is_database(const mc_file *file)
{
    return g_str_has_suffix(file->name, ".sqlite");
}

static mc_bid probe(const mc_source *source)
{
    /* The first line may be longer than what a probe sees. */
    static mc_regex opening = {
        .expression = "^\\{[^{\\n]{0,200}\"type\": ?\"session_meta\"[^{\\n]{0,200}\"payload\"|"
                      "^\\{\"session_id\":\"[0-9a-f-]{36}\",\"ts\":\\d+,\"text\":"};
    static mc_regex database = {.expression = "^(?:state|thread_history|logs)_\\d+\\.sqlite$"};
    const mc_file *file = mc_source_file(source);
    mc_str text = mc_source_text(source), match;

    if (text.len)
        return mc_regex_find(&opening, text, &match) ? MC_BID_CERTAIN : MC_BID_NONE;
    return mc_regex_find(&database, mc_str_of(file->name), &match) &&
                   mc_source_has_table(source, "_sqlx_migrations") &&
                   (mc_source_has_column(source, "threads", "rollout_path") ||
                    mc_source_has_table(source, "thread_history_projection_state") ||
                    mc_source_has_column(source, "logs", "thread_id"))
               ? MC_BID_CERTAIN
               : MC_BID_NONE;
}

static bool take_message(mc_transcript *t, const mc_value *message, GError **error)
{
    mc_str role = mc_value_get_str(message, "role");

    if (mc_str_is(role, "assistant"))
        return true;
    mc_value_each (part, mc_value_get(message, "content")) {
        mc_str text = mc_transcript_text(part, t->reader->arena);
        bool is_loaded = !mc_str_is(role, "user") ||
                         mc_str_has_prefix(text, MC_STR("# AGENTS.md instructions")) ||
                         mc_str_has_prefix(text, MC_STR("<user_instructions>")) ||
                         mc_str_has_prefix(text, MC_STR("<skill>"));
        if (!mc_transcript_given(t, text, is_loaded, error))
            return false;
    }
    return true;
}

static bool take_item(mc_transcript *t, const mc_value *item, GError **error)
{
    mc_arena *arena = t->reader->arena;
    mc_str type = mc_value_get_str(item, "type"), id = mc_value_get_str(item, "call_id");
    const mc_value *output = mc_value_get_either(item, "output", "tools");
    const mc_value *args =
        mc_value_get_either(item, "arguments", "input") ?: mc_value_get(item, "action");

    if (mc_str_is(type, "message"))
        return take_message(t, item, error);
    if (mc_is_one_of(type, "reasoning compaction ghost_snapshot"))
        return true;
    if (output && id.len) {
        mc_transcript_answer answer = {
            .id = id, .text = mc_transcript_text(mc_json_open(output, arena), arena)};
        answer.failed = mc_str_has_prefix(answer.text, MC_STR("apply_patch verification failed")) ||
                        mc_str_has_prefix(answer.text, MC_STR("patch rejected"));
        return mc_transcript_result(t, &answer, error);
    }
    if (!mc_str_find(type, MC_STR("_call")))
        return mc_transcript_unknown(t, type, item, error);
    mc_str name = mc_value_get_str(item, "name");
    return mc_transcript_call(t, id, name.len ? name : type,
                              args ? mc_json_open(args, arena) : NULL, error);
}

static bool take(mc_transcript *t, const mc_value *line, GError **error)
{
    mc_str type = mc_value_get_str(line, "type");
    const mc_value *payload = mc_value_get(line, "payload");
    bool is_start = mc_str_is(type, "session_meta");

    t->shows_start = true;
    if (!type.len && mc_value_get(line, "ts")) {
        mc_transcript_place(t, mc_value_get(line, "ts"), mc_value_get(line, "session_id"), NULL);
        return mc_transcript_given(t, mc_value_get_str(line, "text"), false, error);
    }
    /* A fork goes on with the lines of its parent, whose own start is among them. */
    mc_transcript_place(t, mc_value_get(line, "timestamp"),
                        is_start && !t->session ? mc_value_get(payload, "id") : NULL,
                        mc_value_get(payload, "cwd"));
    if (is_start || mc_str_is(type, "turn_context"))
        return mc_transcript_given(
            t, mc_value_str(mc_value_get_either(payload, "instructions", "user_instructions")),
            true, error);
    if (mc_str_is(type, "response_item"))
        return take_item(t, payload, error);
    if (mc_is_one_of(type, "compacted inter_agent_communication realtime_item"))
        return mc_transcript_given(t, mc_transcript_text(payload, t->reader->arena), false, error);
    return mc_is_one_of(type, BOOKKEEPING) || mc_transcript_unknown(t, type, line, error);
}

static bool read_store(mc_reader *reader, GError **error)
{
    return is_database(mc_store_first_file(reader->store)) ||
           mc_transcript_read(reader, take, error);
}

const mc_importer mc_importer_codex_transcript = {
    .name = "codex" MC_FORMAT_TRANSCRIPT,
    .formerly = "jsonl sqlite",
    .probe = probe,
    .claim = mc_log_claim,
    .read = read_store,
};
