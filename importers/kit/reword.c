#include "importers/kit/reword.h"
#include "format/bytes.h"
#include "format/json.h"
#include "format/splice.h"
#include "store/message.h"
#include "store/peel.h"
#include "store/prose.h"

static bool gives_notice(const mc_rewording *change)
{
    return change->record->is_paired && mc_is_notice(change->text);
}

/* Where the record gives way to the notice, blanks `value` if that holds its message. */
static bool blank_message(mc_rewording *change, const mc_value *value, mc_replace_fn replace,
                          void *data)
{
    bool done = gives_notice(change) && mc_message_blank(value, change->arena, replace, data);
    change->found |= done;
    return done;
}

static bool is_old_text(mc_rewording *change, const mc_value *value)
{
    bool same = value->text.len && mc_str_equal(value->text, change->record->text);
    change->found |= same;
    mc_str within = same || value->first ? MC_STR_NONE : mc_peel_prose(value, change->arena);
    change->is_encoded |=
        within.len && change->record->text.len && mc_str_find(within, change->record->text);
    /* What is said beside a message goes with it. */
    return same || (gives_notice(change) && value->type == MC_VALUE_STRING &&
                    mc_is_sentence(value->text) && mc_json_open(value, change->arena) == value);
}

static bool is_old_vector(const mc_rewording *change, const mc_value *value)
{
    mc_str old = change->record->vector;
    if (!change->vector.len || !old.len)
        return false;
    return value->type == MC_VALUE_BYTES ? mc_str_equal(value->text, old)
                                         : mc_str_equal(mc_value_vector(value, change->arena), old);
}

static void splice_vector(mc_splices *splices, const mc_value *array, mc_str vector)
{
    g_autoptr(GString) numbers = g_string_new("[");
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    for (size_t i = 0; i < vector.len / sizeof(float); i++)
        g_string_append_printf(
            numbers, "%s%s", i ? ", " : "",
            g_ascii_formatd(digits, sizeof digits, "%.9g", mc_float_at(vector, i)));
    mc_splice(splices, array->raw, mc_str_of_string(g_string_append_c(numbers, ']')));
}

/* The string's JSON, reworded; unknown if it has none, or nothing in it changes. */
static mc_str reworded_within(mc_rewording *change, const mc_value *string)
{
    g_autoptr(GString) out = g_string_new(NULL);
    bool is_json = mc_json_open(string, change->arena) != string ||
                   mc_str_has_prefix(string->text, MC_STR("\""));
    bool changed = is_json && mc_reword_json(change, string->text, out) &&
                   !mc_str_equal(string->text, mc_str_of_string(out));
    return changed ? mc_arena_copy(change->arena, mc_str_of_string(out)) : MC_STR_NONE;
}

static void splice_tree(mc_rewording *change, mc_splices *splices, const mc_value *value)
{
    if (value->type == MC_VALUE_STRING) {
        mc_str text = is_old_text(change, value) ? change->text : reworded_within(change, value);
        if (text.ptr && !mc_str_equal(text, value->text))
            mc_splice_json_string(splices, value, text);
    } else if (is_old_vector(change, value)) {
        splice_vector(splices, value, change->vector);
    } else {
        mc_value_each (child, value)
            splice_tree(change, splices, child);
    }
}

bool mc_reword_json(mc_rewording *change, mc_str json, GString *out)
{
    const mc_value *value = mc_json_parse(json, change->arena, NULL);
    if (!value)
        return false;
    g_autoptr(mc_splices) splices = mc_splices_new(json);
    if (!blank_message(change, value, mc_message_splice, splices))
        splice_tree(change, splices, value);
    mc_splices_write(splices, out);
    return true;
}

static void set_vector(const mc_rewording *change, mc_value *value)
{
    if (value->type == MC_VALUE_BYTES) {
        value->text = change->vector;
        return;
    }
    value->first = NULL;
    value->count = 0;
    for (size_t i = 0; i < change->vector.len / sizeof(float); i++)
        mc_value_add(value, MC_STR_NONE, mc_value_new(change->arena, MC_VALUE_REAL))->real =
            mc_float_at(change->vector, i);
}

void mc_reword_value(mc_rewording *change, mc_value *value)
{
    if (gives_notice(change) && mc_message_is_paired(value, change->arena))
        blank_message(change, value, mc_message_overwrite, NULL);
    if (is_old_text(change, value)) {
        value->text = change->text;
    } else if (is_old_vector(change, value)) {
        set_vector(change, value);
    } else if (value->text.len) {
        mc_str within = reworded_within(change, value);
        value->text = within.ptr ? within : value->text;
    }
    for (mc_value *child = value->first; child; child = child->next)
        mc_reword_value(change, child);
}

bool mc_reword_finish(const mc_rewording *change, GError **error)
{
    if (mc_str_equal(change->text, change->record->text))
        return true;
    if (change->is_encoded && !gives_notice(change))
        return mc_fail(error, MC_ERROR_UNSUPPORTED,
                       "the text of %s lies in an encoded value, so it cannot be changed in place; "
                       "quarantine the whole record",
                       MC_RECORD_REF(change->record));
    return change->found ||
           mc_fail(error, MC_ERROR_UNSUPPORTED,
                   "the text of %s is put together from several values, so it cannot be changed in "
                   "place; quarantine the whole record",
                   MC_RECORD_REF(change->record));
}
