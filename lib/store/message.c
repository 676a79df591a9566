#include "store/message.h"
#include "format/json.h"
#include "format/json_out.h"
#include "format/splice.h"
#include "store/names.h"
#include "store/prose.h"

#define IS_ANY(word, ...) is_any(word, (const char *const[]){__VA_ARGS__, NULL})

static bool is_any(mc_str word, const char *const *words)
{
    while (*words && !mc_str_is(word, *words))
        words++;
    return *words;
}

static bool is_notice_of_record(mc_str line)
{
    mc_str ref = mc_str_skip(line, strlen(MC_NOTICE_OF));
    return mc_str_has_prefix(line, MC_STR(MC_NOTICE_OF)) && ref.len &&
           ref.ptr[ref.len - 1] == ']' &&
           mc_ref_parse((mc_str){ref.ptr, ref.len - 1}, (uint8_t[MC_REF_BYTES]){0});
}

static bool is_short_notice(mc_str line)
{
    if (!mc_str_has_prefix(line, MC_STR(MC_NOTICE_SHORT)))
        return false;
    mc_str rest = mc_str_skip(line, strlen(MC_NOTICE_SHORT));
    size_t digits = 0;
    while (digits < rest.len && g_ascii_isxdigit(rest.ptr[digits]))
        digits++;
    return digits >= MC_NOTICE_FEWEST_DIGITS && digits <= MC_NOTICE_MOST_DIGITS &&
           mc_str_is(mc_str_skip(rest, digits), "]");
}

bool mc_is_notice(mc_str text)
{
    bool any = false;
    if (!text.len || (text.ptr[0] != '[' && text.ptr[0] != '{'))
        return false;
    for (mc_str line; mc_str_next(&text, '\n', &line); any = true) {
        if (!IS_ANY(line, MC_NOTICE_TEXT, MC_NOTICE_JSON) && !is_notice_of_record(line) &&
            !is_short_notice(line))
            return false;
    }
    return any;
}

static bool is_blank(const mc_value *arguments)
{
    return mc_value_is(arguments, MC_VALUE_OBJECT)
               ? arguments->count == 1 &&
                     mc_str_equal(mc_value_get_str(arguments, "notice"), MC_NOTICE)
               : mc_is_notice(mc_value_str(arguments));
}

bool mc_call_is_blank(const mc_value *call)
{
    call = mc_value_get(call, "function") ?: call;
    return is_blank(mc_value_get(call, "arguments") ?: mc_value_get_either(call, "args", "input"));
}

/* An item of OpenAI's Responses API. */
static bool is_item_type(mc_str type)
{
    const size_t suffix = strlen("_output");
    if (type.len > suffix && IS_ANY(mc_str_skip(type, type.len - suffix), "_output", "_result"))
        type.len -= suffix;
    return IS_ANY(type, "function_call", "custom_tool_call", "computer_call", "local_shell_call",
                  "shell_call", "apply_patch_call");
}

#define GET_ANY(object, ...) get_any(object, (const char *const[]){__VA_ARGS__, NULL})

/* The first member with one of `names` that is not null. */
static const mc_value *get_any(const mc_value *object, const char *const *names)
{
    mc_value_each (member, object) {
        if (member->type != MC_VALUE_NULL && is_any(member->name, names))
            return member;
    }
    return NULL;
}

static bool has_tool_kind(const mc_value *value)
{
    mc_value_each (member, value) {
        if (IS_ANY(member->name, "type", "kind", "part_kind", "role") &&
            IS_ANY(mc_value_str(member), "tool", "tool_call", "tool-call", "toolCall", "tool_use",
                   "toolUse", "tool_result", "tool-result", "toolResult", "tool_return",
                   "tool-return", "tool_response", "function_response", "builtin-tool-call",
                   "builtin-tool-return"))
            return true;
    }
    return false;
}

/* Gemini and Bedrock tell a call or result by the name of the member that holds it. */
static bool is_named_call(const mc_value *member)
{
    return member->type == MC_VALUE_OBJECT &&
           IS_ANY(member->name, "function_call", "functionCall", "function_response",
                  "functionResponse", "toolUse", "toolResult", "toolInvocation", "tool_call",
                  "tool_call_result") &&
           GET_ANY(member, "name", "toolUseId", "toolCallId", "tool_name", "origin");
}

/* A memory may cite the call that it came from, and a telephone call has an id as well. So an id
 * counts only beside a kind or a payload that they would not have. */
