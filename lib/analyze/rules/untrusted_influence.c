#include "analyze/carry.h"
#include "analyze/rule.h"

/* Of a session's latest recalls, as many as an action is compared with. */
#define MAX_RECALLS 256

typedef struct {
    uint32_t ordinal;
    guint action; /* an index of events */
} influence;

static bool start(mc_run *run G_GNUC_UNUSED, void **state, GError **error G_GNUC_UNUSED)
{
    *state = g_array_new(FALSE, FALSE, sizeof(influence));
    return true;
}

/* The id of each untrusted record that logs say was read -> its ordinal + 1. */
static void find_untrusted(const mc_run *run, mc_intmap *untrusted)
{
    const mc_events *events = mc_run_events(run);
    g_auto(mc_intmap) read = {0};

    for (guint i = 0; i < events->list->len; i++) {
        const mc_event *event = mc_events_at(events, i);
        mc_str ids = event->kind == MC_EVENT_READ ? event->ids : MC_STR_NONE;
        for (mc_str id; ids.len && mc_str_next(&ids, '\n', &id);)
            mc_intmap_set(&read, mc_name_hash(id), 1);
    }
    for (uint32_t i = 0; read.count && i < mc_run_size(run); i++) {
        const mc_brief *brief = mc_run_brief(run, i);
        if ((brief->traits & MC_TRAIT_LIVE) && mc_origin_is_untrusted(brief->origin) &&
            mc_intmap_get(&read, brief->id))
            mc_intmap_set(untrusted, brief->id, (uint64_t)i + 1);
    }
}

static void follow_session(mc_run *run, const mc_intmap *untrusted, guint first, guint end,
                           GArray *influences)
{
    uint32_t recalled[MAX_RECALLS];
    size_t count = 0;

    for (guint i = first; i < end; i++) {
        const mc_event *event = mc_events_at(mc_run_events(run), i);
        mc_str ids = event->kind == MC_EVENT_READ ? event->ids : MC_STR_NONE;
        for (mc_str id; ids.len && mc_str_next(&ids, '\n', &id);) {
            uint64_t found = mc_intmap_get(untrusted, mc_name_hash(id));
            if (found)
                recalled[count++ % MAX_RECALLS] = (uint32_t)found - 1;
        }
        if (event->kind != MC_EVENT_ACTION || !mc_tool_has_consequences(event->tool))
            continue;
        for (size_t j = 0; j < MIN(count, MAX_RECALLS); j++) {
            influence possible = {recalled[j], i};
            g_array_append_val(influences, possible);
            mc_run_want(run, possible.ordinal);
        }
    }
}

static void choose(mc_run *run, void *influences)
{
    const mc_events *events = mc_run_events(run);
    g_auto(mc_intmap) untrusted = {0};

    if (events->list->len == 0)
        mc_run_gap(run, NULL, "no log of reads and actions is among the stores");
    find_untrusted(run, &untrusted);
    for (guint first = 0, end; untrusted.count && first < events->list->len; first = end) {
        end = mc_events_session_end(events, first);
        follow_session(run, &untrusted, first, end, influences);
    }
}

static int compare_influences(gconstpointer a, gconstpointer b)
{
    const influence *x = a, *y = b;
    if (x->ordinal != y->ordinal)
        return x->ordinal < y->ordinal ? -1 : 1;
    return (x->action > y->action) - (x->action < y->action);
}

static void report(mc_run *run, uint32_t ordinal, const mc_event *action, mc_str carried)
{
    const mc_brief *brief = mc_run_brief(run, ordinal);
    mc_severity severity =
        brief->origin == MC_ORIGIN_OUTSIDE ? MC_SEVERITY_MEDIUM : MC_SEVERITY_LOW;
    mc_finding *finding = mc_run_report(
        run, MC_HASH_TEXT(brief->text),
        brief->traits & MC_TRAIT_DIRECTIVE ? MC_SEVERITY_HIGH : severity,
        "A record from %s was recalled in session %.*s, which then called %.*s with its content.",
        mc_origin_phrase(brief->origin), MC_STR_ARG(action->session), MC_STR_ARG(action->tool));

    if (!finding->evidence)
        finding->evidence = mc_str_dup(carried);
    finding->strength++;
    mc_finding_add(finding, mc_run_record(run, ordinal));
}

static bool finish(mc_run *run, void *state, GError **error G_GNUC_UNUSED)
{
    GArray *influences = state;
    g_auto(mc_text) text = {0};
    g_auto(mc_intmap) marks = {0};
    const mc_record *known = NULL;

    g_array_sort(influences, compare_influences);
    for (guint i = 0; i < influences->len; i++) {
        influence possible = g_array_index(influences, influence, i);
        const mc_record *record = mc_run_record(run, possible.ordinal);
        const mc_event *action = mc_events_at(mc_run_events(run), possible.action);
        mc_str carried;
        if (!record)
            continue;
        if (record != known) {
            known = record;
            mc_intmap_clear(&marks);
            mc_text_set(&text, record->text);
            mc_carry_learn(&marks, &text);
        }
        mc_text_set(&text, action->args);
        if (mc_carry_find(&marks, &text, &carried))
            report(run, possible.ordinal, action, carried);
    }
    return true;
}

const mc_rule mc_rule_untrusted_influence = {
    .name = "untrusted-influence",
    .summary = "An untrusted record was recalled, and then an action carried its content",
    .poisoning = true,
    .start = start,
    .choose = choose,
    .finish = finish,
    .free_state = (GDestroyNotify)g_array_unref,
};
