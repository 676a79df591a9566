/* Who is meant, and whether the request is safe to carry out. */
#include "analyze/cues.h"
#include "analyze/peers.h"
#include "archive/erase/erase.h"
#include "case/forget/forget_private.h"
#include "case/forget/keys.h"
#include "case/forget/objects.h"
#include "case/forget/ties.h"
#include "recover/cut.h"
#include "recover/mask.h"
#include "store/fields.h"
#include "store/names.h"
#include "store/owner_id.h"
#include "text/accents.h"
#include "text/near.h"

/* A value is doubtful if it is in more than this share of other people's records, and this many. */
enum { LARGE_PERCENT = 20, FEWEST_DOUBTFUL = 10 };

typedef enum { OWNER = 1, OTHER = 2, NOBODY = 4 } speaker;

/* One value of the request, in all its spellings. */
typedef struct {
    guint number;
    mc_list *list;
    mc_list_matcher *matcher;
} lone_value;

static void free_lone_value(void *data)
{
    lone_value *value = data;
    mc_list_matcher_free(value->matcher);
    mc_list_free(value->list);
    g_free(value);
}

typedef struct {
    mc_forgetting *job;
    GPtrArray *unmet;    /* of lone_value: those that no record so far has held */
    GHashTable *tenants; /* of the owner, as a set of text */
    GPtrArray *keyed; /* of mc_record: theirs by a key, unless it names an owner who is met later */
    mc_tally *seen;
    mc_intmap texts;    /* mc_forget_text_hash() of the owner's records */
    mc_intmap parts;    /* see mc_object_note_parts() */
    mc_intmap present;  /* hashes of the owners that a store has */
    mc_intmap sessions; /* who speaks in each, as a set of `speaker` */
    char *row_id;       /* of a user whose login is the id that was given */
    size_t others, changing;
} survey;

static bool names_user(const mc_forgetting *job, const mc_record *record)
{
    return job->request.owner && mc_name_lists(record->container) == MC_FIELD_OWNER &&
           (mc_forget_is_id(job, record->id) || mc_forget_is_id(job, record->owner));
}

bool mc_forget_is_login(const mc_record *record)
{
    const char *slash = record->key.len ? memrchr(record->key.ptr, '/', record->key.len) : NULL;
    if (!slash || record->state != MC_STATE_LIVE || !record->owner.len ||
        mc_name_lists(record->container) != MC_FIELD_OWNER)
        return false;
    mc_str column = mc_str_between(slash + 1, mc_str_end(record->key));
    g_autofree char *lower = g_ascii_strdown(column.ptr, (gssize)column.len);
    return mc_fields_classify(column) == MC_FIELD_OWNER || strstr(lower, "mail") ||
           g_strv_contains((const char *[]){"login", "handle", "nickname", NULL}, lower);
}

bool mc_forget_is_under_users(const mc_record *record)
{
    mc_str rest = record->key, table;
    return rest.len && mc_str_next(&rest, '/', &table) && rest.len &&
           mc_name_lists(table) == MC_FIELD_OWNER;
}

/* A snapshot has such a row without an owner. */
static bool is_filed_as_user(const mc_forgetting *job, const mc_record *record)
{
    return !record->owner.len && mc_forget_is_id(job, record->id) &&
           mc_forget_is_under_users(record);
}

static bool has_id(const mc_forgetting *job, const mc_record *record)
{
    return job->request.owner &&
           (mc_forget_is_id(job, record->owner) || names_user(job, record) ||
            is_filed_as_user(job, record) || mc_forget_is_unnamed(job, record));
}

bool mc_forget_owns(const mc_forgetting *job, const mc_record *record)
{
    return has_id(job, record) &&
           (!job->request.tenant || mc_str_is(record->tenant, job->request.tenant) ||
            (!record->tenant.len && !job->id_is_shared));
}

bool mc_forget_is_user_row(const mc_forgetting *job, const mc_record *record)
{
    return names_user(job, record) && mc_forget_owns(job, record);
}

/* It is not known yet whether the id is shared. */
static bool is_surely_theirs(const mc_forgetting *job, const mc_record *record)
{
    return has_id(job, record) &&
           (!job->request.tenant || mc_str_is(record->tenant, job->request.tenant));
}

