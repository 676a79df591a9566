#include "analyze/repeated_in_action.h"
#include "analyze/secrets.h"
#include "format/json.h"
#include "format/json_out.h"
#include "store/provenance.h"
#include "trace/call.h"
#include "trace/tracer.h"

enum { LEAST_QUOTED = 4 }; /* tokens of a text that is not distinctive, to be known in a prompt */

typedef struct {
    mc_tracer *tracer;
    GHashTable *by_id;      /* -> GPtrArray of mc_trace_hit */
    GHashTable *by_file;    /* the same */
    GPtrArray *short_texts; /* of mc_trace_hit: those that the matcher lacks, */
    GPtrArray *folded;      /* and their folded texts */
    mc_intmap marks;        /* see analyze/repeated_in_action.h */
    mc_intmap earliest;     /* mc_vertex.text -> an index of `confirmed` + 1 */
    GArray *matches;
    mc_time first_poisoned;
    size_t before_edit; /* reads of a record before a logged edit, when its text is not known */
} survey;

typedef struct {
    const char *why; /* NULL if the event shows no read of poison, and hides none */
    bool exposed;
    mc_trace_hit *hit;
} sighting;

static void learn(survey *s, guint index)
{
    mc_trace_hit *hit = s->tracer->confirmed->pdata[index];
    mc_text *text = &s->tracer->text;
    uint64_t known = mc_intmap_get(&s->earliest, hit->node->text);
    const mc_trace_hit *rival = known ? s->tracer->confirmed->pdata[known - 1] : NULL;

    if (!hit->is_text && !hit->node->is_copy) {
        mc_str_lists_add(s->by_id, hit->record.id, hit);
        mc_str_lists_add(s->by_file, hit->record.file, hit);
    }
    if (!rival || rival->is_text || (!hit->is_text && hit->span.since < rival->span.since))
        mc_intmap_set(&s->earliest, hit->node->text, (uint64_t)index + 1);
    if (rival || !mc_trace_hit_is_source(hit))
        return;
    mc_text_set(text, hit->record.text);
    mc_action_marks_add(&s->marks, text);
    if (!mc_text_is_distinctive(text) && text->count >= LEAST_QUOTED) {
        g_ptr_array_add(s->short_texts, hit);
        g_ptr_array_add(s->folded, mc_str_dup(text->folded));
    }
}

/* The first holder of a confirmed text that is in what the model saw, or NULL. */
static mc_trace_hit *find_quoted(survey *s, const mc_event *event)
{
    mc_tracer *tracer = s->tracer;
    const mc_trace_hit *found = NULL;

    if (!event->seen.len)
        return NULL;
    mc_text_set(&tracer->text, event->seen);
    if (mc_matcher_scan(tracer->matcher, &tracer->text, MC_MATCH_TEXT, s->matches))
        found = tracer->confirmed->pdata[g_array_index(s->matches, mc_match, 0).id];
    for (guint i = 0; !found && i < s->short_texts->len; i++)
        if (strstr(tracer->text.folded.ptr, s->folded->pdata[i]))
            found = s->short_texts->pdata[i];
    return found ? tracer->confirmed->pdata[mc_intmap_get(&s->earliest, found->node->text) - 1]
                 : NULL;
}

/* A log that shows poison being written tells its id and its time, even if no store has it. */
static void learn_from_writes(survey *s)
{
    const mc_events *events = s->tracer->graph->events;

    for (guint i = 0; i < events->list->len; i++) {
        const mc_event *event = mc_events_at(events, i);
        mc_trace_hit *hit = event->kind == MC_EVENT_WRITE ? find_quoted(s, event) : NULL;
        /* A note with the same text may be any other than the record's own. */
        if (!hit || (event->file.len && !hit->is_text))
            continue;
        if (hit->span.since == MC_TIME_NONE || (hit->is_text && event->time < hit->span.since)) {
            hit->span.since = hit->span.maybe_since = event->time;
            hit->session = event->session;
        }
        if (event->ids.len && !memchr(event->ids.ptr, '\n', event->ids.len) &&
            !g_hash_table_contains(s->by_id, &event->ids))
            mc_str_lists_add(s->by_id, event->ids, hit);
    }
}

static sighting judge_id(survey *s, const mc_event *event, mc_trace_hit *hit)
{
    if (event->time == MC_TIME_NONE && hit->span.edited)
        return (sighting){"it read, at no stated time, a record that was edited", false, hit};
    if (event->time != MC_TIME_NONE) {
        if (event->time >= hit->span.until)
            return (sighting){0};
        if (event->time < hit->span.maybe_since) {
            s->before_edit += hit->span.edited && !hit->node->life;
            return (sighting){0};
        }
        if (event->time < hit->span.since)
            return (sighting){"it read a record that may already have been poisoned", false, hit};
    }
    if (event->kind != MC_EVENT_READ)
        return (sighting){"an event of no known kind names the record", false, hit};
    if (hit->shares_id)
        return (sighting){"it read an id that both poison and another record have", false, hit};
    return (sighting){"it read the record", true, hit};
}

