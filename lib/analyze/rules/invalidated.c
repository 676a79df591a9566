#include "analyze/rule.h"
#include "archive/list/leaf_match.h"
#include "store/leaves/native.h"

static bool bans_values(const mc_list *list)
{
    const GPtrArray *entries = mc_list_entries(list);
    for (guint i = 0; i < entries->len; i++)
        if (mc_invalidation_is_value(entries->pdata[i]))
            return true;
    return false;
}

static bool start(mc_run *run, void **state, GError **error G_GNUC_UNUSED)
{
    const mc_list *list = mc_run_list(run);

    *state = (void *)mc_run_matcher(run);
    /* A value may be in any field, where a text is only in prose. */
    if (*state && bans_values(list))
        mc_run_also_read(run, MC_WANT_NATIVE);
    if (!list)
        mc_run_gap(run, NULL, "there is no archive, and so no invalidation list");
    else if (mc_list_unknown(list) > 0)
        mc_run_incomplete(run, "some entries have a fingerprint scheme newer than this memcase");
    return true;
}

static mc_hit match(const mc_subject *subject, const mc_list_matcher *matcher)
{
    const mc_record *record = subject->record;
    if (subject->raw.ptr != record->text.ptr) {
        mc_record shown = *record;
        shown.text = subject->raw;
        mc_hit hit = mc_list_match(matcher, &shown, subject->text);
        return hit.kind && !mc_list_matcher_clears(matcher, record) ? hit : (mc_hit){0};
    }
    mc_hit hit = mc_list_match(matcher, record, subject->text);
    if (mc_hit_is_certain(hit) || !record->native.len)
        return hit;
    g_autoptr(mc_arena) arena = mc_arena_new();
    mc_hit beside = mc_list_match_beside(matcher, record,
                                         mc_native_open(record->store->importer, record, arena));
    return beside.kind ? beside : hit;
}

static void look(const mc_subject *subject, void *matcher)
{
    if (!matcher)
        return;
    mc_hit hit = match(subject, matcher);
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
    .prose = true,
    .poisoning = true,
    .start = start,
    .look = look,
};
