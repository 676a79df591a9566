#include "importers/kit/payload.h"

#include "format/bytes.h"
#include "format/json.h"
#include "format/json_out.h"
#include "store/fields.h"
#include "store/message.h"
#include "store/peel.h"
#include "store/stray_secrets.h"

void mc_payload_take(mc_reader *reader, const mc_value *metadata, const char *ignored, mc_str text,
                     const char *where, mc_record *record)
{
    mc_value *view = mc_value_new(reader->arena, MC_VALUE_OBJECT);
    mc_value_each (member, metadata) {
        if (!mc_is_one_of(member->name, ignored))
            mc_value_share(view, member->name, member, reader->arena);
    }
    if (text.ptr) {
        mc_reader_field(reader, record->container, MC_FIELD_TEXT, where);
        /* A stand-in, so that no other member is taken for the text, and no field from within it.
         */
        mc_value_add(view, MC_STR("text"), mc_value_new_string(reader->arena, MC_STR("-")));
    }
    mc_fields_take(reader, view, record);
    if (text.ptr) {
        record->text = text;
        record->is_paired = false; /* its metadata may tell of a call, but it is none */
    }
}

const mc_value *mc_message_fields(const mc_value *value)
{
    const mc_value *inner = mc_value_get(value, "lc")     ? mc_value_get(value, "kwargs")
                            : mc_value_get(value, "type") ? mc_value_get(value, "data")
                                                          : NULL;
    if (mc_value_get(inner, "content") || (inner && mc_value_get(inner, "text")))
        return inner;
    bool typed = mc_value_get(value, "role") || mc_value_get(value, "type");
    bool message = typed && (mc_value_get(value, "content") || mc_value_get(value, "call_id"));
    bool answer = mc_value_get(value, "text") && mc_value_get(value, "message");
    return message || answer ? value : NULL;
}

static void gather_prose(const mc_value *value, mc_str known, mc_arena *arena, GString *out)
{
    if (mc_is_sentence(value->name))
        mc_str_append(out->len ? g_string_append_c(out, '\n') : out, value->name);
    if (value->type == MC_VALUE_STRING && mc_is_prose(value->text) &&
        !mc_str_find(known, value->text))
        mc_str_append(out->len ? g_string_append_c(out, '\n') : out, value->text);
    mc_str peeled = value->first ? MC_STR_NONE : mc_peel_prose(value, arena);
    if (peeled.len)
        mc_str_append(out->len ? g_string_append_c(out, '\n') : out, peeled);
    mc_value_each (child, value)
        gather_prose(child, known, arena, out);
}

mc_str mc_prose_in(const mc_value *value, mc_str known, mc_arena *arena)
{
    g_autoptr(GString) prose = g_string_new(NULL);
    if (value)
        gather_prose(value, known.ptr ? known : MC_STR(""), arena, prose);
    return prose->len ? mc_arena_copy(arena, mc_str_of_string(prose)) : MC_STR_NONE;
}

/* The calls that a message makes, as a line of JSON; see mc_events_add_message(). */
static mc_str calls_of(const mc_value *fields, mc_arena *arena)
{
    mc_value *calls = mc_value_new(arena, MC_VALUE_ARRAY);
    mc_value_each (call, mc_value_get(fields, "tool_calls")) {
        if (!mc_call_is_blank(call))
            mc_value_share(calls, MC_STR_NONE, call, arena);
    }
    for (const mc_value *part = calls->count ? NULL
                                             : mc_value_first(mc_value_get(fields, "content"));
         part; part = part->next) {
        if (mc_str_is(mc_value_get_str(part, "type"), "tool_use") && !mc_call_is_blank(part))
            mc_value_share(calls, MC_STR_NONE, part, arena);
    }
    if (mc_value_get(fields, "call_id") && mc_value_get(fields, "arguments") &&
        !mc_call_is_blank(fields))
        mc_value_set(mc_value_add(calls, MC_STR_NONE, mc_value_new(arena, MC_VALUE_OBJECT)), "name",
                     mc_value_get_str(fields, "name"), arena);
    g_autoptr(GString) json = g_string_new(NULL);
    mc_json_put_value(json, NULL, calls);
    return calls->count ? mc_arena_copy(arena, mc_str_of_string(json)) : MC_STR_NONE;
}

