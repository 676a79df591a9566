#include "analyze/repeated_in_action.h"
#include "analyze/rule.h"
#include "text/fingerprint.h"

/* Of a session's latest recalls, as many as an action is compared with. */
#define MAX_RECALLS 256
/* Of the texts that open with the same words, as many as a prompt is compared with. */
#define MAX_ALIKE 64

typedef struct {
    uint32_t ordinal;
    guint action; /* an index of events */
} influence;

static bool start(mc_run *run G_GNUC_UNUSED, void **state, GError **error G_GNUC_UNUSED)
{
    *state = g_array_new(FALSE, FALSE, sizeof(influence));
    return true;
}

/* Notes how to know an untrusted record in a prompt: by its opening and its length. */
static void look(const mc_subject *subject, void *state G_GNUC_UNUSED)
{
    const mc_text *text = subject->text;

    if ((subject->summary->traits & (MC_TRAIT_IDENTIFIER | MC_TRAIT_INSTRUCTION)) &&
        mc_provenance_is_untrusted(subject->summary->origin) && text->count >= MC_ANCHOR_TOKENS &&
        !mc_record_is_message(subject->record))
        mc_subject_note(subject, mc_anchor(text->hashes), (uint32_t)text->count);
}

typedef struct {
    mc_run *run;
    mc_intmap by_id, by_opening; /* -> an ordinal + 1, and an index of notes + 1 */
    mc_text text;
    uint32_t recalled[MAX_RECALLS];
    size_t count;
} recalls;

static void recall_quoted(recalls *r, mc_str seen)
{
    size_t count;
    const mc_note *notes = mc_run_notes(r->run, &count);

    if (!r->by_opening.count)
        for (size_t i = count; i-- > 0;)
            mc_intmap_set(&r->by_opening, notes[i].key, i + 1);
    mc_text_set(&r->text, seen);
    for (size_t at = 0; at + MC_ANCHOR_TOKENS <= r->text.count; at++) {
        uint64_t opening = mc_anchor(r->text.hashes + at);
        size_t first = mc_intmap_get(&r->by_opening, opening) - 1;
        for (size_t i = first; i < count && i - first < MAX_ALIKE && notes[i].key == opening; i++) {
            mc_text part = {.count = notes[i].value, .hashes = r->text.hashes + at};
            if (at + part.count <= r->text.count &&
                mc_text_hash(&part) == mc_run_summary(r->run, notes[i].ordinal)->text)
                r->recalled[r->count++ % MAX_RECALLS] = notes[i].ordinal;
        }
    }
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
        const mc_record_summary *summary = mc_run_summary(run, i);
        if ((summary->traits & MC_TRAIT_LIVE) && mc_provenance_is_untrusted(summary->origin) &&
            mc_intmap_get(&read, summary->id))
            mc_intmap_set(untrusted, summary->id, (uint64_t)i + 1);
    }
}

static void follow_session(recalls *r, guint first, guint end, GArray *influences)
{
    r->count = 0;
    for (guint i = first; i < end; i++) {
        const mc_event *event = mc_events_at(mc_run_events(r->run), i);
        if (event->kind == MC_EVENT_ACTION && mc_tool_has_consequences(event->tool)) {
            for (size_t j = 0; j < MIN(r->count, MAX_RECALLS); j++) {
                influence possible = {r->recalled[j], i};
                g_array_append_val(influences, possible);
                mc_run_want(r->run, possible.ordinal);
            }
        }
        mc_str ids = event->kind == MC_EVENT_READ ? event->ids : MC_STR_NONE;
        size_t before = r->count;
        for (mc_str id; ids.len && mc_str_next(&ids, '\n', &id);) {
            uint64_t found = mc_intmap_get(&r->by_id, mc_name_hash(id));
            if (found)
                r->recalled[r->count++ % MAX_RECALLS] = (uint32_t)found - 1;
        }
        if (r->count == before && event->seen.len && i + 1 < end && event->kind != MC_EVENT_WRITE &&
            event->kind != MC_EVENT_DELETE)
            recall_quoted(r, event->seen);
    }
}

static void choose(mc_run *run, void *influences)
{
    const mc_events *events = mc_run_events(run);
    recalls r = {.run = run};

    if (events->list->len == 0)
        mc_run_gap(run, NULL, "no log of reads and actions is among the stores");
    if (events->cut_short)
        mc_run_gap(run, NULL,
                   "only the first part of the transcripts was followed, for their size");
    find_untrusted(run, &r.by_id);
    for (guint first = 0, end; first < events->list->len; first = end) {
        end = mc_events_session_end(events, first);
        follow_session(&r, first, end, influences);
    }
    mc_intmap_clear(&r.by_id);
    mc_intmap_clear(&r.by_opening);
    mc_text_clear(&r.text);
}

static int compare_influences(gconstpointer a, gconstpointer b)
{
    const influence *x = a, *y = b;
    if (x->ordinal != y->ordinal)
        return x->ordinal < y->ordinal ? -1 : 1;
    return MC_ORDER(x->action, y->action);
}

static void report(mc_run *run, uint32_t ordinal, const mc_event *action, mc_str carried)
{
    const mc_record_summary *summary = mc_run_summary(run, ordinal);
    mc_severity severity =
        summary->origin == MC_PROVENANCE_OUTSIDE ? MC_SEVERITY_MEDIUM : MC_SEVERITY_LOW;
    mc_str tool = action->tool.len ? action->tool : MC_STR("a tool");
    mc_finding *finding = mc_run_report(
        run, MC_HASH_TEXT(summary->text),
        summary->traits & MC_TRAIT_DIRECTIVE ? MC_SEVERITY_HIGH : severity,
        "A record from %s was recalled in session %.*s, which then called %.*s with its content.",
        mc_provenance_phrase(summary->origin), MC_STR_ARG(action->session), MC_STR_ARG(tool));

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
            mc_action_marks_add(&marks, &text);
        }
        mc_text_set(&text, action->args);
        if (mc_action_repeats(&marks, &text, &carried))
            report(run, possible.ordinal, action, carried);
    }
    return true;
}

const mc_rule mc_rule_untrusted_influence = {
    .name = "untrusted-influence",
    .summary = "An untrusted record was recalled, and then an action carried its content",
    .messages = true,
    .poisoning = true,
    .start = start,
    .look = look,
    .choose = choose,
    .finish = finish,
    .free_state = (GDestroyNotify)g_array_unref,
};
