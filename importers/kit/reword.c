#include "importers/kit/reword.h"
#include "format/bytes.h"
#include "format/json.h"
#include "format/splice.h"
#include "store/message.h"
#include "store/prose.h"
#include "store/rewrite.h"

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

static mc_str new_text(mc_str old, mc_arena *arena G_GNUC_UNUSED, void *data)
{
    mc_rewording *change = data;
    bool same = old.len && mc_str_equal(old, change->record->text);
    change->found |= same;
    /* What is said beside a message goes with it. */
    return same || (gives_notice(change) && mc_is_sentence(old)) ? change->text : MC_STR_NONE;
}

static mc_rewritten rewritten(mc_rewording *change, const mc_value *value)
{
    mc_rewriter own = {.change = new_text, .data = change};
    mc_rewriter *rewriter = change->record->rewriter ?: &own;
    mc_rewritten new = mc_rewrite(rewriter, value, change->arena);
    change->refused = change->refused ?: rewriter->refused;
    change->found |= new.bytes.ptr && (rewriter != &own || gives_notice(change));
    return new;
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

/* What a string or bytes are to become, or unknown. */
static mc_str reworded(mc_rewording *change, const mc_value *value)
{
    bool is_json = mc_json_open(value, change->arena) != value;
    if (value->text.len && mc_str_equal(value->text, change->record->text)) {
        change->found = true;
        return is_json && gives_notice(change) ? MC_STR(MC_NOTICE_JSON) : change->text;
    }
    g_autoptr(GString) out = g_string_new(NULL);
    /* JSON may hold a vector or a message too. */
    if (is_json && mc_reword_json(change, value->text, out))
        return mc_arena_copy(change->arena, mc_str_of_string(out));
    bool same = mc_str_equal(change->text, change->record->text) && !gives_notice(change);
    return same ? MC_STR_NONE : rewritten(change, value).bytes;
}

static void splice_tree(mc_rewording *change, mc_splices *splices, const mc_value *value)
{
    if (value->type == MC_VALUE_STRING) {
        mc_str text = reworded(change, value);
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
    if (change->record->rewriter) {
        mc_str new = rewritten(change, mc_value_new_string(change->arena, json)).bytes;
        return mc_str_append(out, new.ptr ? new : json);
    }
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

bool mc_reword_value(mc_rewording *change, mc_value *value)
{
    mc_rewritten new = {0};
    if (gives_notice(change) && mc_message_is_paired(value, change->arena))
        blank_message(change, value, mc_message_overwrite, NULL);
    if (change->record->rewriter)
        new = rewritten(change, value);
    else if (is_old_vector(change, value))
        set_vector(change, value);
    else if (value->text.len)
        new.bytes = reworded(change, value);
    value->text = new.bytes.ptr ? new.bytes : value->text;
    for (mc_value *child = value->first; child; child = child->next)
        mc_reword_value(change, child);
    return new.is_empty;
}

bool mc_reword_finish(const mc_rewording *change, GError **error)
{
    if (mc_str_equal(change->text, change->record->text) && !change->record->rewriter)
        return true;
    if (change->refused)
        return mc_fail(error, MC_ERROR_UNSUPPORTED,
                       "the text of %s is encoded as %s, and cannot be changed in place; "
                       "quarantine the whole record",
                       MC_RECORD_REF(change->record), change->refused);
    return change->found ||
           mc_fail(error, MC_ERROR_UNSUPPORTED,
                   "the text of %s is put together from several values, so it cannot be changed in "
                   "place; quarantine the whole record",
                   MC_RECORD_REF(change->record));
}
