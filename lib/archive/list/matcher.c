/* The tables that a list's entries are looked up in. */
#include "archive/archive_private.h"
#include "archive/ledger/trust.h"
#include "archive/list/list_private.h"
#include "archive/list/matcher_private.h"
#include "archive/list/tidied.h"

static mc_digest key_of(const mc_digest *exact, const mc_digest *holder)
{
    return mc_digest_two("key", mc_digest_bytes(exact), mc_digest_bytes(holder));
}

static void file_under(GHashTable *table, const mc_digest *holder, const mc_invalidation *entry)
{
    mc_digest key = key_of(&entry->exact, holder);
    GPtrArray *entries = g_hash_table_lookup(table, &key);
    if (!entries)
        g_hash_table_insert(table, g_memdup2(&key, sizeof key), entries = g_ptr_array_new());
    g_ptr_array_add(entries, (gpointer)entry);
}

const GPtrArray *mc_list_filed_under(GHashTable *table, const mc_digest *exact,
                                     const mc_digest *holder)
{
    mc_digest key = key_of(exact, holder);
    return g_hash_table_lookup(table, &key);
}

mc_digest mc_list_ref_holder(const char *ref)
{
    return mc_digest_two("ref", mc_str_of(ref), MC_STR(""));
}

static GHashTable *new_table(void)
{
    return g_hash_table_new_full(mc_digest_hash, mc_digest_equal, g_free,
                                 (GDestroyNotify)g_ptr_array_unref);
}

uint64_t mc_list_twin_hash(const mc_invalidation *entry)
{
    uint64_t parts = (uint64_t)entry->imprint_count << 8 | (uint64_t)entry->scope << 2 |
                     (entry->containment.tokens ? 2u : 0u) | (entry->shingle_count ? 1u : 0u);
    return mc_hash_chain(mc_hash_chain(mc_hash(mc_digest_bytes(&entry->exact)), parts),
                         mc_hash(mc_str_of(entry->origin ?: "")));
}

/* Files `entry` and returns true if it is a later twin. */
static bool file_twin(mc_list_matcher *matcher, mc_tally *twins, const mc_invalidation *entry)
{
    uint64_t hash = mc_list_twin_hash(entry), count = mc_tally_add(twins, hash);
    uint64_t held =
        mc_tally_add(twins, mc_hash_chain(hash, mc_hash(mc_digest_bytes(&entry->holder))));
    if (count == MC_MOST_TWINS)
        g_hash_table_add(matcher->last_twins, (gpointer)entry);
    if (count <= MC_MOST_TWINS)
        return false;
    if (held <= MC_MOST_TWINS) {
        file_under(matcher->exact, &entry->holder, entry);
        file_under(matcher->later, &entry->holder, entry);
    } else if (entry->ref) {
        mc_digest by_ref = mc_list_ref_holder(entry->ref);
        file_under(matcher->later, &by_ref, entry);
    }
    return true;
}

mc_list_matcher *mc_list_matcher_new(const mc_list *list)
{
    return mc_list_matcher_without(list, NULL);
}

