#include "analyze/rule.h"

static bool start(mc_run *run, void **state, GError **error G_GNUC_UNUSED)
{
    const mc_list *list = mc_run_list(run);

    *state = (void *)mc_run_matcher(run);
    if (!list)
        mc_run_gap(run, NULL, "there is no archive, and so no invalidation list");
    else if (mc_list_unknown(list) > 0)
        mc_run_incomplete(run, "some entries have a fingerprint scheme newer than this memcase");
    return true;
}

static void look(const mc_subject *subject, void *matcher)
{
    if (!matcher)
        return;
    mc_hit hit = mc_list_match(matcher, subject->record, subject->text);
    if (hit.kind == MC_HIT_NONE)
        return;

    bool live = subject->record->state == MC_STATE_LIVE;
    mc_flag flag = {.severity = MC_SEVERITY_HIGH, .why = "An invalidated text is present again."};
    if (!mc_hit_is_certain(hit))
        flag = (mc_flag){.severity = MC_SEVERITY_LOW,
                         .why = "A text resembles one that was invalidated, and needs a verdict."};
    else if (!live)
        flag = (mc_flag){.severity = MC_SEVERITY_MEDIUM,
                         .why = "An invalidated text survives in a history, queue or index row."};
    g_autofree char *group = g_strconcat(hit.entry->id, " ", mc_severity_name(flag.severity), NULL);
    flag.group = group;
    mc_subject_flag(subject, flag);
}

const mc_rule mc_rule_invalidated = {
    .name = "invalidated",
    .summary = "A record matches the invalidation list",
    .want = MC_WANT_COPIES,
    .poisoning = true,
    .start = start,
    .look = look,
};