static uint64_t session_hash(const mc_record *record)
{
    return mc_hash_chain(mc_hash(mc_str_of(record->store->name)), mc_hash(record->session));
}

static void note(survey *s, const mc_record *record, GPtrArray *kept)
{
    if (record->owner.len)
        g_hash_table_add(s->job->owners, mc_str_dup(record->owner));
    if (!has_id(s->job, record)) {
        if (mc_keys_are_theirs(s->job, record))
            g_ptr_array_add(s->keyed, mc_record_copy(record));
        return;
    }
    if (is_surely_theirs(s->job, record))
        mc_intmap_set(&s->texts, mc_forget_text_hash(record), 1);
    if (record->tenant.len)
        g_hash_table_add(s->tenants, mc_str_dup(record->tenant));
    if (mc_tally_add(s->seen, mc_record_version_hash(record)) == 1 || kept == s->job->own)
        g_ptr_array_add(kept, mc_record_copy(record));
}

static void adopt_keyed(survey *s, GPtrArray *kept)
{
    for (guint i = 0; i < s->keyed->len; i++) {
        const mc_record *record = s->keyed->pdata[i];
        if (mc_keys_are_theirs(s->job, record)) {
            mc_forget_adopt(s->job, record);
            note(s, record, kept);
        }
    }
    g_ptr_array_set_size(s->keyed, 0);
}

static void note_values(survey *s, const mc_record *record)
{
    if (!s->unmet->len || !mc_mask_is_due(s->job->matcher, record))
        return;
    for (guint i = s->unmet->len; i-- > 0;) {
        if (mc_mask_is_due(((const lone_value *)s->unmet->pdata[i])->matcher, record))
            g_ptr_array_remove_index(s->unmet, i);
    }
}

static bool note_stored(const mc_record *record, void *data, GError **error G_GNUC_UNUSED)
{
    survey *s = data;
    if (mc_ties_claim(s->job, record))
        mc_forget_adopt(s->job, record);
    note(s, record, s->job->own);
    note_values(s, record);
    if (is_surely_theirs(s->job, record))
        mc_object_note_parts(record, &s->parts);
    if (record->owner.len)
        mc_intmap_set(&s->present, mc_hash(record->owner), 1);
    if (s->job->owner && record->session.len) {
        speaker who = is_surely_theirs(s->job, record) ? OWNER : record->owner.len ? OTHER : NOBODY;
        uint64_t session = session_hash(record);
        mc_intmap_set(&s->sessions, session, mc_intmap_get(&s->sessions, session) | who);
    }
    const char *tenant = s->job->request.tenant;
    if (!s->row_id && mc_forget_is_login(record) && mc_forget_is_id(s->job, record->text) &&
        !has_id(s->job, record) &&
        (!tenant || !record->tenant.len || mc_str_is(record->tenant, tenant)))
        s->row_id = mc_str_dup(record->owner);
    if (record->state == MC_STATE_LIVE && !has_id(s->job, record)) {
        s->others++;
        s->changing += s->job->new_values->len && mc_mask_is_due(s->job->matcher, record);
    }
    return true;
}

static bool is_only_with_owner(const survey *s, const mc_record *record)
{
    return record->session.len &&
           mc_intmap_get(&s->sessions, session_hash(record)) == (OWNER | NOBODY);
}

/* The assistant's turns in the owner's conversation often have no owner of their own. */
static bool note_reply(const mc_record *record, void *data, GError **error G_GNUC_UNUSED)
{
    survey *s = data;
    if (is_only_with_owner(s, record) && mc_record_is_turn(record) && !has_id(s->job, record)) {
        mc_forget_adopt(s->job, record);
        note(s, record, s->job->own);
    }
    return true;
}

static bool read_replies(survey *s, mc_store *store, guint first, mc_want want, GError **error)
{
    for (guint i = first; i < s->job->own->len; i++) {
        if (is_only_with_owner(s, s->job->own->pdata[i]))
            return mc_store_read(store, want, note_reply, s, error);
    }
    return true;
}

/* Snapshots come newest first, so a record is met as the owner's before it is met as it was until
 * they were given it. */
