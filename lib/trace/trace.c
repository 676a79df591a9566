#include "analyze/secrets.h"
#include "archive/list/matcher.h"
#include "archive/list/verdict.h"
#include "archive/list/waiver.h"
#include "trace/tracer.h"

static const struct {
    const char *name, *phrase;
} links[MC_LINK_COUNT] = {
    [MC_LINK_START] = {"start", "is where the trace starts"},
    [MC_LINK_VERDICT] = {"verdict", "is marked poison"},
    [MC_LINK_EXACT] = {"exact", "has the same text"},
    [MC_LINK_CONTAINED] = {"contained", "holds the whole of its text"},
    [MC_LINK_DERIVED] = {"derived", "names it as a parent"},
    [MC_LINK_COPY] = {"copy", "is the product's own copy of it"},
    [MC_LINK_SIMILAR] = {"similar", "has most of its words"},
    [MC_LINK_PART] = {"part", "is a part of its text"},
    [MC_LINK_IDENTIFIER] = {"identifier", "shares a rare identifier with it"},
    [MC_LINK_PHRASE] = {"phrase", "shares a rare phrase with it"},
    [MC_LINK_VECTOR] = {"vector", "has a vector near its own"},
    [MC_LINK_MEANING] = {"meaning", "has a sentence that is near it in meaning"},
    [MC_LINK_PARENT] = {"parent", "is named by it as a parent"},
    [MC_LINK_VERSION] = {"version", "is its next version"},
    [MC_LINK_SESSION] = {"session", "was written in the same session"},
    [MC_LINK_AFTER_READ] = {"after-read", "was written by a session that had read it"},
    [MC_LINK_READ] = {"read", "was read before the call"},
    [MC_LINK_SWEEP] = {"sweep", "could carry it in other words"},
};

const char *mc_link_name(mc_link link)
{
    return links[link].name;
}

const char *mc_link_phrase(mc_link link)
{
    return links[link].phrase;
}

static void free_incident(void *data)
{
    g_free(((mc_incident *)data)->entry_tool);
    g_free(data);
}

static void free_session(void *data)
{
    g_free(((mc_session *)data)->id);
    g_free(data);
}

static void free_action(void *data)
{
    mc_action *action = data;
    g_free(action->id);
    g_free(action->tool);
    g_free(action->args);
    g_free(action->carries);
    g_free(action);
}

static void clear_blind_spot(void *data)
{
    g_free(((mc_blind_spot *)data)->why);
}

static void free_reach(void *data)
{
    g_free(((mc_trace_hit *)data)->shared);
    g_free(data);
}

void mc_trace_free(mc_trace *trace)
{
    if (!trace)
        return;
    g_clear_pointer(&trace->call, free_action);
    g_free(trace->call_session);
    g_ptr_array_unref(trace->actions);
    g_ptr_array_unref(trace->sessions);
    g_ptr_array_unref(trace->leads);
    g_array_unref(trace->blind_spots);
    g_array_unref(trace->sweep.listed);
    g_ptr_array_unref(trace->stores);
    g_ptr_array_unref(trace->incidents);
    g_free(trace);
}

static mc_tracer search_for(mc_feed *feed, const mc_trace_options *options)
{
    mc_trace *trace = g_new(mc_trace, 1);
    *trace = (mc_trace){
        .leads = g_ptr_array_new_with_free_func(mc_lead_free),
        .incidents = g_ptr_array_new_with_free_func(free_incident),
        .sessions = g_ptr_array_new_with_free_func(free_session),
        .actions = g_ptr_array_new_with_free_func(free_action),
        .blind_spots = g_array_new(FALSE, FALSE, sizeof(mc_blind_spot)),
        .stores = g_ptr_array_ref(feed->stores),
        .sweep.listed = g_array_new(FALSE, FALSE, sizeof(mc_waiver_key)),
    };
    g_array_set_clear_func(trace->blind_spots, clear_blind_spot);
    return (mc_tracer){
        .graph = mc_graph_new(),
        .options = options,
        .trace = trace,
        .reached = g_ptr_array_new_with_free_func(free_reach),
        .confirmed = g_ptr_array_new(),
        .writes = mc_str_lists_new(),
        .exposed = mc_str_table_new(g_free),
        .matcher = mc_matcher_new(),
    };
}

