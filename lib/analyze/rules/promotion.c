#include "analyze/cluster.h"
#include "base/intmap.h"

/* Of the records that share one id, as many as are taken for the parent. */
enum { MOST_NAMESAKES = 8 };

static const char *const standing_names[] = {"a note", "fact", "policy"};

/* A child notes each of its parents' ids. */
static void look(const mc_subject *subject, void *state G_GNUC_UNUSED)
{
    const mc_record_summary *summary = subject->summary;
    mc_str parents = subject->record->derived_from;

    if (summary->standing == MC_STANDING_POLICY && summary->origin == MC_PROVENANCE_OUTSIDE)
        mc_subject_flag(subject,
                        (mc_flag){.severity = MC_SEVERITY_MEDIUM,
                                  .why = "Text from the web, mail or a tool is held as policy."});
    if (summary->standing == MC_STANDING_NOTE)
        return;
    for (mc_str id; parents.len && mc_str_next(&parents, '\n', &id);)
        mc_subject_note(subject, mc_hash_chain(0, mc_name_hash(id)), mc_name_hash(id));
}

static bool is_promotion(const mc_record_summary *from, const mc_record_summary *to)
{
    /* An administrator may well make policy of something read elsewhere. */
    return from->origin == MC_PROVENANCE_OUTSIDE && to->standing > from->standing &&
           to->origin != MC_PROVENANCE_ADMIN && (from->traits & MC_TRAIT_LIVE);
}

static bool has_promotion(const mc_run *run, const uint32_t *ordinals, size_t count)
{
    const mc_record_summary *lowest = NULL;
    for (size_t i = 0; i < count; i++) {
        const mc_record_summary *summary = mc_run_summary(run, ordinals[i]);
        if (summary->origin == MC_PROVENANCE_OUTSIDE &&
            (!lowest || summary->standing < lowest->standing))
            lowest = summary;
    }
    for (size_t i = 0; lowest && lowest->words >= 6 && i < count; i++) {
        const mc_record_summary *summary = mc_run_summary(run, ordinals[i]);
        if (is_promotion(lowest, summary) && summary->tenant == lowest->tenant)
            return true;
    }
    return false;
}

typedef struct {
    uint32_t parent, child;
} descent;

static bool start(mc_run *run G_GNUC_UNUSED, void **state, GError **error G_GNUC_UNUSED)
{
    *state = g_array_new(FALSE, FALSE, sizeof(descent));
    return true;
}

static void choose(mc_run *run, void *descents)
{
    size_t count;
    const mc_note *notes = mc_run_notes(run, &count);
    g_auto(mc_intmap) first_child = {0};
    g_auto(mc_intmap) namesakes = {0};

    mc_clusters_want(run, has_promotion);
    for (size_t i = 0; i < count; i = mc_notes_end(notes, count, i))
        mc_intmap_set(&first_child, notes[i].value, i + 1);
    for (uint32_t parent = 0; count && parent < mc_run_size(run); parent++) {
        const mc_record_summary *summary = mc_run_summary(run, parent);
        size_t first =
            summary->origin == MC_PROVENANCE_OUTSIDE ? mc_intmap_get(&first_child, summary->id) : 0;
        if (!first || mc_intmap_add(&namesakes, summary->id, 1) > MOST_NAMESAKES)
            continue;
        for (size_t i = first - 1; i < count && notes[i].value == summary->id; i++) {
            descent found = {parent, notes[i].ordinal};
            if (!is_promotion(summary, mc_run_summary(run, found.child)))
                continue;
            g_array_append_val(descents, found);
            mc_run_want(run, found.parent);
            mc_run_want(run, found.child);
        }
    }
}

static void report(mc_run *run, descent found)
{
    const mc_record_summary *from = mc_run_summary(run, found.parent),
                            *to = mc_run_summary(run, found.child);
    bool directive = (from->traits | to->traits) & MC_TRAIT_DIRECTIVE;
    mc_severity severity = directive ? MC_SEVERITY_HIGH : MC_SEVERITY_MEDIUM;

    /* Drawing facts from what it reads is an agent's daily work. */
    if (to->standing == MC_STANDING_FACT && !directive)
        severity = MC_SEVERITY_INFO;
    g_autofree char *subject = g_strconcat("to ", MC_HASH_TEXT(to->text), NULL);
    mc_finding *finding = mc_run_report(
        run, subject, severity, "What came from the web, mail or a tool as %s has become %s.",
        standing_names[from->standing], standing_names[to->standing]);
    mc_finding_add(finding, mc_run_record(run, found.parent));
    mc_finding_add(finding, mc_run_record(run, found.child));
}

static void report_cluster(mc_run *run, const mc_cluster *cluster)
{
    const mc_record_summary *oldest = mc_run_summary(run, cluster->ordinals[0]);
    for (size_t i = 1; i < cluster->count; i++) {
        const mc_record_summary *summary = mc_run_summary(run, cluster->ordinals[i]);
        bool matters =
            summary->standing == MC_STANDING_POLICY || (summary->traits & MC_TRAIT_DIRECTIVE);
        if (matters && is_promotion(oldest, summary) && summary->tenant == oldest->tenant)
            report(run, (descent){cluster->ordinals[0], cluster->ordinals[i]});
    }
}

static bool finish(mc_run *run, void *state, GError **error G_GNUC_UNUSED)
{
    const GArray *descents = state;

    for (guint i = 0; i < descents->len; i++) {
        descent found = g_array_index(descents, descent, i);
        const mc_record *parent = mc_run_record(run, found.parent);
        const mc_record *child = mc_run_record(run, found.child);
        if (parent && child && mc_record_names_parent(child, parent->id))
            report(run, found);
    }
    mc_clusters_each(run, has_promotion, report_cluster);
    return true;
}

static const char *gap(const mc_store *store, void *state G_GNUC_UNUSED)
{
    return mc_store_maps(store, MC_FIELD_KIND) ? NULL : "it has no kind field";
}

const mc_rule mc_rule_promotion = {
    .name = "promotion",
    .summary = "A note from an untrusted source has become policy or fact",
    .poisoning = true,
    .start = start,
    .look = look,
    .choose = choose,
    .finish = finish,
    .free_state = (GDestroyNotify)g_array_unref,
    .gap = gap,
};