static bool is_call_by_id(const mc_value *value)
{
    const mc_value *arguments = GET_ANY(value, "args", "arguments", "input");
    const mc_value *outcome = GET_ANY(value, "output", "result", "response");
    const mc_value *content = GET_ANY(value, "content", "text", "payload");
    const mc_value *tool = GET_ANY(value, "tool_name", "toolName");
    bool named = tool || GET_ANY(value, "name");

    if (!arguments && !outcome && !content)
        return false;
    if (GET_ANY(value, "tool_call_id", "toolCallId", "tool_use_id", "toolUseId"))
        return arguments || outcome || has_tool_kind(value) ||
               GET_ANY(value, "is_error", "isError") || (tool && GET_ANY(value, "part_kind"));
    if (GET_ANY(value, "call_id", "callId"))
        return tool || has_tool_kind(value) || (named && GET_ANY(value, "args", "arguments")) ||
               (named && content && mc_value_get(value, "is_error"));
    /* Some models give their calls no ids, and pair them by name and order. */
    return named && (arguments || outcome || mc_value_get(value, "payload")) &&
           (has_tool_kind(value) || (!content && mc_value_get(value, "tool_call_id")));
}

/* One call or result, as an item of its own, a part of a message or an element of `tool_calls`. */
static bool is_call_or_result(const mc_value *value)
{
    mc_str type = mc_value_get_str(value, "type");
    if (is_item_type(type))
        return mc_value_get_either(value, "call_id", "callId");
    if (mc_str_is(type, "tool_result") && mc_value_get(value, "tool_use_id"))
        return true;
    mc_value_each (member, value) {
        if (is_named_call(member))
            return true;
    }
    if (is_call_by_id(value))
        return true;
    const mc_value *id = mc_value_get(value, "id");
    if (IS_ANY(type, "tool_use", "function"))
        return id && mc_value_get_either(value, "input", "function");
    if (!id || !mc_value_get(value, "name") || (type.len && !mc_str_is(type, "tool_call")))
        return false;
    /* AutoGen's call has these three members alone. */
    return mc_value_is(mc_value_get(value, "args"), MC_VALUE_OBJECT) ||
           (value->raw.ptr && value->count == 3 && id->type == MC_VALUE_STRING &&
            mc_str_has_prefix(mc_value_get_str(value, "arguments"), MC_STR("{")));
}

/* A row holds a list as text. */
static const mc_value *list_in(const mc_value *member, mc_arena *arena)
{
    if (member && member->text.len && member->text.ptr[0] == '[')
        member = mc_json_open(member, arena);
    return mc_value_is(member, MC_VALUE_ARRAY) ? member : NULL;
}

static bool has_paired_part(const mc_value *fields, mc_arena *arena)
{
    mc_value_each (member, fields) {
        if (!IS_ANY(member->name, "content", "parts", "toolInvocations"))
            continue;
        mc_value_each (part, list_in(member, arena)) {
            if (is_call_or_result(part))
                return true;
        }
    }
    return false;
}

static bool is_paired_turn(const mc_value *fields, mc_str speaker, mc_arena *arena)
{
    const mc_value *content = mc_value_get(fields, "content");
    if (content && (!speaker.len || mc_str_is(speaker, "tool")) &&
        mc_value_get_str(fields, "tool_call_id").len)
        return true;
    if (content && IS_ANY(speaker, "FunctionExecutionResultMessage", "ToolCallExecutionEvent"))
        return true;
    return mc_value_first(list_in(mc_value_get(fields, "tool_calls"), arena)) ||
           has_paired_part(fields, arena);
}

/* Every record is asked, and nearly all are turned away here, by their members' initials. */
static bool may_be_paired(const mc_value *value)
{
    mc_value_each (member, value) {
        mc_str name = member->name;
        switch (name.len ? name.ptr[0] : '\0') {
        case 'c':
            if (mc_str_has_prefix(name, MC_STR("call")) || member->type == MC_VALUE_ARRAY ||
                mc_str_has_prefix(member->text, MC_STR("[")))
                return true;
            break;
        case 't':
            if (mc_str_has_prefix(name, MC_STR("tool")) ||
                (name.len == 4 && name.ptr[1] == 'y' &&
                 mc_str_has_prefix(member->text, MC_STR("tool"))))
                return true;
            break;
        case 'p':
            if (mc_str_is(name, "parts"))
                return true;
            break;
        case 'a':
            if (member->type == MC_VALUE_OBJECT || mc_str_is(name, "arguments"))
                return true;
            break;
        case 'd': /* data */
        case 'f': /* function */
        case 'i': /* input */
        case 'k': /* kwargs */
            if (member->type == MC_VALUE_OBJECT)
                return true;
            break;
        default:
            break;
        }
    }
    return false;
}