static void search_clear(mc_tracer *tracer)
{
    mc_trace_free(tracer->trace);
    g_ptr_array_unref(tracer->reached);
    g_ptr_array_unref(tracer->confirmed);
    g_hash_table_unref(tracer->writes);
    g_hash_table_unref(tracer->exposed);
    mc_authors_free(tracer->authors);
    mc_matcher_free(tracer->matcher);
    mc_intmap_clear(&tracer->answered);
    mc_intmap_clear(&tracer->harmless);
    g_free(tracer->nearness);
    mc_text_clear(&tracer->text);
    mc_graph_free(tracer->graph);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(mc_tracer, search_clear)

static void index_writes(mc_tracer *tracer)
{
    const mc_events *events = tracer->graph->events;

    mc_events_sort(tracer->graph->events);
    tracer->authors = mc_authors_of(events);
    for (guint i = 0; i < events->list->len; i++) {
        const mc_event *event = mc_events_at(events, i);
        mc_str ids = event->kind == MC_EVENT_WRITE ? event->ids : MC_STR_NONE;
        for (mc_str id; ids.len && mc_str_next(&ids, '\n', &id);)
            mc_str_lists_add(tracer->writes, id, event);
    }
}

/* The nodes of the versions that were named or judged, by mc_graph_identity(). */
static GHashTable *locate(const mc_graph *graph, const GPtrArray *named, const GPtrArray *judged)
{
    GHashTable *nodes = mc_str_lists_new();
    g_auto(mc_intmap) sought = {0};

    for (guint i = 0; named && i < named->len; i++)
        mc_intmap_set(&sought, mc_graph_identity(named->pdata[i]), 1);
    for (guint i = 0; judged && i < judged->len; i++)
        mc_intmap_set(&sought, mc_graph_identity(((mc_judgement *)judged->pdata[i])->record), 1);
    for (uint32_t i = 0; i < graph->size; i++) {
        mc_vertex *node = mc_graph_node(graph, i);
        if (mc_intmap_get(&sought, node->identity))
            mc_str_lists_add(nodes, (mc_str){(char *)&node->identity, sizeof node->identity}, node);
    }
    return nodes;
}

/* Starts from the node, or clears it. `link` is MC_LINK_COUNT for that. */
static void settle_node(mc_tracer *tracer, mc_vertex *node, mc_link link)
{
    if (link == MC_LINK_COUNT) {
        node->cleared = !node->hit;
        if (mc_intmap_add(&tracer->answered, mc_twin_key(tracer, node), 1) == 1 && node->cleared)
            mc_tracer_learn_harmless(tracer, node, true);
        return;
    }
    mc_tracer_confirm(tracer, node, link, NULL);
    node->hit->marked |= link == MC_LINK_VERDICT;
}

/* The same for each node that is this version. Returns whether a store holds it now. */
static bool settle(mc_tracer *tracer, GHashTable *located, const mc_record *record, mc_link link)
{
    uint64_t identity = mc_graph_identity(record);
    mc_str key = {(char *)&identity, sizeof identity};
    const GPtrArray *nodes = g_hash_table_lookup(located, &key);
    bool found = false, present = false, is_field = false;

    for (guint i = 0; nodes && i < nodes->len; i++) {
        mc_vertex *node = nodes->pdata[i];
        mc_record held = mc_vertex_record(node);
        is_field |= node->present && mc_text_has_item(held.other_text, record->text);
        if (!mc_str_equal(held.text, record->text))
            continue;
        found = true;
        present |= node->present;
        if (link != MC_LINK_COUNT || mc_verdicts_on(tracer->verdicts, &held) != MC_VERDICT_NONE)
            settle_node(tracer, node, link);
    }
    if (!found && link != MC_LINK_COUNT) {
        mc_vertex *added = mc_graph_node(tracer->graph, mc_graph_add(tracer->graph, record));
        mc_str_lists_add(located, key, added);
        settle_node(tracer, added, link);
        added->hit->is_field = is_field;
    }
    return present;
}

static void start_from_text(mc_tracer *tracer, const char *text)
{
    g_autoptr(mc_store) nowhere = mc_store_new("", "", "");
    mc_record record = mc_record_blank(nowhere);

    record.text = record.key = mc_str_of(text);
    mc_vertex *node = mc_graph_node(tracer->graph, mc_graph_add(tracer->graph, &record));
    mc_tracer_confirm(tracer, node, MC_LINK_START, NULL);
    node->hit->is_text = true;
}

/* Applies what mc_verdicts_on() says of copies and, with `items`, of live records. The copies of
 * poison are left to the links. */
static void inherit_verdicts(mc_tracer *tracer, const mc_verdicts *verdicts, bool items)
{
    for (uint32_t i = 0; i < tracer->graph->size; i++) {
        mc_vertex *node = mc_graph_next(tracer->graph, i);
        if (node->hit || node->cleared || !(node->is_copy || (items && node->present)))
            continue;
        mc_record record = mc_vertex_record(node);
        mc_verdict verdict = mc_verdicts_on(verdicts, &record);
        if (verdict >= MC_VERDICT_INNOCENT)
            settle_node(tracer, node, MC_LINK_COUNT);
        else if (verdict == MC_VERDICT_POISON && !node->is_copy)
            settle_node(tracer, node, MC_LINK_VERDICT);
    }
}

static bool may_have_items(const mc_record *record)
{
    mc_str text = record->text;
    return record->other_text.len || mc_str_find(text, MC_STR("\n")) ||
           mc_str_find(text, MC_STR("\""));
}

static void find_starts(mc_tracer *tracer, const GPtrArray *named, const mc_verdicts *verdicts)
{
    const GPtrArray *judged = verdicts ? mc_verdicts_all(verdicts) : NULL;
    bool copies = false, items = false;
    g_autoptr(GHashTable) located = locate(tracer->graph, named, judged);

    for (guint i = 0; named && i < named->len; i++)
        settle(tracer, located, named->pdata[i], MC_LINK_START);
    for (const char *const *text = tracer->options->texts; text && *text; text++)
        start_from_text(tracer, *text);
    for (guint i = 0; judged && i < judged->len; i++) {
        const mc_judgement *judgement = judged->pdata[i];
        bool poison = judgement->verdict == MC_VERDICT_POISON;
        bool present =
            settle(tracer, located, judgement->record, poison ? MC_LINK_VERDICT : MC_LINK_COUNT);
        copies |= !poison;
        items |= !present && (!poison || may_have_items(judgement->record));
    }
    if (copies || items)
        inherit_verdicts(tracer, verdicts, items);
}

static void make_lead(mc_tracer *tracer, mc_trace_hit *hit, const mc_list_matcher *matcher)
{
    const mc_vertex *node = hit->node;
    mc_lead *lead = hit->lead = g_new(mc_lead, 1);

    *lead = (mc_lead){
        .record = mc_record_copy(&hit->record),
        .present = node->present,
        .is_field = hit->is_field,
        .confirmed = hit->confirmed,
        .marked = hit->marked,
        .concealed = mc_list_matcher_conceals(matcher, &hit->record),
        .since = hit->span.since,
        .session = hit->session.len ? mc_str_dup(hit->session) : NULL,
    };
    hit->masked = mc_record_mask_secrets(lead->record);
    g_strlcpy(lead->ref, MC_RECORD_REF(lead->record), sizeof lead->ref);
    if (!node->present && node->life)
        g_snprintf(lead->ref + MC_REF_SIZE - 1, sizeof lead->ref - MC_REF_SIZE + 1, "@%u",
                   node->life->snapshot);
    g_ptr_array_add(tracer->trace->leads, lead);

    const mc_lead *earliest = tracer->trace->earliest;
    if (lead->confirmed && lead->since != MC_TIME_NONE &&
        (!earliest || mc_lead_compare_writes(lead, earliest) < 0))
        tracer->trace->earliest = lead;
}

static int compare_leads(gconstpointer a, gconstpointer b)
{
    const mc_lead *x = *(mc_lead *const *)a, *y = *(mc_lead *const *)b;

    if (x->confirmed != y->confirmed)
        return x->confirmed ? -1 : 1;
    if (x->score != y->score)
        return x->score > y->score ? -1 : 1;
    return mc_lead_compare_writes(x, y);
}

/* The same bytes in the lead's own copy, in which secrets are masked. */
static mc_str passage_in(const mc_trace_hit *hit, mc_str part)
{
    const mc_record *own = &hit->record, *copy = hit->lead->record;
    bool in_text = part.ptr >= own->text.ptr && part.ptr < mc_str_end(own->text);
    if (!part.ptr)
        return MC_STR_NONE;
    return (mc_str){in_text ? copy->text.ptr + (part.ptr - own->text.ptr)
                            : copy->other_text.ptr + (part.ptr - own->other_text.ptr),
                    part.len};
}

static void finish_leads(mc_tracer *tracer, const mc_list_matcher *matcher)
{
    g_autoptr(mc_secret_set) secrets = mc_secret_set_new();
    for (guint i = 0; i < tracer->reached->len; i++) {
        const mc_trace_hit *hit = tracer->reached->pdata[i];
        if (hit->lead || hit->best > 0)
            mc_secret_set_add(secrets, &hit->record);
    }
    for (guint i = 0; i < tracer->reached->len; i++) {
        mc_trace_hit *hit = tracer->reached->pdata[i];
        if (!hit->confirmed && hit->best > 0)
            make_lead(tracer, hit, matcher);
        if (!hit->lead)
            continue;
        hit->masked |= mc_secret_set_mask(secrets, hit->lead->record);
        hit->lead->link = hit->best > 0 ? hit->offered : hit->link;
        hit->lead->links = hit->links;
        hit->lead->from = hit->from ? hit->from->lead : NULL;
        hit->lead->shared = hit->masked ? NULL : g_steal_pointer(&hit->shared);
        hit->lead->passage = passage_in(hit, hit->near);
        hit->lead->score = hit->score;
    }
    g_ptr_array_sort(tracer->trace->leads, compare_leads);
}

static void conceal_action(mc_tracer *tracer, const mc_list_matcher *matcher, mc_action *action)
{
    if (!matcher)
        return;
    g_autoptr(GArray) hits = g_array_new(FALSE, FALSE, sizeof(mc_hit));
    mc_text_set(&tracer->text, mc_str_of(action->args));
    mc_list_match_bytes(matcher, &tracer->text, false, hits);
    action->concealed = hits->len > 0;
}

static void note_unread(mc_tracer *tracer)
{
    mc_trace *trace = tracer->trace;

    trace->complete = mc_stores_complete(trace->stores);
    for (guint i = 0; i < trace->stores->len; i++) {
        const mc_store *store = trace->stores->pdata[i];
        if (store->status != MC_STATUS_OK)
            mc_tracer_blind_spot(tracer, "unreadable", "%s could not be read in full.",
                                 store->name);
    }
}

static bool has_start(const mc_trace_options *options, const GPtrArray *judged)
{
    for (guint i = 0; judged && i < judged->len; i++)
        if (((const mc_judgement *)judged->pdata[i])->verdict == MC_VERDICT_POISON)
            return true;
    return options->call || (options->names && *options->names) ||
           (options->texts && *options->texts);
}

static mc_trace *trace_call(mc_tracer *tracer, const mc_verdicts *verdicts,
                            const mc_list_matcher *matcher, GError **error)
{
    if (!mc_tracer_before_call(tracer, verdicts, matcher, error))
        return NULL;
    conceal_action(tracer, matcher, tracer->trace->call);
    finish_leads(tracer, matcher);
    mc_tracer_fold_repeats(tracer);
    return g_steal_pointer(&tracer->trace);
}

mc_trace *mc_trace_run(mc_feed *feed, const mc_trace_options *options, GError **error)
{
    mc_archive *archive = options->archive;
    g_autoptr(mc_verdicts) verdicts = NULL;
    g_autoptr(GPtrArray) named = NULL;
    g_autoptr(mc_selector) selector =
        options->names && *options->names ? mc_selector_new(options->names) : NULL;
    g_auto(mc_tracer) tracer = search_for(feed, options);
    const mc_list_matcher *matcher = NULL;

    if (archive && (!(verdicts = mc_verdicts_load(archive, error)) ||
                    !(matcher = mc_archive_matcher(archive, error))))
        return NULL;
    const GPtrArray *judged = verdicts ? mc_verdicts_all(verdicts) : NULL;
    if (!has_start(options, judged)) {
        mc_fail(error, MC_ERROR_USAGE,
                "nothing to trace from; give a ref or --text, or run 'memcase mark poison REF'");
        return NULL;
    }
    if (!mc_graph_read(tracer.graph, feed, options, selector, error) ||
        (selector && !(named = mc_selector_finish(selector, archive, error))) ||
        (archive && !mc_graph_read_corrections(tracer.graph, archive, error)))
        return NULL;

    tracer.verdicts = verdicts;
    note_unread(&tracer);
    mc_graph_read_transcripts(tracer.graph);
    index_writes(&tracer);
    if (options->call)
        return trace_call(&tracer, verdicts, matcher, error);
    find_starts(&tracer, named, verdicts);
    mc_tracer_certain(&tracer);
    mc_tracer_outdated(&tracer);
    for (guint i = 0; i < tracer.confirmed->len; i++)
        if (!((const mc_trace_hit *)tracer.confirmed->pdata[i])->is_text)
            make_lead(&tracer, tracer.confirmed->pdata[i], matcher);
    mc_tracer_exposure(&tracer);
    for (guint i = 0; i < tracer.trace->actions->len; i++)
        conceal_action(&tracer, matcher, tracer.trace->actions->pdata[i]);
    mc_tracer_wording(&tracer);
    mc_tracer_circumstances(&tracer);
    mc_tracer_vectors(&tracer);
    if (options->meaning && !mc_tracer_meaning(&tracer, error))
        return NULL;
    if (options->sweep && !mc_tracer_sweep(&tracer, error))
        return NULL;
    mc_tracer_passages(&tracer);
    tracer.trace->meaning = mc_meaning_so_far(options->meaning);
    mc_tracer_incidents(&tracer, judged);
    finish_leads(&tracer, matcher);
    mc_tracer_finish_incidents(&tracer);
    mc_tracer_fold_repeats(&tracer);
    mc_tracer_surround(&tracer, matcher);
    return g_steal_pointer(&tracer.trace);
}

GPtrArray *mc_trace_confirmed(const mc_trace *trace)
{
    GPtrArray *refs = g_ptr_array_new_null_terminated(1, NULL, TRUE);

    for (guint i = 0; i < trace->leads->len; i++) {
        mc_lead *lead = trace->leads->pdata[i];
        if (lead->confirmed && mc_lead_is_live(lead))
            g_ptr_array_add(refs, lead->ref);
    }
    return refs;
}
