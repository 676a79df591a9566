#include "store/event.h"

#include "format/json.h"
#include "format/json_out.h"
#include "store/event_joins.h"
#include "store/provenance.h"
#include "store/store.h"

static const char *const kind_names[] = {"event", "read", "write", "delete", "action"};

void mc_event_pack(const mc_event *event, mc_record *record, mc_arena *arena)
{
    record->kind = mc_str_of(kind_names[event->kind]);
    record->created = event->time;
    record->session = event->session;
    record->derived_from = event->ids;
    record->other_text = MC_STR_NONE;
    if (!event->tool.ptr && !event->args.len && !event->seen.len && !event->partial &&
        !event->requests.len && !event->file.len)
        return;

    g_autoptr(GString) detail = g_string_new(NULL);
    mc_json_begin_object(detail, NULL);
    if (event->tool.ptr)
        mc_json_put_str(detail, "tool", event->tool);
    if (event->args.len)
        mc_json_put_raw(detail, "args", event->args);
    if (event->call.len)
        mc_json_put_str(detail, "call", event->call);
    if (event->requests.len)
        mc_json_put_raw(detail, "requests", event->requests);
    if (event->seen.len)
        mc_json_put_str(detail, "seen", event->seen);
    if (event->file.len)
        mc_json_put_str(detail, "file", event->file);
    if (event->by_command)
        mc_json_put_bool(detail, "by_command", true);
    if (event->partial)
        mc_json_put_bool(detail, "partial", true);
    if (event->failed)
        mc_json_put_bool(detail, "failed", true);
    mc_json_end_object(detail);
    record->other_text = mc_arena_copy(arena, mc_str_of_string(detail));
}

mc_events *mc_events_new(void)
{
    mc_events *events = g_new(mc_events, 1);
    *events = (mc_events){g_array_new(FALSE, FALSE, sizeof(mc_event)), mc_arena_new(), false};
    return events;
}

void mc_events_free(mc_events *events)
{
    if (!events)
        return;
    g_array_unref(events->list);
    mc_arena_free(events->arena);
    g_free(events);
}

static bool packs_events(const char *format)
{
    return strcmp(format, MC_FORMAT_EVENTS) == 0 || strcmp(format, MC_FORMAT_OTLP) == 0 ||
           g_str_has_suffix(format, MC_FORMAT_TRANSCRIPT);
}

bool mc_store_is_log(const mc_store *store)
{
    return store->role == MC_ROLE_LOG ||
           (store->role == MC_ROLE_BACKUP && packs_events(store->format));
}

bool mc_record_is_event(const mc_record *record)
{
    return mc_store_is_log(record->store);
}

static void unpack_detail(mc_event *event, const mc_value *detail, mc_arena *arena)
{
    const mc_value *args = mc_value_get(detail, "args");

    event->tool = mc_arena_copy(arena, mc_value_get_str(detail, "tool"));
    event->args = mc_arena_copy(arena, args ? args->raw : MC_STR_NONE);
    event->seen = mc_arena_copy(arena, mc_value_get_str(detail, "seen"));
    event->call = mc_arena_copy(arena, mc_value_get_str(detail, "call"));
    event->file = mc_arena_copy(arena, mc_value_get_str(detail, "file"));
    event->by_command = mc_value_get_integer(detail, "by_command", 0);
    event->partial = mc_value_get_integer(detail, "partial", 0);
    event->failed = mc_value_get_integer(detail, "failed", 0);
}

void mc_events_add(mc_events *events, const mc_record *record)
{
    const char *format = record->store->format;
    g_autoptr(mc_arena) scratch = NULL;
    const mc_value *detail = NULL;
    mc_event event = {
        .time = record->created,
        .session = mc_arena_copy(events->arena, record->session),
        .store = record->store,
        .order = events->list->len,
    };

    if (!packs_events(format)) {
        /* Any other store can be given the role of a log, and then shows what the model saw. */
        event.seen = mc_arena_copy(events->arena, record->text);
    } else {
        for (mc_event_kind kind = 0; kind < G_N_ELEMENTS(kind_names); kind++)
            if (mc_str_is(record->kind, kind_names[kind]))
                event.kind = kind;
        event.ids = mc_arena_copy(events->arena, record->derived_from);
        if (record->other_text.len) {
            detail = mc_json_parse(record->other_text, scratch = mc_arena_new(), NULL);
            unpack_detail(&event, detail, events->arena);
        }
        /* The key of a span starts with its trace. */
        mc_str key = record->key, trace;
        if (strcmp(format, MC_FORMAT_OTLP) == 0 && mc_str_next(&key, '/', &trace) && key.len)
            event.trace = mc_arena_copy(events->arena, trace);
    }
    g_array_append_val(events->list, event);
    mc_value_each (request, mc_value_get(detail, "requests")) {
        event.kind = MC_EVENT_ACTION;
        event.time = mc_value_time(mc_value_get(request, "time"));
        event.ids = MC_STR_NONE;
        event.requested = true;
        event.order = events->list->len;
        unpack_detail(&event, request, events->arena);
        g_array_append_val(events->list, event);
    }
}