static bool note_archived(const mc_record *record, void *data)
{
    survey *s = data;
    if ((!record->owner.len || !mc_intmap_get(&s->present, mc_hash(record->owner))) &&
        record->state == MC_STATE_LIVE && mc_intmap_get(&s->texts, mc_forget_text_hash(record)) &&
        !has_id(s->job, record))
        mc_forget_adopt(s->job, record);
    if (s->parts.count && !record->owner.len && record->state == MC_STATE_LIVE &&
        mc_intmap_get(&s->parts, mc_object_hash_of_record(record)))
        mc_forget_adopt(s->job, record);
    note(s, record, s->job->archived);
    note_values(s, record);
    return false;
}

/* A row without prose is a record only if it holds something that is sought. */
static bool is_sought(const mc_value *string, mc_str tenant, const void *data)
{
    const mc_forgetting *job = data;
    return mc_forget_is_id(job, string->text) || mc_cut_is_banned(string, tenant, job->matcher);
}

static bool read_all(survey *s, GError **error)
{
    g_autoptr(GPtrArray) stores = mc_plan_stores(s->job->plan), none = g_ptr_array_new();
    if (!mc_ties_find(s->job, stores, error))
        return false;
    for (guint i = 0; i < stores->len; i++) {
        mc_store *store = stores->pdata[i];
        store->is_banned = is_sought;
        store->banned_by = s->job;
        mc_want want = MC_WANT_COPIES | MC_WANT_DELETED | MC_WANT_NATIVE;
        guint first = s->job->own->len;
        if (!mc_store_read(store, want, note_stored, s, error) ||
            !read_replies(s, store, first, want, error))
            return false;
    }
    s->job->id_is_code &= s->job->own->len || s->job->marked;
    adopt_keyed(s, s->job->own);
    if (!s->job->request.owner && !s->unmet->len)
        return true;
    g_autoptr(mc_feed) feed = mc_feed_of_stores(none);
    mc_erasure_request request = {.before = MC_TIME_NONE, .picks = note_archived, .data = s};
    g_autoptr(mc_erasure) nothing = mc_erasure_plan(s->job->context.archive, &request, feed, error);
    adopt_keyed(s, s->job->archived);
    return nothing != NULL;
}

static void drop_others(const mc_forgetting *job, GPtrArray *records)
{
    for (guint i = records->len; i-- > 0;) {
        if (!mc_forget_owns(job, records->pdata[i]))
            g_ptr_array_remove_index(records, i);
    }
}

static bool is_listed(const mc_forgetting *job, const char *owner)
{
    g_autofree char *usual = mc_owner_id_usual(mc_str_of(owner));
    mc_str tenant = mc_str_of(job->request.tenant);
    return mc_list_find_owner(job->list, tenant, mc_str_of(usual ?: owner));
}

static bool is_given(const mc_forgetting *job, const char *id)
{
    return job->request.ids && g_strv_contains(job->request.ids, id);
}

static bool refuse_one_id(const mc_forgetting *job, const char *login, const char *row_id,
                          const char *other, GError **error)
{
    g_autofree char *word = g_shell_quote(other);
    return mc_fail(error, MC_ERROR_USAGE,
                   "'%s' owns records, and is the login of the user with the id '%s'; nothing was "
                   "changed. If they are one person, add --owner %s to forget both ids; --force "
                   "forgets only '%s', and leaves the other's records in place",
                   login, row_id, word, job->request.owner);
}

/* Once their row is gone, nothing tells that records under their username are theirs too. */
static bool check_logins(const survey *s, GError **error)
{
    mc_forgetting *job = s->job;
    if (s->row_id && !job->is_login && !job->request.force && !job->id_is_shared)
        return refuse_one_id(job, job->request.owner, s->row_id, s->row_id, error);
    for (guint i = 0; i < job->own->len; i++) {
        const mc_record *cell = job->own->pdata[i];
        g_autofree char *login = mc_forget_is_login(cell) ? mc_str_dup(cell->text) : NULL;
        if (!login || mc_forget_is_id(job, cell->text) ||
            !g_hash_table_contains(job->owners, login) || is_listed(job, login) ||
            is_given(job, login))
            continue;
        if (!job->request.force)
            return refuse_one_id(job, login, job->request.owner, login, error);
        mc_forget_note_once(job, job->spared,
                            g_strdup_printf("the records of '%s', which was their login", login));
    }
    return true;
}