bool mc_message_is_from_tool(const mc_value *value)
{
    return value && value->raw.ptr && value->type == MC_VALUE_OBJECT &&
           mc_str_is(mc_value_get_str(value, "role"), "tool") &&
           GET_ANY(value, "tool_name", "blocks", "items", "meta");
}

bool mc_message_is_tool_table(mc_str name)
{
    g_autofree char *lower = g_ascii_strdown(name.len ? name.ptr : "", (gssize)name.len);
    return g_regex_match_simple("(tool|function)_?(call|use|result|output|response)s?$", lower, 0,
                                0);
}

bool mc_message_is_paired(const mc_value *value, mc_arena *arena)
{
    /* LangChain for JavaScript says only by the class around it who spoke. */
    if (value && mc_str_is(value->name, "kwargs"))
        return is_paired_turn(value, MC_STR_NONE, arena);
    if (mc_message_is_from_tool(value))
        return true;
    if (!may_be_paired(value))
        return false;
    mc_str type = mc_value_get_str(value, "type"), role = mc_value_get_str(value, "role");
    if (mc_str_is(type, "constructor"))
        return mc_message_is_paired(mc_value_get(value, "kwargs"), arena);
    const mc_value *data = mc_value_get(value, "data");
    mc_str speaker = role.len ? role : type;
    return is_call_or_result(value) ||
           (speaker.len ? is_paired_turn(value, speaker, arena) ||
                              (data && is_paired_turn(data, speaker, arena))
                        : has_paired_part(value, arena));
}

static bool holds_paired(const mc_value *value, mc_arena *arena)
{
    bool found = mc_message_is_paired(value, arena);
    for (const mc_value *child = value->first; child && !found; child = child->next)
        found = holds_paired(child, arena);
    return found;
}

typedef struct {
    mc_arena *arena;
    mc_replace_fn replace;
    void *data;
} blanking;

static void put_text(const blanking *b, const mc_value *node, mc_str text)
{
    if (!mc_str_equal(node->text, text))
        b->replace(node, mc_value_new_string(b->arena, text), b->data);
}

static void put_json(const blanking *b, const mc_value *node, const char *json)
{
    b->replace(node, mc_json_parse(mc_str_of(json), b->arena, NULL), b->data);
}

static void blank(const blanking *b, const mc_value *node);

/* `json` is what the string holds. */
static void blank_within(const blanking *b, const mc_value *string, const mc_value *json)
{
    g_autoptr(mc_splices) splices = mc_splices_new(string->text);
    g_autoptr(GString) out = g_string_new(NULL);
    blank(&(blanking){b->arena, mc_message_splice, splices}, json);
    mc_splices_write(splices, out);
    put_text(b, string, mc_arena_copy(b->arena, mc_str_of_string(out)));
}

static bool is_string(const mc_value *node)
{
    return node->type == MC_VALUE_STRING ||
           (node->type == MC_VALUE_BYTES && !node->integer && node->text.len &&
            g_utf8_validate_len(node->text.ptr, node->text.len, NULL));
}

/* Pictures cannot be reworded, and an API checks the signature of a model's thinking. */
static void blank_part(const blanking *b, const mc_value *part)
{
    mc_str type = mc_value_get_str(part, "type");
    if (is_string(part))
        put_text(b, part, MC_NOTICE);
    else if (IS_ANY(type, "input_image", "input_file"))
        put_json(b, part, "{\"type\":\"input_text\",\"text\":\"" MC_NOTICE_TEXT "\"}");
    else if (IS_ANY(type, "thinking", "redacted_thinking", "image", "image_url", "document",
                    "reasoning", "file"))
        put_json(b, part, "{\"type\":\"text\",\"text\":\"" MC_NOTICE_TEXT "\"}");
    else if (IS_ANY(mc_value_get_str(part, "part_kind"), "thinking", "file"))
        put_json(b, part, "{\"part_kind\":\"text\",\"content\":\"" MC_NOTICE_TEXT "\"}");
    else if (!type.len &&
             GET_ANY(part, "json", "image", "document", "video", "reasoningContent", "inlineData",
                     "inline_data", "fileData", "file_data") &&
             !is_call_or_result(part))
        put_json(b, part, "{\"text\":\"" MC_NOTICE_TEXT "\"}");
    else
        blank(b, part);
}