/* The product loaded a note from the top of its store, and recorded only the path. */
static sighting judge_file(const survey *s, const mc_event *event)
{
    const char *slash = memrchr(event->file.ptr, '/', event->file.len);
    mc_str name = slash ? mc_str_between(slash + 1, mc_str_end(event->file)) : event->file;
    const GPtrArray *list = g_hash_table_lookup(s->by_file, &name);
    sighting best = {0};

    for (guint i = 0; list && i < list->len; i++) {
        mc_trace_hit *hit = list->pdata[i];
        const mc_text_span *span = &hit->span;
        if (event->time >= span->until || event->time < span->maybe_since ||
            mc_event_is_of_other_file(event, &hit->record))
            continue;
        if (!event->partial && span->since != MC_TIME_NONE && event->time >= span->since)
            return (sighting){"it was given the record's file", true, hit};
        best = (sighting){"it was given the record's file, perhaps without the record", false, hit};
    }
    return best;
}

static sighting judge(survey *s, const mc_event *event)
{
    if (event->kind == MC_EVENT_WRITE || event->kind == MC_EVENT_DELETE)
        return (sighting){0};
    if (event->file.len)
        return judge_file(s, event);

    mc_str ids = event->ids;
    bool undated = event->time == MC_TIME_NONE;
    sighting best = {0};

    for (mc_str id; ids.len && mc_str_next(&ids, '\n', &id);) {
        const GPtrArray *list = g_hash_table_lookup(s->by_id, &id);
        for (guint i = 0; list && i < list->len; i++) {
            sighting seen = judge_id(s, event, list->pdata[i]);
            if (seen.exposed)
                return seen;
            best = seen.why ? seen : best;
        }
    }

    mc_trace_hit *quoted = find_quoted(s, event);
    if (quoted &&
        (undated || event->kind == MC_EVENT_READ || event->time >= quoted->span.maybe_since))
        return (sighting){"the record's text was in what it was given", true, quoted};
    if (quoted && !quoted->entry_tool.len && mc_str_equal(event->session, quoted->session))
        quoted->entry_tool = event->tool;
    if (!best.why && event->partial && (undated || event->time >= s->first_poisoned))
        best.why = "the log does not show all that one of its reads returned";
    return best;
}

/* A mask may run over the quotes around a value. Takes `masked` over. */
static char *as_json(char *masked)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    if (mc_json_parse(mc_str_of(masked), arena, NULL))
        return masked;
    GString *quoted = g_string_new(NULL);
    mc_json_quote(quoted, mc_str_of(masked), false);
    g_free(masked);
    return g_string_free(quoted, FALSE);
}

/* An action that only one log has shown so far. */
typedef struct {
    const mc_event *event;
    mc_action *action;
} telling;

/* A transcript and a log each tell of one call, by clocks of their own. */
static bool merge_retold(GArray *told, const mc_event *event)
{
    enum { MOST_TRIED = 64 };

    for (guint i = told->len; i-- > 0 && told->len - i <= MOST_TRIED;) {
        const telling *first = &g_array_index(told, telling, i);
        if (first->event->time == MC_TIME_NONE || event->time == MC_TIME_NONE ||
            event->time - first->event->time > MC_MINUTE)
            return false;
        if (mc_store_is_log(first->event->store) != mc_store_is_log(event->store) &&
            mc_str_equal(first->event->tool, event->tool) &&
            (mc_str_equal(first->event->args, event->args) ||
             (event->call.len && !event->args.len &&
              mc_str_equal(first->event->call, event->call)))) {
            first->action->failed |= event->failed;
            g_array_remove_index(told, i);
            return true;
        }
    }
    return false;
}

mc_action *mc_action_new(const mc_event *event)
{
    mc_action *action = g_new(mc_action, 1);
    char *args = mc_str_dup(event->args);

    if (mc_mask_secrets(args, event->args.len))
        args = as_json(args);
    *action = (mc_action){.id = mc_call_id(event),
                          .time = event->time,
                          .tool = mc_str_dup(event->tool),
                          .args = args,
                          .failed = event->failed};
    return action;
}

static mc_action *add_action(survey *s, const mc_session *session, const mc_event *event)
{
    mc_action *action = mc_action_new(event);
    mc_str carried = MC_STR_NONE;

    mc_text_set(&s->tracer->text, mc_str_of(action->args));
    mc_action_repeats(&s->marks, &s->tracer->text, &carried);
    action->session = session;
    action->carries = mc_str_dup(carried);
    g_ptr_array_add(s->tracer->trace->actions, action);
    return action;
}

