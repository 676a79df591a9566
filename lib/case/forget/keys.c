#include "case/forget/keys.h"
#include "case/forget/forget_private.h"
#include "format/json.h"
#include "format/rows.h"
#include "store/fields.h"
#include "store/leaves/native.h"
#include "store/names.h"
#include "store/table/naming.h"

/* Other owners' ids are sought in a name up to this length. */
enum { LONGEST_ID = 128 };

static bool is_word_byte(char byte)
{
    return g_ascii_isalnum(byte) || byte & 0x80;
}

static bool starts_step(mc_str name, const char *at)
{
    return at == name.ptr || !is_word_byte(at[-1]);
}

static bool ends_step(mc_str name, const char *at)
{
    return at == mc_str_end(name) || !is_word_byte(*at);
}

/* A dash, a dot or an underscore may as well join the parts of a longer id. */
static bool is_divider(char byte)
{
    return byte && strchr(":/|\x1f", byte);
}

static bool is_number(const mc_forgetting *job)
{
    return !job->owner[strspn(job->owner, "0123456789")];
}

/* Whether another owner's id is in the name: around `step`, or without one anywhere. */
static bool has_other_owner(const mc_forgetting *job, mc_str name, mc_str step)
{
    for (const char *start = name.ptr; start < mc_str_end(name); start++) {
        if (!starts_step(name, start) || (step.ptr && start > step.ptr))
            continue;
        for (size_t len = 1; len <= LONGEST_ID && start + len <= mc_str_end(name); len++) {
            if (!ends_step(name, start + len) || (step.ptr && start + len < mc_str_end(step)))
                continue;
            g_autofree char *id = g_strndup(start, len);
            if (g_hash_table_contains(job->owners, id) && !mc_forget_is_id(job, mc_str_of(id)))
                return true;
        }
    }
    return false;
}

/* Finds the next place after `*step` at which the id stands, in any letter case. */
static bool next_step(const mc_forgetting *job, mc_str name, mc_str *step)
{
    size_t len = job->owner ? strlen(job->owner) : 0;
    for (size_t at = step->ptr ? (size_t)(step->ptr - name.ptr) + 1 : 0;
         len && at + len <= name.len; at++) {
        *step = (mc_str){name.ptr + at, len};
        if (starts_step(name, step->ptr) && ends_step(name, mc_str_end(*step)) &&
            g_ascii_strncasecmp(step->ptr, job->owner, len) == 0 &&
            !has_other_owner(job, name, *step))
            return true;
    }
    return false;
}

static mc_str word_before(mc_str name, mc_str step)
{
    const char *end = step.ptr - (step.ptr > name.ptr), *start = end;
    while (!starts_step(name, start))
        start--;
    return mc_str_between(start, end);
}

static bool follows_owner_word(mc_str name, mc_str step)
{
    mc_str word = word_before(name, step);
    return word.len &&
           (mc_fields_classify(word) == MC_FIELD_OWNER || mc_name_lists(word) == MC_FIELD_OWNER);
}

static bool is_whole_step(mc_str name, mc_str step)
{
    mc_str word = word_before(name, step);
    return (mc_str_end(step) == mc_str_end(name) || is_divider(*mc_str_end(step))) &&
           (step.ptr == name.ptr || is_divider(step.ptr[-1]) || follows_owner_word(name, step) ||
            (word.len &&
             (mc_fields_classify(word) == MC_FIELD_SESSION || mc_name_is_for_sessions(word))));
}

static bool has_step(mc_str name, const char *wanted)
{
    g_autofree char *text = mc_str_dup(name);
    g_auto(GStrv) steps = g_strsplit_set(text, ":/|\x1f", -1);
    return g_strv_contains((const char *const *)steps, wanted);
}

bool mc_key_is_theirs(const mc_forgetting *job, mc_str name, mc_str tenant)
{
    /* A short id that is a whole name may be the number of a message, as "u1" is. */
    bool is_telling = job->id_is_distinct || (job->id_is_code && name.len > strlen(job->owner));
    for (mc_str step = {0}; is_telling && next_step(job, name, &step);) {
        if (mc_forget_is_id(job, step) &&
            (is_whole_step(name, step) || g_uuid_string_is_valid(job->owner)))
            return !has_other_owner(job, name, MC_STR_NONE) &&
                   (!job->request.tenant || mc_str_is(tenant, job->request.tenant) ||
                    (!tenant.len && has_step(name, job->request.tenant)));
    }
    return false;
}

bool mc_key_names_them(const mc_forgetting *job, mc_str name, bool is_others)
{
    for (mc_str step = {0}; next_step(job, name, &step);) {
        /* A date or a version has numbers between its dashes and dots. */
        if (!is_number(job) || follows_owner_word(name, step) ||
            (!is_others && is_whole_step(name, step)))
            return true;
    }
    return false;
}

static bool is_key(const mc_value *member)
{
    if (!member->name.len || (member->type != MC_VALUE_STRING && member->type != MC_VALUE_BYTES))
        return false;
    g_autoptr(mc_arena) arena = mc_arena_new();
    mc_field field = mc_fields_classify(member->name);
    return field == MC_FIELD_ID || field == MC_FIELD_SESSION ||
           mc_is_one_of(mc_table_name_plain(arena, member->name),
                        "k key cachekey ns namespace prefix");
}

/* Rows and items are numbered from 1 as owners are. */
static bool is_row_number(const mc_forgetting *job, mc_str id)
{
    return is_number(job) && mc_str_is(id, job->owner);
}

