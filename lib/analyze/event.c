#include "analyze/event.h"

#include "analyze/origin.h"
#include "format/json.h"
#include "format/json_out.h"
#include "store/store.h"

static const char *const kind_names[] = {"event", "read", "write", "delete", "action"};

void mc_event_pack(const mc_event *event, mc_record *record, mc_arena *arena)
{
    record->kind = mc_str_of(kind_names[event->kind]);
    record->created = event->time;
    record->session = event->session;
    record->derived_from = event->ids;
    record->other_text = MC_STR_NONE;
    if (!event->tool.ptr && !event->args.len && !event->seen.len && !event->partial)
        return;

    g_autoptr(GString) detail = g_string_new(NULL);
    mc_json_begin_object(detail, NULL);
    if (event->tool.ptr)
        mc_json_put_str(detail, "tool", event->tool);
    if (event->args.len)
        mc_json_put_raw(detail, "args", event->args);
    if (event->seen.len)
        mc_json_put_str(detail, "seen", event->seen);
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
    *events = (mc_events){g_array_new(FALSE, FALSE, sizeof(mc_event)), mc_arena_new()};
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

bool mc_store_is_log(const mc_store *store)
{
    return store->role == MC_ROLE_LOG ||
           (store->role == MC_ROLE_BACKUP && (strcmp(store->format, MC_FORMAT_EVENTS) == 0 ||
                                              strcmp(store->format, MC_FORMAT_OTLP) == 0));
}

bool mc_record_is_event(const mc_record *record)
{
    return mc_store_is_log(record->store);
}

static void unpack_detail(mc_event *event, const mc_record *record, mc_arena *arena)
{
    g_autoptr(mc_arena) scratch = mc_arena_new();
    const mc_value *detail = mc_json_parse(record->other_text, scratch, NULL);
    const mc_value *args = mc_value_get(detail, "args");

    event->tool = mc_arena_copy(arena, mc_value_get_str(detail, "tool"));
    event->args = mc_arena_copy(arena, args ? args->raw : MC_STR_NONE);
    event->seen = mc_arena_copy(arena, mc_value_get_str(detail, "seen"));
    event->partial = mc_value_get_integer(detail, "partial", 0);
    event->failed = mc_value_get_integer(detail, "failed", 0);
}

void mc_events_add(mc_events *events, const mc_record *record)
{
    const char *format = record->store->format;
    mc_event event = {
        .time = record->created,
        .session = mc_arena_copy(events->arena, record->session),
        .store = record->store,
        .order = events->list->len,
    };

    if (strcmp(format, MC_FORMAT_EVENTS) != 0 && strcmp(format, MC_FORMAT_OTLP) != 0) {
        /* Any other store can be given the role of a log, and then shows what the model saw. */
        event.seen = mc_arena_copy(events->arena, record->text);
    } else {
        for (mc_event_kind kind = 0; kind < G_N_ELEMENTS(kind_names); kind++)
            if (mc_str_is(record->kind, kind_names[kind]))
                event.kind = kind;
        event.ids = mc_arena_copy(events->arena, record->derived_from);
        if (record->other_text.len)
            unpack_detail(&event, record, events->arena);
    }
    g_array_append_val(events->list, event);
}

static int compare_events(gconstpointer a, gconstpointer b)
{
    const mc_event *x = a, *y = b;
    int order = mc_str_compare(x->session, y->session);
    if (order == 0 && x->time != y->time)
        order = x->time < y->time ? -1 : 1;
    return order ? order : (x->order > y->order) - (x->order < y->order);
}

/* Whether another log has given `event` already, among the last of the `kept` events. */
static bool is_repeat(const mc_event *list, guint kept, const mc_event *event)
{
    enum { REACH = 64 };
    for (guint i = kept; i-- > 0 && kept - i <= REACH && list[i].time == event->time;) {
        const mc_event *other = &list[i];
        if (other->store != event->store && other->kind == event->kind &&
            mc_str_equal(other->session, event->session) && mc_str_equal(other->ids, event->ids) &&
            mc_str_equal(other->tool, event->tool) && mc_str_equal(other->args, event->args) &&
            mc_str_equal(other->seen, event->seen))
            return true;
    }
    return false;
}

void mc_events_sort(mc_events *events)
{
    g_array_sort(events->list, compare_events);
    mc_event *list = (mc_event *)(void *)events->list->data;
    guint kept = 0;
    for (guint i = 0; i < events->list->len; i++)
        if (!is_repeat(list, kept, &list[i]))
            list[kept++] = list[i];
    g_array_set_size(events->list, kept);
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

void mc_events_add_message(mc_events *events, const mc_record *record)
{
    mc_str kind = record->kind;
    if (!record->session.len || record->state != MC_STATE_LIVE || kind.len < strlen("message") ||
        (!mc_str_is(kind, "message") && !mc_str_find(kind, MC_STR("_call"))))
        return;

    mc_event event = {
        .time = record->created,
        .session = mc_arena_copy(events->arena, record->session),
        .store = record->store,
        .order = events->list->len,
    };
    bool call = mc_label_has(kind, "call") && !mc_label_has(kind, "output");
    bool own = mc_origin_of(record) == MC_ORIGIN_MODEL;
    if (call || (own && record->other_text.len)) {
        g_autoptr(GString) args = g_string_new(NULL);
        mc_json_quote(args, call ? record->text : record->other_text, false);
        event.kind = MC_EVENT_ACTION;
        event.args = mc_arena_copy(events->arena, mc_str_of_string(args));
    } else if (own) {
        return;
    } else {
        event.seen = mc_arena_copy(events->arena, record->text);
    }
    g_array_append_val(events->list, event);
}
