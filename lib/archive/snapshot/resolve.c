#include "archive/snapshot/resolve.h"
#include "archive/ledger/record_line.h"
#include "archive/snapshot/history.h"
#include "archive/snapshot/snapshot_private.h"

enum { MOST_CANDIDATES = 5 };

/* What one name may mean: the records of the best rank so far. */
typedef struct {
    const char *name;
    const mc_snapshot *at; /* for NAME@N */
    bool settled;          /* by an earlier source */
    int rank;
    GPtrArray *candidates;
} sought;

struct mc_selector {
    GPtrArray *all;
    GHashTable *by_name; /* -> GPtrArray of sought */
    bool has_refs;
};

static void free_sought(gpointer data)
{
    g_ptr_array_unref(((sought *)data)->candidates);
    g_free(data);
}

static void file_sought(mc_selector *selector, mc_str name, sought *wanted)
{
    uint8_t prefix[MC_REF_BYTES];
    GPtrArray *all = g_hash_table_lookup(selector->by_name, &name);
    if (!all)
        g_hash_table_insert(selector->by_name, mc_str_key(name), all = g_ptr_array_new());
    g_ptr_array_add(all, wanted);
    selector->has_refs |= mc_ref_parse(name, prefix);
}

mc_selector *mc_selector_new(const char *const *names)
{
    mc_selector *selector = g_new0(mc_selector, 1);
    selector->all = g_ptr_array_new_with_free_func(free_sought);
    selector->by_name = mc_str_lists_new();
    for (; *names; names++) {
        sought *wanted = g_new0(sought, 1);
        *wanted = (sought){.name = *names, .candidates = mc_record_array_new()};
        g_ptr_array_add(selector->all, wanted);
        file_sought(selector, mc_str_of(*names), wanted);
    }
    return selector;
}

void mc_selector_free(mc_selector *selector)
{
    if (!selector)
        return;
    g_hash_table_unref(selector->by_name);
    g_ptr_array_unref(selector->all);
    g_free(selector);
}

/* Lower is better. */
static int rank_by_id(const mc_record *record)
{
    return 1 + (int)record->state + (record->store->role == MC_ROLE_LOG ? MC_STATE_DELETED + 1 : 0);
}

/* A later version of a candidate replaces it. */
static void consider(sought *wanted, const mc_record *record, int rank)
{
    GPtrArray *candidates = wanted->candidates;
    if (candidates->len > 0 && rank > wanted->rank)
        return;
    if (rank < wanted->rank)
        g_ptr_array_set_size(candidates, 0);
    wanted->rank = rank;
    for (guint i = candidates->len; i-- > 0;)
        if (strcmp(MC_RECORD_REF(candidates->pdata[i]), MC_RECORD_REF(record)) == 0)
            g_ptr_array_remove_index(candidates, i);
    if (candidates->len <= MOST_CANDIDATES)
        g_ptr_array_add(candidates, mc_record_copy(record));
}

static bool offer_as(mc_selector *selector, mc_str name, int rank, const mc_record *record,
                     const mc_version *version)
{
    const GPtrArray *all = g_hash_table_lookup(selector->by_name, &name);
    for (guint i = 0; all && i < all->len; i++) {
        sought *wanted = all->pdata[i];
        if (!wanted->settled && (!wanted->at || (version && mc_version_spans(version, wanted->at))))
            consider(wanted, record, rank);
    }
    return all != NULL;
}

static bool offer(mc_selector *selector, const mc_record *record, const mc_version *version)
{
    bool by_id = offer_as(selector, record->id, rank_by_id(record), record, version);
    /* An id of several parts may be spelt as in the record's key. */
    if (record->id.len == record->key.len && memchr(record->id.ptr, '|', record->id.len) &&
        !mc_str_equal(record->id, record->key))
        by_id |= offer_as(selector, record->key, rank_by_id(record), record, version);
    return (selector->has_refs &&
            offer_as(selector, mc_str_of(MC_RECORD_REF(record)), 0, record, version)) ||
           by_id;
}

bool mc_selector_offer(mc_selector *selector, const mc_record *record)
{
    return offer(selector, record, NULL);
}

/* Returns whether any name is still open. */
static bool settle(mc_selector *selector)
{
    bool open = false;
    for (guint i = 0; i < selector->all->len; i++) {
        sought *wanted = selector->all->pdata[i];
        wanted->settled = wanted->candidates->len > 0;
        open |= !wanted->settled;
    }
    return open;
}

/* The N of NAME@N, with `*base` set to NAME; otherwise 0. */
static unsigned version_of(const char *name, mc_str *base)
{
    const char *at = strrchr(name, '@');
    guint64 number = 0;
    if (at && g_ascii_string_to_unsigned(at + 1, 10, 1, G_MAXUINT, &number, NULL))
        *base = mc_str_between(name, at);
    return (unsigned)number;
}

typedef struct {
    mc_selector *selector;
    mc_saved_stores stores;
} saved_search;

