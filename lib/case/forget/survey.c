/* Who is meant, and whether the request is safe to carry out. */
#include "analyze/cues.h"
#include "archive/erase/erase.h"
#include "case/forget/forget_private.h"
#include "recover/cut.h"
#include "recover/mask.h"
#include "store/names.h"

/* A value is doubtful if it is in more than this share of other people's records, and this many. */
enum { LARGE_PERCENT = 20, FEWEST_DOUBTFUL = 10, MOST_NEAR = 5, MOST_TYPOS = 2 };

typedef struct {
    mc_forgetting *job;
    GHashTable *owners, *tenants; /* sets of text: all owners, and the tenants of this one */
    mc_tally *seen;
    size_t others, changing;
} survey;

static bool names_user(const mc_forgetting *job, const mc_record *record)
{
    return job->request.owner && mc_name_lists(record->container) == MC_FIELD_OWNER &&
           (mc_str_is(record->id, job->request.owner) ||
            mc_str_is(record->owner, job->request.owner));
}

bool mc_forget_is_under_users(const mc_record *record)
{
    mc_str rest = record->key, table;
    return rest.len && mc_str_next(&rest, '/', &table) && rest.len &&
           mc_name_lists(table) == MC_FIELD_OWNER;
}

/* A snapshot has such a row without an owner. */
static bool is_filed_as_user(const mc_record *record, const char *owner)
{
    return !record->owner.len && mc_str_is(record->id, owner) && mc_forget_is_under_users(record);
}