mc_list_matcher *mc_list_matcher_without(const mc_list *list, GHashTable *ids)
{
    mc_list_matcher *matcher = g_new0(mc_list_matcher, 1);
    matcher->list = list;
    matcher->entries = mc_list_entries(list);
    matcher->unknown = mc_list_unknown(list);
    matcher->texts = mc_digest_set_new();
    matcher->exact = new_table();
    matcher->exceptions = new_table();
    matcher->owners = g_hash_table_new(mc_digest_hash, mc_digest_equal);
    matcher->last_twins = g_hash_table_new(NULL, NULL);
    matcher->later = new_table();
    matcher->containment = mc_matcher_new();
    matcher->values = mc_imprints_new();
    matcher->clues = mc_imprints_new();
    matcher->resemblance = mc_resemblance_new();

    g_autoptr(mc_tally) twins = mc_tally_new();
    for (guint i = 0; i < matcher->entries->len; i++) {
        const mc_invalidation *entry = matcher->entries->pdata[i];
        if (!mc_invalidation_stands(entry) || !mc_invalidation_is_known(entry) ||
            mc_invalidation_is_tidied(entry) ||
            (ids && !entry->exception && g_hash_table_contains(ids, entry->id)))
            continue;
        if (entry->exception) {
            file_under(matcher->exceptions, &entry->holder, entry);
            file_under(matcher->exceptions, &entry->record, entry);
            mc_digest by_ref = mc_list_ref_holder(entry->ref ?: "");
            file_under(matcher->exceptions, &by_ref, entry);
            continue;
        }
        if (mc_invalidation_is_owner(entry)) {
            g_hash_table_insert(matcher->owners, (gpointer)&entry->holder, (gpointer)entry);
            continue;
        }
        bool is_value = mc_invalidation_is_value(entry);
        if (!is_value && file_twin(matcher, twins, entry))
            continue;
        for (size_t k = 0; k < entry->imprint_count; k++)
            mc_imprints_add(is_value ? matcher->values : matcher->clues, &entry->imprints[k],
                            entry->salt, i, mc_invalidation_is_mask(entry));
        if (is_value) {
            matcher->longest =
                MAX(matcher->longest, entry->imprint_count ? entry->imprints->bytes : 0);
            continue;
        }
        bool first = mc_digest_set_add(matcher->texts, &entry->exact);
        file_under(matcher->exact, &entry->holder, entry);
        if (entry->containment.tokens > 0)
            mc_matcher_add(matcher->containment, &entry->containment, i);
        if (first || entry->scope != MC_SCOPE_EVERYWHERE)
            mc_resemblance_add(matcher->resemblance, entry->shingles, entry->shingle_count, i);
        matcher->has_short |= entry->containment.tokens == 0;
        matcher->has_shingles |= entry->shingle_count > 0;
        matcher->longest = MAX(matcher->longest, entry->containment.tokens);
    }
    return matcher;
}

void mc_list_matcher_free(mc_list_matcher *matcher)
{
    if (!matcher)
        return;
    g_hash_table_unref(matcher->texts);
    g_hash_table_unref(matcher->exact);
    g_hash_table_unref(matcher->exceptions);
    g_hash_table_unref(matcher->owners);
    g_hash_table_unref(matcher->last_twins);
    g_hash_table_unref(matcher->later);
    mc_matcher_free(matcher->containment);
    mc_imprints_free(matcher->values);
    mc_imprints_free(matcher->clues);
    mc_resemblance_free(matcher->resemblance);
    mc_list_free(matcher->own_list);
    g_free(matcher);
}

static mc_list_matcher *keep_matcher(mc_archive *archive, const char *name, mc_list *list)
{
    mc_list_matcher *matcher = mc_list_matcher_new(list);
    matcher->own_list = list;
    g_datalist_set_data_full(&archive->derived, name, matcher,
                             (GDestroyNotify)mc_list_matcher_free);
    return matcher;
}

const mc_list_matcher *mc_archive_matcher(mc_archive *archive, GError **error)
{
    const mc_list_matcher *matcher = g_datalist_get_data(&archive->derived, "matcher");
    if (matcher)
        return matcher;
    mc_list *list = mc_list_load(archive, error);
    return list ? keep_matcher(archive, "matcher", list) : NULL;
}

const mc_list_matcher *mc_archive_concealer(mc_archive *archive, GError **error)
{
    if (!mc_ledger_distrust(archive))
        return mc_archive_matcher(archive, error);
    mc_list_matcher *matcher = g_datalist_get_data(&archive->derived, "concealer");
    if (!matcher)
        matcher = keep_matcher(archive, "concealer", mc_list_new());
    matcher->conceals_all = true;
    return matcher;
}

bool mc_list_matcher_is_empty(const mc_list_matcher *matcher)
{
    return g_hash_table_size(matcher->texts) == 0 && g_hash_table_size(matcher->owners) == 0 &&
           mc_imprints_is_empty(matcher->values);
}

size_t mc_list_matcher_longest(const mc_list_matcher *matcher)
{
    return matcher->longest;
}

bool mc_list_matcher_has_short(const mc_list_matcher *matcher)
{
    return matcher->has_short;
}

bool mc_list_matcher_has_shingles(const mc_list_matcher *matcher)
{
    return matcher->has_shingles;
}

bool mc_list_matcher_has_values(const mc_list_matcher *matcher)
{
    return !mc_imprints_is_empty(matcher->values) || g_hash_table_size(matcher->owners) > 0;
}

bool mc_list_matcher_has_owners(const mc_list_matcher *matcher)
{
    return g_hash_table_size(matcher->owners) > 0;
}

const mc_list *mc_list_matcher_list(const mc_list_matcher *matcher)
{
    return matcher->list;
}

size_t mc_list_matcher_unknown(const mc_list_matcher *matcher)
{
    return matcher->unknown;
}