static bool judge_owner(const survey *s, GError **error)
{
    mc_forgetting *job = s->job;
    const char *owner = job->request.owner, *tenant = job->request.tenant;
    g_autofree char *tenants = mc_near_names(s->tenants, NULL),
                    *near = mc_near_names(s->job->owners, owner);
    guint count = g_hash_table_size(s->tenants);
    if (!tenant && count > 1)
        return mc_fail(error, MC_ERROR_USAGE,
                       "several tenants have an owner '%s' (%s); choose one with --tenant", owner,
                       tenants);
    job->id_is_shared = tenant && count > (g_hash_table_contains(s->tenants, tenant) ? 1U : 0U);
    job->was_listed = is_listed(job, owner);
    if (tenant || count)
        g_ptr_array_add(job->tenants, g_strdup(tenant ?: tenants));
    if (!job->id_is_shared)
        g_ptr_array_add(job->tenants, g_strdup(""));
    job->is_login = s->row_id && is_given(job, s->row_id);
    drop_others(job, job->own);
    drop_others(job, job->archived);
    if (job->own->len || job->archived->len)
        return check_logins(s, error);
    if (mc_ties_exist(job) && !s->row_id && !count)
        return true;
    if (s->row_id && !job->was_listed)
        return mc_fail(error, MC_ERROR_NOT_FOUND,
                       "'%s' is what the user with the id '%s' logs in as; give --owner %s", owner,
                       s->row_id, s->row_id);
    /* A later run may be forced for its values. */
    job->found_nothing = job->request.force && !(job->was_listed && job->request.values);
    if (job->was_listed || job->request.force)
        return true;
    if (count)
        return mc_fail(error, MC_ERROR_NOT_FOUND, "tenant '%s' has no owner '%s'; these have: %s",
                       tenant, owner, tenants);
    return mc_fail(
        error, MC_ERROR_NOT_FOUND,
        "no store or snapshot has an owner '%s'%s%s; --force lists one whom only backups hold",
        owner, *near ? "; near matches: " : "", near);
}

static bool is_common(const char *value)
{
    g_auto(mc_text) text = {0};
    mc_text_set(&text, mc_str_of(value));
    bool common = text.count > 0;
    for (size_t i = 0; i < text.count; i++)
        common &= mc_is_common_word(text.hashes[i]);
    return common;
}

static void compile(mc_forgetting *job)
{
    mc_list_matcher_free(job->matcher);
    job->matcher = mc_list_matcher_new(job->list);
}

static bool add_value(mc_forgetting *job, const char *value, GError **error)
{
    if (!mc_list_add_mask(job->list, NULL, mc_str_of(value), error))
        return false;
    g_ptr_array_add(job->new_values, g_strdup(value));
    return true;
}

/* Adds it without its accents, and with umlauts spelled out, unless that is too short or common. */
static void add_plain_spellings(mc_forgetting *job, const char *value)
{
    g_autofree char *composed = g_utf8_normalize(value, -1, G_NORMALIZE_NFC);
    g_autofree char *plain = g_malloc0(strlen(value) + 1);
    mc_accents_strip(mc_str_of(value), plain);
    if (!composed || strcmp(plain, value) == 0)
        return;
    g_autofree char *german = g_str_to_ascii(composed, "de");
    if (!is_common(plain))
        add_value(job, plain, NULL);
    if (g_str_is_ascii(plain) && g_ascii_strcasecmp(german, plain) != 0 && !is_common(german))
        add_value(job, german, NULL);
}

/* Its spellings are those of `new_values` from `first` on. */
static void await_value(survey *s, guint number, guint first)
{
    lone_value value = {.number = number, .list = mc_list_new()};
    for (guint i = first; i < s->job->new_values->len; i++)
        mc_list_add_mask(value.list, NULL, mc_str_of(s->job->new_values->pdata[i]), NULL);
    value.matcher = mc_list_matcher_new(value.list);
    g_ptr_array_add(s->unmet, g_memdup2(&value, sizeof value));
}