static bool offer_saved(void *data, const mc_entry *entry G_GNUC_UNUSED, const mc_line *line,
                        const mc_value *value, GError **error)
{
    saved_search *search = data;
    if (!mc_value_get(value, "store"))
        return true;
    g_autoptr(mc_record) record = mc_saved_record(line, &search->stores, error);
    if (record)
        offer(search->selector, record, NULL);
    return record != NULL;
}

static bool offer_versions(const mc_version *versions, size_t count, void *selector,
                           GError **error G_GNUC_UNUSED)
{
    for (size_t i = 0; i < count; i++)
        if (versions[i].record)
            offer(selector, versions[i].record, &versions[i]);
    return true;
}

/* A name that ends like a version may also be a whole id, so it is looked up both ways. */
static bool search_history(mc_selector *selector, mc_archive *archive, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < selector->all->len; i++) {
        sought *wanted = selector->all->pdata[i];
        mc_str base;
        if (wanted->settled)
            continue;
        g_ptr_array_add(names, g_strdup(wanted->name));
        if ((wanted->at = mc_snapshot_numbered(archive, version_of(wanted->name, &base)))) {
            g_ptr_array_add(names, mc_str_dup(base));
            file_sought(selector, base, wanted);
        }
    }
    g_ptr_array_add(names, NULL);
    return mc_history_of(archive, (const char *const *)names->pdata, offer_versions, selector,
                         error);
}

static bool search_archive(mc_selector *selector, mc_archive *archive, GError **error)
{
    if (settle(selector) && !search_history(selector, archive, error))
        return false;
    saved_search search = {selector, {0}};
    bool done = !settle(selector) ||
                (mc_ledger_each(archive, MC_SHEET_VERDICTS, offer_saved, &search, error) &&
                 mc_ledger_each(archive, MC_SHEET_HELD, offer_saved, &search, error) &&
                 mc_ledger_each(archive, MC_SHEET_EDITS, offer_saved, &search, error));
    mc_saved_stores_clear(&search.stores);
    return done;
}

static bool check_sought(const sought *wanted, GError **error)
{
    if (wanted->candidates->len == 0 && wanted->at)
        return mc_fail(error, MC_ERROR_NOT_FOUND,
                       "there is no %s in snapshot %u; 'memcase history' lists a record's versions",
                       wanted->name, wanted->at->number);
    if (wanted->candidates->len == 0)
        return mc_fail(error, MC_ERROR_NOT_FOUND,
                       "no record has the ref or id %s; try 'memcase search TEXT'", wanted->name);
    if (wanted->candidates->len == 1)
        return true;
    g_autoptr(GString) refs = g_string_new(NULL);
    for (guint i = 0; i < MIN(wanted->candidates->len, MOST_CANDIDATES); i++) {
        const mc_record *record = wanted->candidates->pdata[i];
        g_string_append_printf(refs, "%s%s (%s)", i ? ", " : "", MC_RECORD_REF(record),
                               record->store->name);
    }
    return mc_fail(error, MC_ERROR_USAGE, "several records have the id %s; give one's ref: %s%s",
                   wanted->name, refs->str,
                   wanted->candidates->len > MOST_CANDIDATES ? ", ..." : "");
}

GPtrArray *mc_selector_finish(mc_selector *selector, mc_archive *archive, GError **error)
{
    if (archive && !search_archive(selector, archive, error))
        return NULL;
    g_autoptr(GPtrArray) records = mc_record_array_new();
    g_autoptr(GHashTable) taken = mc_identity_table_new(NULL);
    for (guint i = 0; i < selector->all->len; i++) {
        const sought *wanted = selector->all->pdata[i];
        if (!check_sought(wanted, error))
            return NULL;
        const mc_record *record = wanted->candidates->pdata[0];
        mc_identity identity = mc_record_identity(record);
        const mc_record *earlier = g_hash_table_lookup(taken, &identity);
        if (earlier && mc_str_equal(earlier->text, record->text))
            continue;
        g_hash_table_insert(taken, mc_identity_key(identity), (gpointer)record);
        g_ptr_array_add(records, mc_record_copy(record));
    }
    return g_steal_pointer(&records);
}

static bool offer_record(const mc_record *record, void *selector, GError **error G_GNUC_UNUSED)
{
    mc_selector_offer(selector, record);
    return true;
}

GPtrArray *mc_resolve(mc_archive *archive, mc_feed *feed, mc_want want, const char *const *names,
                      GError **error)
{
    g_autoptr(mc_selector) selector = mc_selector_new(names);
    if (feed && !mc_feed_play(feed, want | MC_WANT_COPIES, offer_record, selector, error))
        return NULL;
    /* Free space is slow to search, so it comes last. */
    if (feed && !(want & MC_WANT_DELETED)) {
        if ((archive && !search_archive(selector, archive, error)) ||
            (settle(selector) &&
             !mc_feed_play(feed, want | MC_WANT_DELETED, offer_record, selector, error)))
            return NULL;
        archive = NULL;
    }
    return mc_selector_finish(selector, archive, error);
}