static bool has_id(const mc_forgetting *job, const mc_record *record)
{
    return job->request.owner &&
           (mc_str_is(record->owner, job->request.owner) || names_user(job, record) ||
            is_filed_as_user(record, job->request.owner));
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

static void note(survey *s, const mc_record *record, GPtrArray *kept)
{
    if (record->owner.len)
        g_hash_table_add(s->owners, mc_str_dup(record->owner));
    if (!has_id(s->job, record))
        return;
    if (record->tenant.len)
        g_hash_table_add(s->tenants, mc_str_dup(record->tenant));
    if (mc_tally_add(s->seen, mc_record_version_hash(record)) == 1 || kept == s->job->own)
        g_ptr_array_add(kept, mc_record_copy(record));
}

static bool note_stored(const mc_record *record, void *data, GError **error G_GNUC_UNUSED)
{
    survey *s = data;
    note(s, record, s->job->own);
    if (record->state == MC_STATE_LIVE && !has_id(s->job, record)) {
        s->others++;
        s->changing += s->job->new_values->len && mc_mask_is_due(s->job->matcher, record);
    }
    return true;
}

static bool note_archived(const mc_record *record, void *data)
{
    survey *s = data;
    note(s, record, s->job->archived);
    return false;
}

/* A row without prose is a record only if it holds something that is sought. */
static bool is_sought(const mc_value *string, const void *data)
{
    const mc_forgetting *job = data;
    return (job->request.owner && mc_str_is(string->text, job->request.owner)) ||
           mc_cut_is_banned(string, job->matcher);
}

static bool read_all(survey *s, GError **error)
{
    g_autoptr(GPtrArray) stores = mc_plan_stores(s->job->plan), none = g_ptr_array_new();
    for (guint i = 0; i < stores->len; i++) {
        mc_store *store = stores->pdata[i];
        store->is_banned = is_sought;
        store->banned_by = s->job;
        if (!mc_store_read(store, MC_WANT_COPIES | MC_WANT_DELETED | MC_WANT_NATIVE, note_stored, s,
                           error))
            return false;
    }
    if (!s->job->request.owner)
        return true;
    g_autoptr(mc_feed) feed = mc_feed_of_stores(none);
    mc_erasure_request request = {.before = MC_TIME_NONE, .picks = note_archived, .data = s};
    g_autoptr(mc_erasure) nothing = mc_erasure_plan(s->job->context.archive, &request, feed, error);
    return nothing != NULL;
}

/* Whether they differ, but for letter case, only in one short stretch or by an ending. */
static bool is_near(const char *a, const char *b)
{
    size_t m = strlen(a), n = strlen(b), same = 0;
    while (same < MIN(m, n) && g_ascii_tolower(a[same]) == g_ascii_tolower(b[same]))
        same++;
    while (MIN(m, n) > same && g_ascii_tolower(a[m - 1]) == g_ascii_tolower(b[n - 1]))
        m--, n--;
    return MAX(m, n) - same <= MOST_TYPOS || MIN(m, n) == same;
}

static char *some_of(GHashTable *names, const char *near)
{
    g_autoptr(GList) all = g_list_sort(g_hash_table_get_keys(names), (GCompareFunc)strcmp);
    GString *out = g_string_new(NULL);
    size_t count = 0;
    for (const GList *name = all; name && count < MOST_NEAR; name = name->next) {
        if (!near || is_near(name->data, near))
            g_string_append_printf(out, "%s%s", count++ ? ", " : "", (const char *)name->data);
    }
    return g_string_free(out, FALSE);
}

static void drop_others(const mc_forgetting *job, GPtrArray *records)
{
    for (guint i = records->len; i-- > 0;) {
        if (!mc_forget_owns(job, records->pdata[i]))
            g_ptr_array_remove_index(records, i);
    }
}

static bool judge_owner(const survey *s, GError **error)
{
    mc_forgetting *job = s->job;
    const char *owner = job->request.owner, *tenant = job->request.tenant;
    g_autofree char *tenants = some_of(s->tenants, NULL), *near = some_of(s->owners, owner);
    guint count = g_hash_table_size(s->tenants);
    if (!tenant && count > 1)
        return mc_fail(error, MC_ERROR_USAGE,
                       "several tenants have an owner '%s' (%s); choose one with --tenant", owner,
                       tenants);
    job->id_is_shared = tenant && count > (g_hash_table_contains(s->tenants, tenant) ? 1U : 0U);
    job->was_listed = mc_list_has_owner(job->list, mc_str_of(tenant), mc_str_of(owner));
    if (tenant || count)
        g_ptr_array_add(job->tenants, g_strdup(tenant ?: tenants));
    if (!job->id_is_shared)
        g_ptr_array_add(job->tenants, g_strdup(""));
    drop_others(job, job->own);
    drop_others(job, job->archived);
    if (job->own->len || job->archived->len || job->was_listed || job->request.force)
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

static bool take_values(mc_forgetting *job, GError **error)
{
    compile(job);
    for (const char *const *value = job->request.values; value && *value; value++) {
        if (mc_mask_is_due_in(job->matcher, mc_str_of(*value)))
            continue;
        if (!job->request.force && is_common(*value))
            return mc_fail(error, MC_ERROR_USAGE,
                           "'%s' is a common word; --force masks it regardless", *value);
        if (!mc_list_add_mask(job->list, NULL, mc_str_of(*value), error))
            return false;
        g_ptr_array_add(job->new_values, g_strdup(*value));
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
                               mc_str_of(job->request.owner), error))
            return false;
    }
    return true;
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

bool mc_forget_survey(mc_forgetting *job, GError **error)
{
    g_autoptr(GHashTable) owners = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) tenants = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(mc_tally) seen = mc_tally_new();
    survey s = {.job = job, .owners = owners, .tenants = tenants, .seen = seen};
    if (!take_values(job, error) || !read_all(&s, error) ||
        (job->request.owner && !judge_owner(&s, error)))
        return false;
    if (!job->request.force && s.changing >= FEWEST_DOUBTFUL &&
        s.changing * 100 > s.others * LARGE_PERCENT)
        return mc_fail(error, MC_ERROR_USAGE,
                       "that would change %zu of %zu records; --force masks them regardless",
                       s.changing, s.others);
    g_autoptr(GList) all = g_hash_table_get_keys(owners);
    for (const GList *owner = all; owner; owner = owner->next)
        g_ptr_array_add(job->lookalikes, g_strdup(owner->data));
    if (!add_owner(job, job->list, NULL, error))
        return false;
    compile(job);
    return true;
}
