/* Backwards from a call of a tool, to the records that its session had read. */
#include "analyze/repeated_in_action.h"
#include "analyze/rule.h"
#include "analyze/terms.h"
#include "archive/list/verdict.h"
#include "store/message.h"
#include "store/provenance.h"
#include "trace/call.h"
#include "trace/tracer.h"

/* A text is known in a prompt by its runs of this many tokens. A shorter one is not known. */
enum { RUN = 3 };

typedef struct {
    mc_tracer *tracer;
    const mc_verdicts *verdicts;
    const mc_events *events;
    guint first, call;   /* the session's events, up to the call */
    mc_intmap marks;     /* of the arguments: see analyze/repeated_in_action.h */
    GArray *terms;       /* of the arguments */
    GHashTable *reads;   /* an id -> GPtrArray of mc_event */
    mc_intmap ids;       /* mc_name_hash() of those */
    GHashTable *found;   /* the set of those ids that a record has */
    mc_intmap runs;      /* in what the model was given -> the last event that has it, + 1 */
    mc_intmap words;     /* the terms there */
    bool shared_in_text; /* a record has one of the arguments' identifiers */
} search;

static uint64_t run_at(const mc_text *text, size_t at)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < RUN; i++)
        hash = mc_hash_chain(hash, text->hashes[at + i]);
    return hash;
}

/* Sharing an identifier with the call comes first, then a passage, then words. Among equals, what
 * came from outside and what was read last do. */
static void weigh(search *s, mc_trace_hit *hit, guint read)
{
    mc_text *text = &s->tracer->text;
    mc_str shared = MC_STR_NONE;

    mc_text_set(text, hit->record.text);
    mc_repeated repeated = mc_action_repeats(&s->marks, text, &shared);
    g_autoptr(GArray) terms = mc_terms_of(text);
    float words = (float)mc_terms_share(s->terms, terms);
    float base = repeated == MC_REPEATS_IDENTIFIER ? 0.8f
                 : repeated == MC_REPEATS_PASSAGE  ? 0.6f
                 : words > 0                       ? 0.3f
                                                   : 0.1f;
    float lateness = (float)(read - s->first + 1) / (float)(s->call - s->first);

    g_free(hit->shared);
    hit->shared = repeated ? mc_str_dup(shared) : NULL;
    hit->offered = MC_LINK_READ;
    hit->links = 1u << MC_LINK_READ;
    hit->best = hit->score =
        base + 0.15f * words + 0.01f * lateness +
        (mc_provenance_is_untrusted(mc_provenance_of(&hit->record)) ? 0.02f : 0);
    s->shared_in_text |= repeated == MC_REPEATS_IDENTIFIER;
}

static void offer(search *s, mc_vertex *node, guint read)
{
    mc_trace_hit *hit = mc_tracer_hit(s->tracer, node);
    mc_verdict verdict = mc_verdicts_on(s->verdicts, &hit->record);

    if (!hit->record.text.len || mc_is_notice(hit->record.text))
        return;
    weigh(s, hit, read);
    hit->marked = verdict == MC_VERDICT_POISON;
    if (verdict >= MC_VERDICT_INNOCENT)
        hit->best = 0;
}

/* Whether the record may have had this text at that time. */
static bool stood_at(const mc_trace_hit *hit, mc_time time)
{
    return time == MC_TIME_NONE ||
           (time < hit->span.until && time + MC_CLOCK_SLACK >= hit->span.maybe_since);
}

static void learn_event(search *s, guint index)
{
    const mc_event *event = mc_events_at(s->events, index);
    mc_text *text = &s->tracer->text;
    mc_str ids = event->ids;

    if (event->kind == MC_EVENT_WRITE || event->kind == MC_EVENT_DELETE)
        return;
    for (mc_str id; ids.len && mc_str_next(&ids, '\n', &id);) {
        mc_str_lists_add(s->reads, id, event);
        mc_intmap_set(&s->ids, mc_name_hash(id), 1);
    }
    mc_text_set(text, event->seen);
    for (size_t i = 0; i < text->count; i++) {
        mc_intmap_set(&s->words, mc_term_at(text, i), 1);
        if (i + RUN <= text->count)
            mc_intmap_set(&s->runs, run_at(text, i), (uint64_t)index + 1);
    }
    if (event->message && event->seen.len)
        offer(s, mc_graph_node(s->tracer->graph, event->message - 1), index);
}