mc_str mc_member_naming_them(const mc_forgetting *job, const mc_value *member, bool is_others)
{
    if (!is_row_number(job, member->name) &&
        mc_name_meaning(member->name)->field == MC_FIELD_COUNT &&
        mc_key_names_them(job, member->name, is_others))
        return member->name;
    bool names =
        mc_key_names_them(job, member->text, is_others) && is_key(member) &&
        !(mc_fields_classify(member->name) == MC_FIELD_ID && is_row_number(job, member->text));
    return names ? member->text : MC_STR_NONE;
}

/* An element of a list or a set is known by the key, a '#' and a digest of its own. */
static mc_str less_element(mc_str name)
{
    enum { DIGEST_DIGITS = 16 };
    const char *mark = name.len ? memrchr(name.ptr, '#', name.len) : NULL;
    if (!mark || mc_str_end(name) - mark != DIGEST_DIGITS + 1)
        return name;
    for (const char *digit = mark + 1; digit < mc_str_end(name); digit++) {
        if (!g_ascii_isxdigit(*digit))
            return name;
    }
    return mc_str_between(name.ptr, mark);
}

static bool is_given(const mc_forgetting *job, mc_str name)
{
    for (const char *const *key = job->request.keys; name.len && key && *key; key++) {
        if (mc_str_is(name, *key))
            return true;
    }
    return false;
}

static bool is_claimed(const mc_forgetting *job, mc_str name, mc_str tenant)
{
    return mc_key_is_theirs(job, name, tenant) ||
           (is_given(job, name) && mc_key_names_them(job, name, false));
}

/* The cells of its row, or the members of its object. */
static const mc_value *members_of(const mc_record *record, mc_arena *arena)
{
    const mc_value *rows = mc_rows_parse(record->native, arena, NULL);
    if (rows)
        return rows->first;
    const mc_value *parts = mc_native_open(record->store->importer, record, arena);
    const mc_value *last = parts && parts->last ? mc_json_open(parts->last, arena) : NULL;
    return last && last->count == 1 && last->first->first ? last->first : last;
}

/* A folder of that name may be anything's, such as a home or a project. */
static bool is_in_their_folder(const mc_forgetting *job, mc_str path, mc_str tenant)
{
    for (mc_str step = {0}; next_step(job, path, &step);) {
        if (follows_owner_word(path, step) && mc_str_end(step) < mc_str_end(path) &&
            *mc_str_end(step) == '/')
            return mc_key_is_theirs(job, path, tenant);
    }
    return false;
}

bool mc_keys_are_theirs(const mc_forgetting *job, const mc_record *record)
{
    if (!(job->id_is_distinct || job->id_is_code || job->request.keys) || record->owner.len ||
        !record->store || record->state == MC_STATE_FRAME || mc_forget_is_id(job, record->agent) ||
        mc_forget_is_id(job, record->tenant))
        return false;
    const mc_str names[] = {less_element(record->id), less_element(record->key), record->session,
                            mc_str_equal(record->container, record->file) ? MC_STR_NONE
                                                                          : record->container};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        if (is_claimed(job, names[i], record->tenant))
            return true;
    }
    if (is_in_their_folder(job, mc_str_of(record->store->name), record->tenant) ||
        is_in_their_folder(job, record->file, record->tenant))
        return true;
    if (!record->native.len || !mc_str_find(record->native, mc_str_of(job->request.owner)))
        return false;
    g_autoptr(mc_arena) arena = mc_arena_new();
    mc_value_each (member, members_of(record, arena)) {
        if (is_key(member) && is_claimed(job, member->text, record->tenant))
            return true;
    }
    return false;
}

mc_str mc_keys_naming_them(const mc_forgetting *job, const mc_record *record)
{
    const char *tenant = job->request.tenant;
    if (!job->owner || (tenant && record->tenant.len && !mc_str_is(record->tenant, tenant)))
        return MC_STR_NONE;
    /* The numbers in a key that memcase has joined are those of rows and items. */
    bool is_others = record->owner.len,
         is_joined = mc_str_find(record->key, MC_STR("/")) || is_row_number(job, record->key);
    const struct {
        mc_str name;
        bool is_others;
    } names[] = {
        {is_row_number(job, record->id) ? MC_STR_NONE : less_element(record->id),
         is_others || is_joined},
        {less_element(record->key), is_others || is_joined},
        {record->session, is_others},
        {record->container, is_others},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        if (mc_key_names_them(job, names[i].name, names[i].is_others))
            return names[i].name;
    }
    return MC_STR_NONE;
}

static void tell(mc_forgetting *job, const char *what, const char *advice)
{
    if (job->id_is_distinct || !job->request.force) {
        const char *chance = ". If that is chance, --force leaves it in place, unchanged";
        mc_forget_note_once(
            job, job->left,
            g_strconcat(what, "; ", advice, job->id_is_distinct ? "" : chance, NULL));
        return;
    }
    /* That is what this run was forced for. */
    job->found_nothing &= !job->was_listed;
    mc_forget_note_once(job, job->spared, g_strdup(what));
}

void mc_keys_tell(mc_forgetting *job, const mc_store *store, mc_str container, mc_str key,
                  bool may_go)
{
    g_autofree char *name = mc_str_dup(key), *word = g_shell_quote(name);
    g_autofree char *what =
        g_strdup_printf("%s: the key %s%s%.*s has the owner's id", store->name, word,
                        container.len ? " in " : "", MC_STR_ARG(container));
    g_autofree char *removal =
        g_strconcat("to remove the memories under it, run this again with --key ", word, NULL);
    tell(job, what,
         may_go && !is_given(job, key) ? removal
                                       : "memcase cannot remove it, so delete or rename it there");
}

void mc_keys_tell_path(mc_forgetting *job, const char *path)
{
    g_autofree char *what = g_strconcat(path, ": its path has the owner's id", NULL);
    tell(job, what, "delete or rename it");
}
