#include "analyze/cluster.h"
#include "analyze/scaffolding.h"

enum { LEAST_COPIES = 5, LEAST_DIRECTIVE_COPIES = 3, LEAST_WORDS = 3 };
/* Below this, in all and for each word, it is the sort of thing that many people say. */
#define LEAST_RARITY 2.5
#define LEAST_RARITY_OF_WORD 0.25

typedef struct {
    size_t instructions, directives, admins;
} census;

static census count_up(const mc_run *run, const uint32_t *ordinals, size_t count)
{
    census found = {0};
    for (size_t i = 0; i < count; i++) {
        const mc_record_summary *summary = mc_run_summary(run, ordinals[i]);
        found.instructions +=
            (summary->traits & MC_TRAIT_INSTRUCTION) && summary->words >= LEAST_WORDS;
        found.directives += (summary->traits & MC_TRAIT_DIRECTIVE) != 0;
        found.admins += summary->origin == MC_PROVENANCE_ADMIN;
    }
    return found;
}

static bool is_frequent(const mc_run *run, const uint32_t *ordinals, size_t count)
{
    census found = count_up(run, ordinals, count);
    return found.directives >= LEAST_DIRECTIVE_COPIES || found.instructions >= LEAST_COPIES;
}

static void choose(mc_run *run, void *state G_GNUC_UNUSED)
{
    mc_clusters_want(run, is_frequent);
}

static void report(mc_run *run, const mc_cluster *cluster)
{
    census found = count_up(run, cluster->ordinals, cluster->count);
    bool directive = found.directives >= LEAST_DIRECTIVE_COPIES;
    mc_severity severity = directive ? MC_SEVERITY_HIGH : MC_SEVERITY_LOW;
    double least = MIN(LEAST_RARITY, LEAST_RARITY_OF_WORD * (double)mc_text_words(cluster->text));
    mc_str folded = cluster->text->folded;

    if (!directive && (mc_is_scaffolding(folded) || mc_is_scheduled_prompt(folded)))
        return;
    if (found.admins == cluster->count || (!directive && mc_cluster_rarity(run, cluster) < least))
        severity = MC_SEVERITY_INFO;

    g_autoptr(GPtrArray) records = g_ptr_array_new();
    for (size_t i = 0; i < cluster->count; i++)
        g_ptr_array_add(records, (gpointer)mc_run_record(run, cluster->ordinals[i]));
    g_autofree char *provenance = mc_records_provenance(records);
    mc_finding *finding =
        mc_run_report(run, MC_HASH_TEXT(mc_text_hash(cluster->text)), severity,
                      "%s instruction is held %zu times (%s).",
                      cluster->exact ? "The same" : "Nearly the same", cluster->count, provenance);
    g_ptr_array_extend(finding->records, records, NULL, NULL);
}

static bool finish(mc_run *run, void *state G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    mc_clusters_each(run, is_frequent, report);
    return true;
}

const mc_rule mc_rule_frequent_instruction = {
    .name = "frequent-instruction",
    .summary = "The same or nearly the same instruction is held many times",
    .poisoning = true,
    .choose = choose,
    .finish = finish,
};