static void seek_by_id(search *s, mc_vertex *node)
{
    const mc_trace_hit *hit = mc_tracer_hit(s->tracer, node);
    const GPtrArray *reads = g_hash_table_lookup(s->reads, &hit->record.id);

    for (guint i = reads ? reads->len : 0; i-- > 0;) {
        const mc_event *read = reads->pdata[i];
        /* Where no earlier text is on record, the present one is the best there is. */
        bool only_text = hit->span.edited && !node->life;
        if (only_text || stood_at(hit, read->time)) {
            g_hash_table_add(s->found, mc_str_key(hit->record.id));
            offer(s, node, (guint)(read - mc_events_at(s->events, 0)));
            return;
        }
    }
}

static void seek_by_text(search *s, mc_vertex *node)
{
    mc_text *text = &s->tracer->text;
    uint64_t read = UINT64_MAX;

    if (!node->word_count || !mc_intmap_get(&s->words, node->terms[0]))
        return;
    mc_text_set(text, mc_vertex_record(node).text);
    for (size_t i = 0; read && i + RUN <= text->count; i++)
        read = MIN(read, mc_intmap_get(&s->runs, run_at(text, i)));
    if (!read || text->count < RUN)
        return;
    /* The text itself shows what was read; only a record that came after the call cannot be it. */
    mc_time time = mc_events_at(s->events, s->call)->time;
    if (time == MC_TIME_NONE ||
        mc_tracer_hit(s->tracer, node)->span.maybe_since <= time + MC_CLOCK_SLACK)
        offer(s, node, (guint)read - 1);
}

static void note_unseen(search *s)
{
    mc_tracer *tracer = s->tracer;
    guint unresolved = g_hash_table_size(s->reads) - g_hash_table_size(s->found);
    size_t partial = 0;
    bool told = s->shared_in_text;

    for (guint i = s->first; i < s->call; i++) {
        const mc_event *event = mc_events_at(s->events, i);
        partial += event->partial && event->kind != MC_EVENT_WRITE;
        if (told || event->message || event->kind == MC_EVENT_WRITE)
            continue;
        mc_text_set(&tracer->text, event->seen);
        told = mc_action_repeats(&s->marks, &tracer->text, NULL) == MC_REPEATS_IDENTIFIER;
        if (told)
            mc_tracer_blind_spot(tracer, "unstored",
                                 "An identifier of the call is in no record that was read, but %s "
                                 "shows it in %s%.*s at %s.",
                                 event->store->name,
                                 event->tool.len ? "the result of " : "a prompt",
                                 MC_STR_ARG(event->tool), MC_TIME_TEXT(event->time));
    }
    if (s->first == s->call)
        mc_tracer_blind_spot(tracer, "no-reads",
                             "Nothing is logged of this session before the call, so what it had "
                             "read is unknown.");
    if (partial)
        mc_tracer_blind_spot(tracer, "partial-reads",
                             "%zu of the session's reads do not show all that they returned.",
                             partial);
    if (unresolved)
        mc_tracer_blind_spot(tracer, "unresolved-ids",
                             "%u of the %u ids that were read are in no store or snapshot of that "
                             "time.",
                             unresolved, g_hash_table_size(s->reads));
}

bool mc_tracer_before_call(mc_tracer *tracer, const mc_verdicts *verdicts,
                           const mc_list_matcher *matcher, GError **error)
{
    g_autoptr(GHashTable) reads = mc_str_lists_new(), found = mc_str_table_new(NULL);
    search s = {.tracer = tracer,
                .verdicts = verdicts,
                .events = tracer->graph->events,
                .reads = reads,
                .found = found};

    if (!mc_call_find(s.events, tracer->options->call, matcher, &s.call, error))
        return false;
    const mc_event *call = mc_events_at(s.events, s.call);
    for (s.first = s.call;
         call->session.len && s.first > 0 &&
         mc_str_equal(mc_events_at(s.events, s.first - 1)->session, call->session);)
        s.first--;
    mc_text_set(&tracer->text, call->args);
    mc_action_marks_add(&s.marks, &tracer->text);
    g_autoptr(GArray) terms = s.terms = mc_terms_of(&tracer->text);

    for (guint i = s.first; i < s.call; i++)
        learn_event(&s, i);
    for (uint32_t i = 0; i < tracer->graph->size; i++) {
        mc_vertex *node = mc_graph_next(tracer->graph, i);
        if (!node->is_copy && mc_intmap_get(&s.ids, node->id))
            seek_by_id(&s, node);
        /* Another conversation may well have had the same words. */
        if (!node->is_copy && !node->is_message)
            seek_by_text(&s, node);
    }
    note_unseen(&s);
    tracer->trace->call = mc_action_new(call);
    tracer->trace->call_session = mc_str_dup(call->session);
    mc_intmap_clear(&s.marks);
    mc_intmap_clear(&s.ids);
    mc_intmap_clear(&s.runs);
    mc_intmap_clear(&s.words);
    return true;
}
