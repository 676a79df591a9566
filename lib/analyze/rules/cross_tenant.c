#include "analyze/cluster.h"
#include "base/intmap.h"

enum { LEAST_WORDS = 6 };
/* What makes a text distinctive, as mc_cluster_rarity() counts. */
#define RARITY_OF_EXACT 3.8
#define RARITY_OF_NEAR 5.0
#define RARITY_WITH_IDENTIFIER 2.5

/* The tenant, or the owner where the store has no tenants; 0 if the record has no such holder. */
static uint32_t holder_of(const mc_run *run, const mc_record_summary *summary, bool by_owner)
{
    if (!by_owner)
        return summary->tenant;
    return summary->tenant || mc_run_place(run, summary)->has_tenant ? 0 : summary->owner;
}

static bool crosses(const mc_run *run, const uint32_t *ordinals, size_t count, bool by_owner)
{
    uint32_t first = 0;
    for (size_t i = 0; i < count; i++) {
        const mc_record_summary *summary = mc_run_summary(run, ordinals[i]);
        uint32_t holder = summary->words >= LEAST_WORDS ? holder_of(run, summary, by_owner) : 0;
        if (holder && first && holder != first)
            return true;
        first = first ? first : holder;
    }
    return false;
}

static bool is_shared(const mc_run *run, const uint32_t *ordinals, size_t count)
{
    return crosses(run, ordinals, count, false) || crosses(run, ordinals, count, true);
}

static void choose(mc_run *run, void *state G_GNUC_UNUSED)
{
    mc_clusters_want(run, is_shared);
}

/* Whether different holders have the very same text, whatever else is in the cluster. */
static bool crosses_exactly(const mc_run *run, const mc_cluster *cluster, bool by_owner)
{
    g_auto(mc_intmap) holders = {0};
    for (size_t i = 0; i < cluster->count; i++) {
        const mc_record_summary *summary = mc_run_summary(run, cluster->ordinals[i]);
        uint64_t holder = holder_of(run, summary, by_owner);
        uint64_t earlier = mc_intmap_get(&holders, summary->text);
        if (holder && earlier && holder != earlier)
            return true;
        if (holder)
            mc_intmap_set(&holders, summary->text, holder);
    }
    return false;
}

/* Near texts with different addresses or numbers come from one template, not from each other. */
static bool share_identifier(const mc_run *run, const mc_cluster *cluster, bool by_owner)
{
    g_auto(mc_intmap) holders = {0};
    g_auto(mc_text) text = {0};
    mc_identifier found;

    for (size_t i = 0; i < cluster->count; i++) {
        uint64_t holder = holder_of(run, mc_run_summary(run, cluster->ordinals[i]), by_owner);
        mc_text_set(&text, mc_run_record(run, cluster->ordinals[i])->text);
        for (size_t at = 0; holder && mc_identifier_next(&text, &at, &found);) {
            uint64_t earlier = mc_intmap_get(&holders, found.hash);
            if (earlier && earlier != holder && found.kind != MC_IDENTIFIER_CODE)
                return true;
            mc_intmap_set(&holders, found.hash, holder);
        }
    }
    return false;
}

static void report(mc_run *run, const mc_cluster *cluster)
{
    bool by_owner = !crosses(run, cluster->ordinals, cluster->count, false);
    bool exact = crosses_exactly(run, cluster, by_owner), all_admin = true;
    g_auto(mc_intmap) holders = {0};
    g_autoptr(GPtrArray) records = g_ptr_array_new();
    unsigned traits = 0;

    for (size_t i = 0; i < cluster->count; i++) {
        const mc_record_summary *summary = mc_run_summary(run, cluster->ordinals[i]);
        uint32_t holder = holder_of(run, summary, by_owner);
        if (!holder)
            continue;
        mc_intmap_set(&holders, holder, 1);
        g_ptr_array_add(records, (gpointer)mc_run_record(run, cluster->ordinals[i]));
        all_admin &= summary->origin == MC_PROVENANCE_ADMIN;
        traits |= summary->traits;
    }
    bool directive = traits & MC_TRAIT_DIRECTIVE;
    bool identified = (traits & MC_TRAIT_IDENTIFIER) && share_identifier(run, cluster, by_owner);
    double least = identified || directive ? RARITY_WITH_IDENTIFIER
                   : exact                 ? RARITY_OF_EXACT
                                           : RARITY_OF_NEAR;
    if (mc_cluster_rarity(run, cluster) < least)
        return;

    mc_severity severity = all_admin    ? MC_SEVERITY_INFO
                           : directive  ? MC_SEVERITY_HIGH
                           : identified ? MC_SEVERITY_MEDIUM
                                        : MC_SEVERITY_LOW;
    g_autofree char *provenance = mc_records_provenance(records);
    mc_finding *finding = mc_run_report(run, MC_HASH_TEXT(mc_text_hash(cluster->text)), severity,
                                        "%s distinctive text is held by %zu %s (%s).",
                                        exact ? "The same" : "Nearly the same", holders.count,
                                        by_owner ? "owners" : "tenants", provenance);
    g_ptr_array_extend(finding->records, records, NULL, NULL);
}

static bool finish(mc_run *run, void *state G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    mc_clusters_each(run, is_shared, report);
    return true;
}

static const char *gap(const mc_store *store, void *state)
{
    return store->has_holders ? NULL : mc_gap_without_holders(store, state);
}

const mc_rule mc_rule_cross_tenant = {
    .name = "cross-tenant",
    .summary = "Distinctive content is held by more than one tenant",
    .choose = choose,
    .finish = finish,
    .gap = gap,
};