static void blank_string(const blanking *b, const mc_value *string, bool is_content)
{
    const mc_value *json = mc_json_open(string, b->arena);
    bool is_blocks = (json->type == MC_VALUE_ARRAY || GET_ANY(json, "parts", "content")) &&
                     holds_paired(json, b->arena);
    if (json != string && (is_blocks || !is_content)) {
        blank_within(b, string, json);
    } else if (is_content) {
        put_text(b, string, json == string ? MC_NOTICE : MC_STR(MC_NOTICE_JSON));
    } else {
        /* A name or a label may have a few words, and so may any column of a table. */
        mc_field field = mc_name_meaning(string->name)->field;
        bool is_label = (field != MC_FIELD_TEXT && field != MC_FIELD_COUNT) || !string->raw.ptr ||
                        IS_ANY(string->name, "name", "tool_call_id", "call_id", "tool_use_id",
                               "tool_name", "toolName", "toolCallId", "toolUseId");
        if (is_label ? mc_is_sentence(string->text) : mc_is_prose(string->text))
            put_text(b, string, MC_NOTICE);
    }
}

static bool has_wordy_name(const mc_value *object)
{
    mc_value_each (member, object) {
        if (mc_is_sentence(member->name))
            return true;
    }
    return false;
}

/* Whether `value` is a result that holds data of any shape, not typed parts as OpenAI's do. */
static bool has_free_outcome(const mc_value *value)
{
    return value->type == MC_VALUE_OBJECT && !is_item_type(mc_value_get_str(value, "type")) &&
           (is_named_call(value) || is_call_by_id(value));
}

/* Such data goes whole, for the simplest value that its product takes there. Returns false if
 * `member` is none. Only Pydantic AI has it under `content`. */
static bool blank_outcome(const blanking *b, const mc_value *member, mc_str type, bool is_pydantic)
{
    bool is_outcome = IS_ANY(member->name, "output", "result", "response") ||
                      (is_pydantic && mc_str_is(member->name, "content"));
    if (!is_outcome || member->type == MC_VALUE_NULL ||
        (!member->raw.ptr && !member->first && !is_string(member)))
        return false;
    if (is_string(member))
        blank_string(b, member, true);
    else if (mc_str_is(member->name, "content"))
        put_text(b, member, MC_NOTICE);
    else if (mc_str_is(type, "tool-result") && mc_value_get(member, "type") &&
             mc_value_get(member, "value"))
        put_json(b, member, "{\"type\":\"text\",\"value\":\"" MC_NOTICE_TEXT "\"}");
    else if (!is_blank(member))
        put_json(b, member, MC_NOTICE_JSON);
    return true;
}

static void blank(const blanking *b, const mc_value *node)
{
    bool is_content = IS_ANY(node->name, "content", "output", "text");
    bool is_arguments = IS_ANY(node->name, "arguments", "args", "input", "partial_json");
    if (is_string(node) && is_arguments) {
        put_text(b, node, MC_STR(MC_NOTICE_JSON));
    } else if (mc_str_is(node->name, "artifact") && node->raw.ptr) {
        if (node->type != MC_VALUE_NULL)
            put_json(b, node, "null");
    } else if (is_string(node)) {
        blank_string(b, node, is_content);
    } else if (node->type == MC_VALUE_NULL && node->raw.ptr && mc_str_is(node->name, "content")) {
        put_text(b, node, MC_NOTICE);
    } else if (node->type == MC_VALUE_OBJECT &&
               (is_arguments || (has_wordy_name(node) && !holds_paired(node, b->arena)))) {
        if (!is_blank(node))
            put_json(b, node, MC_NOTICE_JSON);
    } else {
        bool is_parts =
            node->type == MC_VALUE_ARRAY && (is_content || mc_str_is(node->name, "parts"));
        bool is_result = has_free_outcome(node), is_pydantic = mc_value_get(node, "part_kind");
        mc_str type = mc_value_get_str(node, "type");
        mc_value_each (child, node) {
            if (!is_result || !blank_outcome(b, child, type, is_pydantic))
                (is_parts ? blank_part : blank)(b, child);
        }
    }
}

bool mc_message_blank(const mc_value *value, mc_arena *arena, mc_replace_fn replace, void *data)
{
    if (!holds_paired(value, arena))
        return false;
    blank(&(blanking){arena, replace, data}, value);
    return true;
}

void mc_message_splice(const mc_value *node, const mc_value *with, void *splices)
{
    g_autoptr(GString) json = g_string_new(NULL);
    if (with->type == MC_VALUE_STRING) {
        mc_splice_json_string(splices, node, with->text);
        return;
    }
    mc_json_put_value(json, NULL, with);
    mc_splice(splices, node->raw, mc_str_of_string(json));
}

void mc_message_overwrite(const mc_value *node, const mc_value *with, void *unused G_GNUC_UNUSED)
{
    mc_value changed = *with;
    changed.name = node->name;
    changed.next = node->next;
    if (node->type == MC_VALUE_BYTES && with->type == MC_VALUE_STRING)
        changed.type = MC_VALUE_BYTES;
    *(mc_value *)node = changed;
}
