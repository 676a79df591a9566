/* Where the owner's id occurs. A value is found however it is punctuated, but ids that differ in a
 * dot or an ending are those of different people. */
#include "case/forget/forget_private.h"
#include "recover/mask.h"
#include "store/leaves/native.h"
#include "store/owner_id.h"

bool mc_forget_is_id(const mc_forgetting *job, mc_str id)
{
    if (!job->owner || !id.len)
        return false;
    g_autofree char *usual = mc_owner_id_usual(id);
    return mc_str_is(usual ? mc_str_of(usual) : id, job->owner);
}

bool mc_forget_compile_sought(mc_forgetting *job, GError **error)
{
    const char *owner = job->request.owner;
    if (!(job->sought_list = mc_list_load(job->context.archive, error)))
        return false;
    job->id_is_sought = owner && !job->id_is_shared &&
                        mc_list_add_mask(job->sought_list, NULL, mc_str_of(owner), NULL);
    job->sought = mc_list_matcher_new(job->sought_list);
    for (guint i = job->lookalikes->len; i-- > 0;) {
        const char *other = job->lookalikes->pdata[i];
        if (!job->id_is_sought || mc_forget_is_id(job, mc_str_of(other)) ||
            !mc_mask_is_due_in(job->sought, mc_str_of(other)))
            g_ptr_array_remove_index_fast(job->lookalikes, i);
    }
    return true;
}

static bool stands_alone(mc_str text, size_t at, size_t len)
{
    return (!at || !g_ascii_isalnum(text.ptr[at - 1])) &&
           (at + len == text.len || !g_ascii_isalnum(text.ptr[at + len]));
}

/* Whether the `len` bytes at `at` are, or lie in, another owner's id. */
static bool is_in_lookalike(const mc_forgetting *job, mc_str text, size_t at, size_t len)
{
    for (guint i = 0; i < job->lookalikes->len; i++) {
        mc_str other = mc_str_of(job->lookalikes->pdata[i]);
        for (size_t lead = 0; lead <= at && lead + len <= other.len; lead++) {
            if (mc_str_has_prefix(mc_str_skip(text, at - lead), other) &&
                stands_alone(text, at - lead, other.len))
                return true;
        }
    }
    return false;
}

static bool is_spelled_in(const mc_forgetting *job, mc_str id, mc_str text)
{
    for (size_t at = 0; at + id.len <= text.len; at++) {
        if (g_ascii_strncasecmp(text.ptr + at, id.ptr, id.len) == 0 &&
            stands_alone(text, at, id.len) && !is_in_lookalike(job, text, at, id.len))
            return true;
    }
    return false;
}

bool mc_forget_may_hold_id(const mc_forgetting *job, mc_str text)
{
    return job->owner && is_spelled_in(job, mc_str_of(job->owner), text);
}

bool mc_forget_id_is_in(const mc_forgetting *job, mc_str text)
{
    if (!job->id_is_sought)
        return false;
    if (is_spelled_in(job, mc_str_of(job->owner), text))
        return true;
    if (!g_uuid_string_is_valid(job->owner))
        return false;
    g_autoptr(GString) digits = g_string_new(job->owner);
    g_string_replace(digits, "-", "", 0);
    return is_spelled_in(job, mc_str_of_string(digits), text);
}

/* Whether the tokens of `text` that end with the one at `last` are those of `value`, and an "s". */
static bool ends_genitive(const mc_text *text, size_t last, const mc_text *value)
{
    for (size_t i = 0; i < value->count; i++) {
        mc_str token = mc_text_token(text, last - i);
        if (!i && token.ptr[--token.len] != 's')
            return false;
        if (!mc_str_equal(token, mc_text_token(value, value->count - 1 - i)))
            return false;
    }
    return mc_str_is(
        mc_str_between(mc_str_end(mc_text_token(text, last)), mc_text_token(text, last + 1).ptr),
        " ");
}

bool mc_forget_has_genitive(const mc_forgetting *job, mc_str text)
{
    g_auto(mc_text) folded = {0}, value = {0};
    if (job->request.values)
        mc_text_set(&folded, text);
    for (const char *const *each = job->request.values; each && *each; each++) {
        mc_text_set(&value, mc_str_of(*each));
        for (size_t next = value.count; value.count && next < folded.count; next++) {
            if (ends_genitive(&folded, next - 1, &value))
                return true;
        }
    }
    return false;
}

static bool is_in_value(const mc_forgetting *job, const mc_value *value)
{
    if (!value)
        return false;
    mc_value_each (child, value) {
        if (is_in_value(job, child))
            return true;
    }
    return mc_forget_id_is_in(job, value->name) || mc_forget_id_is_in(job, mc_value_str(value));
}

bool mc_forget_id_is_in_record(const mc_forgetting *job, const mc_record *record)
{
    const mc_str places[] = {record->id,   record->key,        record->owner, record->session,
                             record->text, record->other_text, record->native};
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        if (mc_forget_id_is_in(job, places[i]))
            return true;
    }
    if (!job->id_is_sought || !record->native.len)
        return false;
    g_autoptr(mc_arena) arena = mc_arena_new();
    return is_in_value(
        job, mc_native_open(record->store ? record->store->importer : NULL, record, arena));
}

const mc_list_matcher *mc_forget_byte_matcher(const mc_forgetting *job)
{
    return job->lookalikes->len ? job->matcher : job->sought;
}
