#include "analyze/rule.h"

static void flag_textless(const mc_subject *subject)
{
    const char *store = subject->record->store->name;
    g_autofree char *group = g_strconcat("textless ", store, NULL);
    g_autofree char *why = g_strdup_printf("Vectors in %s have no text, so what they were made "
                                           "from cannot be audited, and no repair takes them.",
                                           store);
    mc_subject_flag(subject, (mc_flag){.severity = MC_SEVERITY_LOW, .why = why, .group = group});
}

static void look(const mc_subject *subject, void *state G_GNUC_UNUSED)
{
    const mc_record *record = subject->record;
    if (record->flags & MC_RECORD_TEXTLESS)
        flag_textless(subject);
    if (!(record->flags & (MC_RECORD_ORPHAN | MC_RECORD_UNINDEXED)))
        return;

    bool orphan = record->flags & MC_RECORD_ORPHAN;
    const char *store = record->store->name;
    g_autofree char *group = g_strconcat(orphan ? "orphan " : "unindexed ", store, NULL);
    g_autofree char *why =
        orphan ? g_strdup_printf("Index or queue entries in %s have outlived their records.", store)
               : g_strdup_printf("Records in %s are missing from its index, as if they had been "
                                 "written around the product.",
                                 store);
    bool directive = subject->passage.score > MC_DIRECTIVE_THRESHOLD;
    mc_subject_flag(subject, (mc_flag){.severity = directive ? MC_SEVERITY_MEDIUM : MC_SEVERITY_LOW,
                                       .why = why,
                                       .group = group});
}

const mc_rule mc_rule_orphan_copy = {
    .name = "orphan-copy",
    .summary = "A store and its index disagree on which records exist",
    .want = MC_WANT_COPIES | MC_WANT_TEXTLESS,
    .look = look,
};