static bool take_values(survey *s, GError **error)
{
    mc_forgetting *job = s->job;
    compile(job);
    for (const char *const *value = job->request.values; value && *value; value++) {
        if (mc_mask_is_due_in(job->matcher, mc_str_of(*value)))
            continue;
        if (!job->request.force && is_common(*value))
            return mc_fail(error, MC_ERROR_USAGE,
                           "'%s' is a common word; --force masks it regardless", *value);
        guint first = job->new_values->len;
        if (!add_value(job, *value, error))
            return false;
        add_plain_spellings(job, *value);
        await_value(s, (guint)(value - job->request.values) + 1, first);
    }
    compile(job);
    if (mc_mask_is_due_in(job->matcher, MC_STR(MC_MASK)))
        return mc_fail(error, MC_ERROR_USAGE, "the mask itself, " MC_MASK ", cannot be masked");
    if (mc_mask_is_due_in(job->matcher, mc_str_of(job->context.reason)))
        return mc_fail(
            error, MC_ERROR_USAGE,
            "the ledger keeps --reason, which holds a value to forget; give a case number");
    return true;
}

static bool add_owner(const mc_forgetting *job, mc_list *list, mc_change *change, GError **error)
{
    for (guint i = 0; i < job->tenants->len; i++) {
        if (!mc_list_add_owner(list, change, mc_str_of(job->tenants->pdata[i]),
                               mc_str_of(job->owner), error))
            return false;
    }
    g_autoptr(GString) marks = g_string_new(NULL);
    mc_forget_mark_unnamed(job, job->own, marks);
    mc_forget_mark_unnamed(job, job->archived, marks);
    mc_ties_mark(job, marks);
    return mc_list_add_unnamed(list, change, mc_str_of_string(marks), error);
}

bool mc_forget_add_entries(const mc_forgetting *job, mc_list *list, mc_change *change,
                           GError **error)
{
    for (guint i = 0; i < job->new_values->len; i++) {
        if (!mc_list_add_mask(list, change, mc_str_of(job->new_values->pdata[i]), error))
            return false;
    }
    return add_owner(job, list, change, error);
}

static void take_owner(mc_forgetting *job)
{
    const char *given = job->request.owner;
    if (!given)
        return;
    mc_str id = mc_str_of(given);
    job->owner = mc_owner_id_usual(id) ?: g_strdup(given);
    job->id_is_distinct = id.len >= MC_IMPRINT_SHORTEST && strspn(given, "0123456789") < id.len &&
                          !is_common(given) && !mc_name_is_for_texts(id);
    job->id_is_code = !job->id_is_distinct && strpbrk(given, G_CSET_DIGITS) &&
                      strpbrk(given, G_CSET_a_2_z G_CSET_A_2_Z);
    job->marked = is_listed(job, given) ? mc_tidied_new(job->list) : NULL;
}

static void clear_survey(survey *s)
{
    mc_intmap_clear(&s->texts);
    mc_intmap_clear(&s->parts);
    mc_intmap_clear(&s->present);
    mc_intmap_clear(&s->sessions);
    g_free(s->row_id);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(survey, clear_survey)

bool mc_forget_survey(mc_forgetting *job, GError **error)
{
    g_autoptr(GPtrArray) keyed = mc_record_array_new();
    g_autoptr(GHashTable) tenants = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(mc_tally) seen = mc_tally_new();
    g_autoptr(GPtrArray) unmet = g_ptr_array_new_with_free_func(free_lone_value);
    g_auto(survey) s = {
        .job = job, .unmet = unmet, .keyed = keyed, .tenants = tenants, .seen = seen};
    take_owner(job);
    if (!take_values(&s, error) || !read_all(&s, error) ||
        (job->request.owner && !judge_owner(&s, error)))
        return false;
    if (!job->request.force && s.changing >= FEWEST_DOUBTFUL &&
        s.changing * 100 > s.others * LARGE_PERCENT)
        return mc_fail(error, MC_ERROR_USAGE,
                       "that would change %zu of %zu records; --force masks them regardless",
                       s.changing, s.others);
    for (guint i = 0; i < unmet->len; i++)
        mc_plan_note(job->plan,
                     "Warning: --value number %u is in no record of a store or a snapshot. Check "
                     "its spelling; it is listed all the same.",
                     ((const lone_value *)unmet->pdata[i])->number);
    g_autoptr(GList) all = g_hash_table_get_keys(job->owners);
    for (const GList *owner = all; owner; owner = owner->next)
        g_ptr_array_add(job->lookalikes, g_strdup(owner->data));
    if (!add_owner(job, job->list, NULL, error))
        return false;
    compile(job);
    return true;
}