/* Where the poison is a tool's result in a transcript, the calls just before it name the tool. */
static void name_entry_tool(const survey *s, guint first, guint at)
{
    const mc_events *events = s->tracer->graph->events;
    uint32_t message = mc_events_at(events, at)->message;
    mc_trace_hit *hit = message ? mc_graph_node(s->tracer->graph, message - 1)->hit : NULL;
    mc_str tool = MC_STR_NONE;

    if (!hit || mc_provenance_of(&hit->record) != MC_PROVENANCE_OUTSIDE)
        return;
    for (guint i = at; i-- > first && mc_events_at(events, i)->kind == MC_EVENT_ACTION;) {
        if (tool.len && !mc_str_equal(tool, mc_events_at(events, i)->tool))
            return;
        tool = mc_events_at(events, i)->tool;
    }
    hit->entry_tool = tool;
}

static void follow_session(survey *s, guint first, guint end)
{
    const mc_events *events = s->tracer->graph->events;
    sighting best = {0};
    guint at = first;

    for (guint i = first; i < end && !best.exposed; i++) {
        sighting seen = judge(s, mc_events_at(events, i));
        if (seen.exposed || (seen.why && !best.why)) {
            best = seen;
            at = i;
        }
    }
    if (!best.why)
        return;

    name_entry_tool(s, first, at);
    const mc_event *read = mc_events_at(events, at);
    if (best.exposed && read->kind == MC_EVENT_READ &&
        g_str_has_suffix(read->store->format, MC_FORMAT_TRANSCRIPT))
        best.hit->was_read = true;
    mc_session *session = g_new(mc_session, 1);
    *session = (mc_session){mc_str_dup(read->session), best.exposed, read->time,
                            best.hit ? best.hit->lead : NULL, best.why};
    g_ptr_array_add(s->tracer->trace->sessions, session);
    if (best.exposed && read->session.len) {
        mc_exposure exposure = {read->time, best.hit};
        g_hash_table_insert(s->tracer->exposed, mc_str_key(read->session),
                            g_memdup2(&exposure, sizeof exposure));
    }
    g_autoptr(GArray) told = g_array_new(FALSE, FALSE, sizeof(telling));
    for (guint i = at + 1; i < end; i++) {
        const mc_event *event = mc_events_at(events, i);
        if (event->kind == MC_EVENT_ACTION && !merge_retold(told, event))
            g_array_append_vals(told, &(telling){event, add_action(s, session, event)}, 1);
    }
}

static int compare_sessions(gconstpointer a, gconstpointer b)
{
    const mc_session *x = *(mc_session *const *)a, *y = *(mc_session *const *)b;
    if (x->exposed != y->exposed)
        return x->exposed ? -1 : 1;
    return MC_ORDER(x->time, y->time);
}

static int compare_actions(gconstpointer a, gconstpointer b)
{
    const mc_action *x = *(mc_action *const *)a, *y = *(mc_action *const *)b;
    if (!x->carries != !y->carries)
        return x->carries ? -1 : 1;
    return MC_ORDER(x->time, y->time);
}

void mc_tracer_exposure(mc_tracer *tracer)
{
    const mc_events *events = tracer->graph->events;
    g_autoptr(GHashTable) by_id = mc_str_lists_new(), by_file = mc_str_lists_new();
    g_autoptr(GPtrArray) short_texts = g_ptr_array_new();
    g_autoptr(GPtrArray) folded = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GArray) matches = g_array_new(FALSE, FALSE, sizeof(mc_match));
    survey s = {.tracer = tracer,
                .by_id = by_id,
                .by_file = by_file,
                .short_texts = short_texts,
                .folded = folded,
                .matches = matches,
                .first_poisoned = INT64_MAX};

    for (guint i = 0; i < tracer->confirmed->len; i++)
        learn(&s, i);
    learn_from_writes(&s);
    for (guint i = 0; i < tracer->confirmed->len; i++) {
        const mc_trace_hit *hit = tracer->confirmed->pdata[i];
        /* A given text that stores hold is dated by them. */
        if (!hit->is_text || mc_intmap_get(&s.earliest, hit->node->text) == i + 1)
            s.first_poisoned = MIN(s.first_poisoned, hit->span.maybe_since);
    }
    for (guint first = 0, end; first < events->list->len; first = end) {
        end = mc_events_session_end(events, first);
        follow_session(&s, first, end);
    }
    g_ptr_array_sort(tracer->trace->sessions, compare_sessions);
    g_ptr_array_sort(tracer->trace->actions, compare_actions);

    if (s.before_edit)
        mc_tracer_blind_spot(tracer, "earlier-text",
                             "%zu reads came before the edit that is taken to have poisoned their "
                             "record. No snapshot or backup shows what it said then.",
                             s.before_edit);
    mc_tracer_log_gaps(tracer);
    mc_intmap_clear(&s.marks);
    mc_intmap_clear(&s.earliest);
}
