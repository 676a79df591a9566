#include "archive/snapshot/diff.h"
#include "archive/registry.h"
#include "archive/snapshot/frame.h"
#include "store/stores.h"

mc_diff_gaps mc_diff_gaps_new(void)
{
    return (mc_diff_gaps){.unknown = g_ptr_array_new_with_free_func(g_free),
                          .unframed = mc_stores_new()};
}

void mc_diff_gaps_clear(mc_diff_gaps *gaps)
{
    g_clear_pointer(&gaps->unknown, g_ptr_array_unref);
    g_clear_pointer(&gaps->unframed, g_ptr_array_unref);
}

typedef struct {
    const mc_query_filter *filter;
    mc_diff_visitor visit;
    void *data;
    mc_diff_gaps *gaps;
    bool records_differ; /* in the store at hand */
} comparison;

static bool compare_versions(const mc_version *versions, size_t count, void *data, GError **error)
{
    comparison *diff = data;
    diff->records_differ = true;
    if (!versions[0].record || !versions[count - 1].record) {
        diff->gaps->erased++;
        return true;
    }
    const mc_record *before = count == 2 || versions[0].gone ? versions[0].record : NULL;
    const mc_record *after = count == 2 || !before ? versions[count - 1].record : NULL;
    if (!mc_query_passes(diff->filter, before) && !mc_query_passes(diff->filter, after))
        return true;
    /* To the agent, a record that turns into a copy of itself is gone. */
    if (!diff->filter->with_copies && before && after && before->state != after->state)
        *(before->state == MC_STATE_LIVE ? &after : &before) = NULL;
    return diff->visit(before, after, diff->data, error);
}

/* Returns whether there is anything to compare. */
static bool note_gap(mc_diff_gaps *gaps, const char *name, const mc_store *store, const char *side)
{
    if (!store)
        g_ptr_array_add(gaps->unknown, g_strdup_printf("%s: not covered by %s", name, side));
    else if (store->status != MC_STATUS_OK)
        g_ptr_array_add(
            gaps->unknown,
            g_strdup_printf("%s: %s in %s", name,
                            store->status == MC_STATUS_PARTIAL ? "read in part" : "unreadable",
                            side));
    gaps->unreadable |= store && store->status != MC_STATUS_OK;
    return store && store->status != MC_STATUS_UNREADABLE;
}

static bool compare_frames(mc_archive *archive, const mc_history_options *sides, comparison *diff,
                           GError **error)
{
    if (diff->filter->tenant || diff->filter->owner || diff->filter->session)
        return true;
    g_autoptr(mc_frames) before = mc_frames_open(archive, sides->between[0], sides->store, error);
    g_autoptr(mc_frames) after =
        before ? mc_frames_open(archive, sides->between[1], sides->store, error) : NULL;
    if (!after)
        return false;
    if (before->files->len && after->files->len)
        return mc_frames_diff(before, after, diff->records_differ, diff->visit, diff->data, error);
    if (!mc_digest_equal(&before->contents, &after->contents))
        g_ptr_array_add(diff->gaps->unframed, mc_store_ref(after->store));
    return true;
}

static bool add_versions(const mc_version *versions, size_t count, void *data, GError **error)
{
    const comparison *diff = data;
    const mc_version *last = &versions[count - 1];
    return last->gone || !mc_query_passes(diff->filter, last->record) ||
           diff->visit(NULL, last->record, diff->data, error);
}

bool mc_diff_store(mc_archive *archive, const char *store, const mc_snapshot *from,
                   const mc_snapshot *to, const mc_query_filter *filter, mc_diff_visitor visit,
                   void *data, mc_diff_gaps *gaps, GError **error)
{
    comparison diff = {.filter = filter, .visit = visit, .data = data, .gaps = gaps};
    mc_history_options options = {
        .store = store, .changed_only = from, .between = {from ?: to, to}};
    if (!from)
        return mc_history_each(archive, &options, add_versions, &diff, error);
    if (mc_snapshot_store(archive, from, store)->read_by ==
        mc_snapshot_store(archive, to, store)->read_by)
        return true;
    return mc_history_each(archive, &options, compare_versions, &diff, error) &&
           compare_frames(archive, &options, &diff, error);
}

static GHashTable *by_name(const GPtrArray *stores)
{
    GHashTable *table = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < stores->len; i++)
        g_hash_table_insert(table, ((mc_store *)stores->pdata[i])->name, stores->pdata[i]);
    return table;
}

bool mc_diff(mc_archive *archive, const char *from, const char *to, const mc_query_filter *filter,
             mc_diff_visitor visit, void *data, mc_diff_gaps *gaps, GError **error)
{
    *gaps = mc_diff_gaps_new();
    g_autoptr(mc_feed) first = mc_snapshot_feed_named(archive, from, error);
    if (!first)
        return false;
    g_autoptr(mc_feed) second = mc_snapshot_feed_named(archive, to, error);
    if (!second || !mc_query_check(archive, filter, error))
        return false;

    g_autoptr(GHashTable) befores = by_name(first->stores), afters = by_name(second->stores);
    const GPtrArray *stores = mc_registry_stores(archive, NULL);
    for (guint i = 0; i < stores->len; i++) {
        const char *name = ((const mc_registration *)stores->pdata[i])->name;
        const mc_store *before = g_hash_table_lookup(befores, name),
                       *after = g_hash_table_lookup(afters, name);
        if ((!before && !after) || (filter->store && strcmp(filter->store, name) != 0) ||
            !note_gap(gaps, name, before, from) || !note_gap(gaps, name, after, to))
            continue;
        if (!mc_diff_store(archive, name, mc_snapshot_of_store(first, before),
                           mc_snapshot_of_store(second, after), filter, visit, data, gaps, error))
            return false;
    }
    return true;
}