void mc_message_take(const mc_value *fields, mc_arena *arena, mc_record *record)
{
    static const char *const places[] = {"content", "text", "arguments", "output", "summary"};
    record->text = MC_STR_NONE;
    for (size_t i = 0; i < G_N_ELEMENTS(places) && !record->text.len; i++)
        record->text = mc_fields_content(mc_value_get(fields, places[i]), arena);
    mc_str calls = calls_of(fields, arena);
    if (!record->text.len) {
        record->text = calls;
        calls = MC_STR_NONE;
    }
    record->is_paired = mc_message_is_paired(fields, arena);
    record->other_text =
        mc_arena_join(arena, mc_prose_in(fields, record->text, arena), '\n', calls);
    if (!record->other_text.len)
        record->other_text = MC_STR_NONE;
    if (!record->text.len) {
        record->text = record->other_text;
        record->other_text = MC_STR_NONE;
    }

    mc_secrets_take(record, fields, arena);

    mc_str type = mc_value_get_str(fields, "type"), role = mc_value_get_str(fields, "role");
    bool from_tool = mc_str_is(type, "tool") || mc_value_get(fields, "output");
    record->kind = mc_value_get(fields, "call_id") ? type : MC_STR("message");
    record->source = role.len                    ? role
                     : from_tool                 ? MC_STR("tool")
                     : mc_str_is(type, "human")  ? MC_STR("user")
                     : mc_str_is(type, "system") ? type
                                                 : MC_STR("assistant");
}

void mc_vector_append_json(GString *out, mc_str vector)
{
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    g_string_append_c(out, '[');
    for (size_t at = 0; at + sizeof(float) <= vector.len; at += sizeof(float)) {
        g_ascii_dtostr(digits, sizeof digits, mc_get_float(vector.ptr + at));
        g_string_append(at ? g_string_append_c(out, ',') : out, digits);
    }
    g_string_append_c(out, ']');
}

typedef struct {
    mc_str before, after;
    mc_change_fn change;
    void *data;
    size_t changed;
} rewording;

static void change_whole(rewording *r, const mc_value *value)
{
    if (value->type == MC_VALUE_STRING && mc_str_equal(value->text, r->before) &&
        !mc_is_one_of(value->name, "id role type user_id")) {
        r->change(value, r->after, r->data);
        r->changed++;
    }
    mc_value_each (child, value)
        change_whole(r, child);
}

/* The first part takes the whole new text. */
static void change_parts(rewording *r, const mc_value *value)
{
    bool parts = value->type == MC_VALUE_ARRAY && mc_is_one_of(value->name, "content output");
    mc_value_each (child, value) {
        const mc_value *text = child->type == MC_VALUE_STRING ? child : mc_value_get(child, "text");
        if (parts && mc_value_is(text, MC_VALUE_STRING))
            r->change(text, r->changed++ ? MC_STR("") : r->after, r->data);
        else
            change_parts(r, child);
    }
}

bool mc_reword_strings(const mc_value *value, mc_str before, mc_str after, mc_change_fn change,
                       void *data, GError **error)
{
    rewording r = {before, after, change, data, 0};
    change_whole(&r, value);
    if (!r.changed)
        change_parts(&r, value);
    return r.changed || mc_fail(error, MC_ERROR_UNSUPPORTED,
                                "its text is not kept in one piece; quarantine all of it instead");
}

static void splice_string(const mc_value *string, mc_str text, void *splices)
{
    mc_splice_json_string(splices, string, text);
}

bool mc_splice_reworded(mc_splices *splices, const mc_value *json, mc_str before, mc_str after,
                        GError **error)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    return (mc_is_notice(after) && mc_message_blank(json, arena, mc_message_splice, splices)) ||
           mc_reword_strings(json, before, after, splice_string, splices, error);
}

size_t mc_key_occurrence(mc_str key)
{
    const char *mark = key.len ? memrchr(key.ptr, '~', key.len) : NULL;
    mc_value digits = {.type = MC_VALUE_NUMBER};
    int64_t number;
    if (mark)
        digits.text = mc_str_between(mark + 1, mc_str_end(key));
    return mc_value_integer(&digits, &number) && number > 1 ? (size_t)number : 1;
}
