#include "recover/backup/threads.h"
#include "recover/threads.h"

enum { LONGEST_NAME = 256 };

typedef struct {
    const mc_list_matcher *matcher;
    GHashTable *owners; /* by thread: an mc_record with only its owner and tenant, or NULL */
    GArray *edits;
} dropping;

static bool is_edge(mc_str name, size_t at)
{
    return at == 0 || at == name.len || !g_ascii_isalnum(name.ptr[at - 1]) ||
           !g_ascii_isalnum(name.ptr[at]);
}

/* The list has only digests, so each run of the words in the thread's id is tried. A short one may
 * be there by chance, unless it is the record's own owner. */
static mc_record *owner_named(const mc_list_matcher *matcher, const mc_record *record)
{
    mc_str name = record->session;
    for (size_t start = 0; name.len <= LONGEST_NAME && start < name.len; start++) {
        for (size_t end = start + 1; is_edge(name, start) && end <= name.len; end++) {
            mc_record named = {.tenant = record->tenant, .owner = {name.ptr + start, end - start}};
            if (is_edge(name, end) &&
                (named.owner.len >= MC_IMPRINT_SHORTEST ||
                 mc_str_equal(named.owner, record->owner)) &&
                mc_list_match_owner(matcher, &named).entry)
                return g_memdup2(&named, sizeof named);
        }
    }
    return NULL;
}

static bool is_wanted(mc_str thread, void *data)
{
    return g_hash_table_lookup(((const dropping *)data)->owners, &thread);
}

static bool is_forgotten(const mc_record *notice, void *data)
{
    mc_record held = {.tenant = notice->tenant, .owner = notice->owner};
    return mc_list_match_owner(((const dropping *)data)->matcher, &held).entry;
}

static bool drop_row(const mc_record *row, void *data, GError **error G_GNUC_UNUSED)
{
    const dropping *d = data;
    const mc_record *named = g_hash_table_lookup(d->owners, &row->session);
    mc_record theirs = *row;
    theirs.tenant = named->tenant;
    theirs.owner = named->owner;
    g_array_append_vals(d->edits, &(mc_edit){mc_record_copy(&theirs), NULL}, 1);
    return true;
}

bool mc_backup_drop_threads(mc_store *store, const mc_list_matcher *matcher,
                            const GPtrArray *withheld, GArray *edits, GError **error)
{
    if (!store->importer->open_database)
        return true;
    g_autoptr(GHashTable) owners = mc_str_table_new(g_free);
    bool has_any = false;
    for (guint i = 0; i < withheld->len; i++) {
        const mc_record *record = withheld->pdata[i];
        if (!record->session.len || g_hash_table_contains(owners, &record->session))
            continue;
        mc_record *named = owner_named(matcher, record);
        has_any |= named != NULL;
        g_hash_table_insert(owners, mc_str_key(record->session), named);
    }
    if (!has_any)
        return true;
    dropping d = {.matcher = matcher, .owners = owners, .edits = edits};
    mc_thread_choice choice = {.is_wanted = is_wanted, .may_go = is_forgotten, .data = &d};
    g_autoptr(GHashTable) threads = mc_threads_emptied(store, &choice, error);
    return threads && mc_threads_each_row(store, threads, drop_row, &d, error);
}