/* Telemetry is exported in no order. At one time, a read or a prompt leads to a request, and that
 * to a run. */
static int stage_of(const mc_event *event)
{
    return event->requested ? 1 : event->kind == MC_EVENT_ACTION && event->trace.len ? 2 : 0;
}

static int compare_events(gconstpointer a, gconstpointer b)
{
    const mc_event *x = a, *y = b;
    int order = mc_str_compare(x->session, y->session);
    if (order == 0 && x->time != y->time)
        order = x->time < y->time ? -1 : 1;
    return order ?: stage_of(x) - stage_of(y) ?: MC_ORDER(x->order, y->order);
}

/* Whether another log has given `event` already, among the last of the `kept` events. */
static bool is_repeat(const mc_event *list, guint kept, const mc_event *event)
{
    enum { REACH = 64 };
    for (guint i = kept; i-- > 0 && kept - i <= REACH && list[i].time == event->time;) {
        const mc_event *other = &list[i];
        if (other->store != event->store && other->kind == event->kind &&
            other->requested == event->requested && mc_str_equal(other->session, event->session) &&
            mc_str_equal(other->ids, event->ids) && mc_str_equal(other->tool, event->tool) &&
            mc_str_equal(other->args, event->args) && mc_str_equal(other->seen, event->seen))
            return true;
    }
    return false;
}

void mc_events_sort(mc_events *events)
{
    mc_events_join_traces(events);
    g_array_sort(events->list, compare_events);
    mc_event *list = (mc_event *)(void *)events->list->data;
    guint kept = 0;
    for (guint i = 0; i < events->list->len; i++)
        if (!is_repeat(list, kept, &list[i]))
            list[kept++] = list[i];
    g_array_set_size(events->list, kept);
    mc_events_join_calls(events);
}

guint mc_events_session_end(const mc_events *events, guint first)
{
    mc_str session = mc_events_at(events, first)->session;
    guint end = first + 1;
    while (session.len && end < events->list->len &&
           mc_str_equal(mc_events_at(events, end)->session, session))
        end++;
    return end;
}

bool mc_record_is_message(const mc_record *record)
{
    mc_str kind = record->kind;
    return record->session.len && kind.len >= strlen("message") &&
           (mc_str_is(kind, "message") || mc_str_find(kind, MC_STR("_call")));
}

/* The array of calls that the last line of `text` is, or NULL. */
static const mc_value *calls_in(mc_str text, mc_arena *arena)
{
    const char *feed = text.len ? memrchr(text.ptr, '\n', text.len) : NULL;
    const mc_value *calls =
        mc_json_parse(feed ? mc_str_between(feed + 1, mc_str_end(text)) : text, arena, NULL);
    const mc_value *first = mc_value_is(calls, MC_VALUE_ARRAY) ? calls->first : NULL;
    return mc_value_get(first, "name") || mc_value_get(first, "function") ? calls : NULL;
}

/* `call` may be NULL; `text` stands in for arguments that it lacks. */
static void add_call(mc_events *events, mc_event event, const mc_value *call, mc_str text,
                     mc_arena *scratch)
{
    static const char *const names[] = {"arguments", "args", "input"};
    g_autoptr(GString) json = g_string_new(NULL);
    const mc_value *args = mc_value_new_string(scratch, text);

    event.call =
        mc_arena_copy(events->arena, mc_value_str(mc_value_get_either(call, "call_id", "id")));
    call = mc_value_get(call, "function") ? mc_value_get(call, "function") : call;
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        args = mc_value_get(call, names[i]) ? mc_value_get(call, names[i]) : args;
    mc_json_put_value(json, NULL, mc_json_open(args, scratch));
    event.kind = MC_EVENT_ACTION;
    event.order = events->list->len;
    event.tool = mc_arena_copy(events->arena, mc_value_get_str(call, "name"));
    event.args = mc_arena_copy(events->arena, mc_str_of_string(json));
    g_array_append_val(events->list, event);
}

void mc_events_add_message(mc_events *events, const mc_record *record)
{
    if (record->state != MC_STATE_LIVE || !mc_record_is_message(record))
        return;

    mc_event event = {
        .time = record->created,
        .session = mc_arena_copy(events->arena, record->session),
        .store = record->store,
        .order = events->list->len,
    };
    bool is_call = mc_label_has(record->kind, "call") && !mc_label_has(record->kind, "output");
    if (!is_call && mc_provenance_of(record) != MC_PROVENANCE_MODEL) {
        event.seen = mc_arena_copy(events->arena, record->text);
        g_array_append_val(events->list, event);
        return;
    }
    g_autoptr(mc_arena) scratch = mc_arena_new();
    const mc_value *calls = calls_in(record->other_text, scratch);
    calls = calls ? calls : calls_in(record->text, scratch);
    mc_value_each (call, calls)
        add_call(events, event, call, record->text, scratch);
    if (!calls && (is_call || record->other_text.len))
        add_call(events, event, NULL, is_call ? record->text : record->other_text, scratch);
}
