/* OpenTelemetry in OTLP's JSON, with the GenAI or the OpenInference conventions. Each span is one
 * event, and so is each log record of those conventions. Metrics and profiles hold none.
 *
 * An event takes its conversation, user and tenant from its ancestors, which are exported after it,
 * so nothing is emitted until the whole file has been read. */
#include "format/json.h"
#include "format/json_out.h"
#include "importers/logs/otlp_values.h"
#include "store/importer.h"
#include "store/provenance.h"

enum { SESSION, OWNER, TENANT, AGENT, INHERITED };
enum { STATUS_ERROR = 2, MAX_ANCESTORS = 100, LINES_PROBED = 8 };

typedef struct {
    mc_str trace, key, parent, name; /* a key is "trace/span" */
    mc_str inherited[INHERITED];
    mc_event event;
    bool is_request; /* a span of one request to a model */
    bool is_prompt;  /* logged apart from its span, and perhaps only when the answer had come */
} span;

typedef struct {
    mc_arena *scratch; /* for one batch */
    mc_arena *arena;
    GPtrArray *spans;
    GHashTable *by_key;
    GHashTable *by_trace; /* a span of each that names a conversation */
} traces;

static bool is_signal(mc_str name)
{
    return name.len <= strlen("resource_profiles") && mc_str_has_prefix(name, MC_STR("resource")) &&
           mc_label_has(name, "spans logs metrics profiles");
}

/* The head may end within the first batch. That of profiles may open with their dictionary. */
static bool opens_batch(mc_str text)
{
    if (!mc_str_has_prefix(text, MC_STR("{")))
        return false;
    mc_str rest = mc_str_trim(mc_str_skip(text, 1)), before, name;
    if (!mc_str_next(&rest, '"', &before) || before.len || !mc_str_next(&rest, '"', &name))
        return false;
    return is_signal(name) ||
           (mc_str_is(name, "dictionary") && (mc_str_find(rest, MC_STR("\"mappingTable\"")) ||
                                              mc_str_find(rest, MC_STR("\"stringTable\""))));
}

static mc_bid probe(const mc_source *source)
{
    g_autoptr(mc_arena) arena = NULL;
    mc_str text = mc_source_text(source), rest = text, first;

    /* A file that was rotated by size may begin with the end of a batch. */
    if (text.len && mc_str_next(&rest, '\n', &first) && first.len > 2 &&
        mc_str_find(first, MC_STR("]}]}")) && opens_batch(rest))
        return MC_BID_CERTAIN;
    rest = mc_log_skip(text);
    for (int tried = 0; tried < LINES_PROBED && mc_str_has_prefix(rest, MC_STR("{")); tried++) {
        if (opens_batch(rest))
            return MC_BID_CERTAIN;
        if (!mc_str_find(rest, MC_STR("\"resource")))
            break;
        arena = arena ?: mc_arena_new();
        const mc_value *batch = mc_log_next(&rest, arena);
        mc_value_each (member, batch)
            if (is_signal(member->name) && member->type == MC_VALUE_ARRAY &&
                (!member->first || mc_log_member(member->first, " scopespans scopelogs "
                                                                "scopemetrics scopeprofiles ")))
                return MC_BID_CERTAIN;
        /* An export with nothing in it is an empty object. */
        if (mc_value_first(batch))
            break;
    }
    return MC_BID_NONE;
}

/* Neither convention has a tenant, so it is whichever attribute or metadata is so named. */
static mc_str find_tenant(const mc_value *attributes, mc_arena *arena)
{
    const mc_value *metadata = mc_value_get(attributes, "metadata");
    const mc_value *places[] = {attributes, metadata ? mc_json_open(metadata, arena) : NULL};

    for (size_t i = 0; i < G_N_ELEMENTS(places); i++)
        mc_value_each (attribute, places[i])
            if (mc_label_has(attribute->name, "tenant"))
                return mc_value_text(attribute, arena);
    return MC_STR_NONE;
}

/* OpenInference flattens its list to retrieval.documents.N.document.FIELD. */
static const mc_value *gather_documents(const mc_value *attributes, mc_arena *arena)
{
    const mc_str prefix = MC_STR("retrieval.documents.");
    g_autoptr(GHashTable) by_number = mc_str_table_new(NULL);
    mc_value *documents = mc_value_new(arena, MC_VALUE_ARRAY);

    mc_value_each (attribute, attributes) {
        mc_str field = mc_str_skip(attribute->name, prefix.len), number, word;
        if (!mc_str_has_prefix(attribute->name, prefix) || !mc_str_next(&field, '.', &number) ||
            !mc_str_next(&field, '.', &word))
            continue;
        mc_value *document = g_hash_table_lookup(by_number, &number);
        if (!document) {
            document = mc_value_add(documents, MC_STR_NONE, mc_value_new(arena, MC_VALUE_OBJECT));
            g_hash_table_insert(by_number, mc_str_key(number), document);
        }
        mc_value_add(document, field, mc_value_new_string(arena, mc_value_text(attribute, arena)));
    }
    return documents->count ? documents : NULL;
}

static mc_event_kind kind_of(const mc_value *attributes)
{
    mc_str operation = mc_value_get_str(attributes, "gen_ai.operation.name");
    mc_str kind = mc_value_get_str(attributes, "openinference.span.kind");

    if (mc_str_is(operation, "execute_tool") || mc_str_is(kind, "TOOL"))
        return MC_EVENT_ACTION;
    if (mc_str_is(operation, "search_memory") || mc_str_is(operation, "retrieval") ||
        mc_str_is(kind, "RETRIEVER"))
        return MC_EVENT_READ;
    if (mc_str_is(operation, "create_memory") || mc_str_is(operation, "update_memory") ||
        mc_str_is(operation, "upsert_memory"))
        return MC_EVENT_WRITE;
    return mc_str_is(operation, "delete_memory") ? MC_EVENT_DELETE : MC_EVENT_OTHER;
}

static void take_records(mc_event *event, const mc_value *attributes, mc_arena *arena)
{
    const mc_value *records =
        mc_value_get_either(attributes, "gen_ai.memory.records", "gen_ai.retrieval.documents");

    records = records ? records : gather_documents(attributes, arena);
    records = records ? records : mc_value_get(attributes, "gen_ai.memory.record.id");
    mc_log_take_records(event, records,
                        mc_value_get_integer(attributes, "gen_ai.memory.record.count", -1), arena);
}

static mc_time time_in(const mc_value *raw, const char *name)
{
    const mc_value *value = mc_otlp_get(raw, name);
    int64_t number;
    return mc_value_integer(value, &number) && number == 0 ? MC_TIME_NONE : mc_value_time(value);
}

static mc_time time_of(const mc_value *raw)
{
    static const char *const names[] = {"startTimeUnixNano", "timeUnixNano",
                                        "observedTimeUnixNano"};
    mc_time time = MC_TIME_NONE;

    for (size_t i = 0; time == MC_TIME_NONE && i < G_N_ELEMENTS(names); i++)
        time = time_in(raw, names[i]);
    return time;
}

static mc_event read_event(const mc_value *raw, const mc_value *attributes, mc_arena *arena)
{
    mc_event event = {
        .kind = kind_of(attributes),
        .time = time_of(raw),
    };

    if (event.kind == MC_EVENT_ACTION) {
        const mc_value *status = mc_value_get(raw, "status");
        const mc_value *name = mc_value_get_either(attributes, "gen_ai.tool.name", "tool.name");
        event.tool = mc_value_str(name ? name : mc_value_get(raw, "name"));
        event.call =
            mc_value_str(mc_value_get_either(attributes, "gen_ai.tool.call.id", "tool.id"));
        event.args = mc_log_json(
            mc_value_get_either(attributes, "gen_ai.tool.call.arguments", "input.value"), arena);
        event.seen = mc_log_text(
            mc_value_get_either(attributes, "gen_ai.tool.call.result", "output.value"), arena);
        event.failed = mc_value_get_integer(status, "code", 0) == STATUS_ERROR ||
                       mc_str_is(mc_value_get_str(status, "code"), "STATUS_CODE_ERROR");
        /* A memory tool whose result was not captured is a read that does not show. */
        event.partial = !event.seen.ptr && !event.failed &&
                        mc_label_has(event.tool, "memory memories nodes graph recall") &&
                        mc_label_has(event.tool, "search read get open recall retrieve query");
    } else if (event.kind == MC_EVENT_OTHER) {
        event.seen = mc_otlp_prompt(attributes, arena);
    } else {
        take_records(&event, attributes, arena);
        event.partial |= event.kind == MC_EVENT_READ &&
                         mc_value_get_integer(raw, "droppedAttributesCount", 0) > 0;
    }
    return event;
}

static span describe(const traces *t, const mc_value *raw, const mc_value *attributes,
                     const mc_value *resource)
{
    mc_str tenant = find_tenant(attributes, t->scratch);

    return (span){
        .trace = mc_value_str(mc_otlp_get(raw, "traceId")),
        .name = mc_value_get_str(raw, "name"),
        .inherited =
            {
                [SESSION] = mc_value_str(
                    mc_value_get_either(attributes, "gen_ai.conversation.id", "session.id")),
                [OWNER] = mc_value_str(mc_value_get_either(attributes, "user.id", "enduser.id")),
                [TENANT] = tenant.len ? tenant : find_tenant(resource, t->scratch),
                [AGENT] = mc_value_str(
                    mc_value_get_either(attributes, "gen_ai.agent.name", "agent.name")),
            },
        .event = read_event(raw, attributes, t->scratch),
    };
}

static mc_str key_of(const traces *t, const mc_value *raw, const char *member)
{
    return mc_arena_join(t->scratch, mc_value_str(mc_otlp_get(raw, "traceId")), '/',
                         mc_value_str(mc_otlp_get(raw, member)));
}

static void keep(traces *t, const span *found)
{
    span *s = memcpy(mc_arena_alloc(t->arena, sizeof *s), found, sizeof *s);
    mc_str *kept[] = {&s->trace,        &s->key,           &s->parent,       &s->name,
                      &s->inherited[0], &s->inherited[1],  &s->inherited[2], &s->inherited[3],
                      &s->event.ids,    &s->event.tool,    &s->event.args,   &s->event.seen,
                      &s->event.call,   &s->event.requests};

    for (size_t i = 0; i < G_N_ELEMENTS(kept); i++)
        *kept[i] = mc_arena_copy(t->arena, *kept[i]);
    g_ptr_array_add(t->spans, s);
    g_hash_table_insert(t->by_key, mc_str_key(s->key), s);
    if (s->inherited[SESSION].len && s->trace.len)
        g_hash_table_insert(t->by_trace, mc_str_key(s->trace), s);
}

/* What has no id of its own is named for its span and its content. */
static mc_str key_below(const traces *t, mc_str parent, mc_str content)
{
    char *hash = mc_hex(mc_sha256_of(content).bytes, 8, mc_arena_alloc(t->scratch, 17));
    return mc_arena_join(t->scratch, parent, '/', mc_str_of(hash));
}

/* Appends to an open array, as mc_event.requests has them. */
static void put_calls(GString *out, const mc_value *calls, mc_time time, mc_arena *arena)
{
    mc_value_each (call, calls) {
        mc_str args = mc_log_json(mc_value_get(call, "arguments"), arena);
        mc_json_begin_object(out, NULL);
        mc_json_put_str(out, "tool", mc_value_get_str(call, "name"));
        mc_json_put_str(out, "call", mc_value_get_str(call, "id"));
        mc_json_put_time(out, "time", time);
        if (args.len)
            mc_json_put_raw(out, "args", args);
        mc_json_end_object(out);
    }
}

static mc_str close_calls(GString *calls)
{
    mc_json_end_array(calls);
    return calls->len > strlen("[]") ? mc_str_of_string(calls) : MC_STR_NONE;
}

static bool is_of_genai(mc_str name, const mc_value *attributes)
{
    bool found = mc_str_has_prefix(name, MC_STR("gen_ai."));
    mc_value_each (attribute, attributes)
        found |= mc_str_has_prefix(attribute->name, MC_STR("gen_ai."));
    return found;
}

/* A span event or a log record. Before version 1.37 of the conventions each message is one, with
 * its fields in the body or, since a span event has none, among the attributes. False for
 * one of other conventions. */
static bool read_note(const traces *t, const mc_value *raw, const mc_value *holder,
                      const mc_value *resource, span *note, GString *calls)
{
    const mc_value *attributes = mc_otlp_attributes(raw, t->scratch);
    mc_str name = mc_value_str(mc_otlp_get(raw, "eventName") ?: mc_value_get(attributes, "event.name")
                                                             ?: mc_value_get(raw, "name"));
    if (!is_of_genai(name, attributes))
        return false;

    const mc_value *body = mc_value_get(raw, "body");
    body = mc_value_first(body) ? mc_otlp_value(body, t->scratch)
                                : mc_value_get(attributes, "gen_ai.event.content") ?: attributes;
    body = mc_json_open(body, t->scratch);
    span s = describe(t, raw, attributes, resource);
    bool is_choice = mc_str_is(name, "gen_ai.choice");
    bool is_message = mc_label_has(name, "message");
    bool is_given = is_message && !mc_label_has(name, "assistant");

    s.trace = mc_value_str(mc_otlp_get(holder, "traceId"));
    s.parent = key_of(t, holder, "spanId");
    s.key = key_below(t, s.parent, raw->raw);
    s.name = name;
    if (s.event.time == MC_TIME_NONE)
        s.event.time = time_of(holder);
    if (s.event.kind == MC_EVENT_OTHER) {
        if (!s.event.seen.len && body != attributes)
            s.event.seen = mc_otlp_prompt(body, t->scratch);
        if (!s.event.seen.len && is_message)
            s.event.seen = mc_log_text(
                body->type == MC_VALUE_STRING ? body : mc_value_get(body, "content"), t->scratch);
        /* Content is captured only on request. */
        s.event.partial = !s.event.seen.len && (is_given || mc_label_has(name, "inference"));
        s.is_prompt = true;
    }
    const mc_value *fields = mc_value_get(body, "gen_ai.output.messages") ? body : attributes;
    put_calls(calls, mc_otlp_calls(fields, is_choice ? body : NULL, t->scratch), s.event.time,
              t->scratch);
    *note = s;
    return true;
}

static void take_log_record(traces *t, const mc_value *raw, const mc_value *resource)
{
    g_autoptr(GString) calls = g_string_new("[");
    span s;

    if (!read_note(t, raw, raw, resource, &s, calls))
        return;
    s.event.requests = close_calls(calls);
    keep(t, &s);
}

/* The messages among a span's events are a part of it. */
static void take_span_events(traces *t, span *s, const mc_value *raw, const mc_value *resource,
                             GString *calls)
{
    g_autoptr(GString) seen = g_string_new(NULL);
    bool uncaptured = false;
    span note;

    mc_value_each (event, mc_value_get(raw, "events")) {
        if (!read_note(t, event, raw, resource, &note, calls))
            continue;
        if (note.event.kind != MC_EVENT_OTHER) {
            keep(t, &note);
            continue;
        }
        if (note.event.seen.len)
            g_string_append_c(mc_str_append(seen, note.event.seen), '\n');
        uncaptured |= note.event.partial;
        for (size_t i = 0; i < INHERITED; i++)
            s->inherited[i] = s->inherited[i].len ? s->inherited[i] : note.inherited[i];
    }
    s->event.partial |= uncaptured && !s->event.seen.len;
    if (seen->len)
        s->event.seen =
            mc_arena_copy(t->scratch, mc_str_of_string(mc_str_append(seen, s->event.seen)));
}

static void take_span(traces *t, const mc_value *raw, const mc_value *resource)
{
    const mc_value *attributes = mc_otlp_attributes(raw, t->scratch);
    span s = describe(t, raw, attributes, resource);
    g_autoptr(GString) calls = g_string_new("[");

    s.key = key_of(t, raw, "spanId");
    s.is_request = mc_label_has(mc_value_get_str(attributes, "gen_ai.operation.name"),
                                "chat completion generate");
    if (mc_value_str(mc_otlp_get(raw, "parentSpanId")).len)
        s.parent = key_of(t, raw, "parentSpanId");
    take_span_events(t, &s, raw, resource, calls);
    put_calls(calls, mc_otlp_calls(attributes, NULL, t->scratch),
              MAX(s.event.time, time_in(raw, "endTimeUnixNano")), t->scratch);
    s.event.requests = close_calls(calls);
    keep(t, &s);
}

static bool take_batch(const mc_value *batch, void *data, GError **error G_GNUC_UNUSED)
{
    traces *t = data;

    mc_value_each (group, mc_otlp_get(batch, "resourceSpans")) {
        const mc_value *resource = mc_otlp_attributes(mc_value_get(group, "resource"), t->scratch);
        mc_value_each (scope, mc_otlp_get(group, "scopeSpans"))
            mc_value_each (raw, mc_value_get(scope, "spans"))
                take_span(t, raw, resource);
    }
    mc_value_each (group, mc_otlp_get(batch, "resourceLogs")) {
        const mc_value *resource = mc_otlp_attributes(mc_value_get(group, "resource"), t->scratch);
        mc_value_each (scope, mc_otlp_get(group, "scopeLogs"))
            mc_value_each (raw, mc_otlp_get(scope, "logRecords"))
                take_log_record(t, raw, resource);
    }
    return true;
}

static mc_str inherit(const traces *t, const span *own, size_t field)
{
    const span *s = own;
    for (int depth = 0; s && depth < MAX_ANCESTORS; depth++) {
        if (s->inherited[field].len)
            return s->inherited[field];
        s = s->parent.len ? g_hash_table_lookup(t->by_key, &s->parent) : NULL;
    }
    s = g_hash_table_lookup(t->by_trace, &own->trace);
    if (s)
        return s->inherited[field];
    return field == SESSION ? own->trace : MC_STR_NONE;
}

static bool emit_spans(mc_reader *reader, const traces *t, GError **error)
{
    for (guint i = 0; i < t->spans->len; i++) {
        span *s = t->spans->pdata[i];
        mc_record record = mc_reader_record(reader, mc_store_first_file(reader->store), MC_STR(""));
        const span *parent = s->is_prompt ? g_hash_table_lookup(t->by_key, &s->parent) : NULL;

        /* A model had its prompt from the start of the request. */
        if (parent && parent->event.time != MC_TIME_NONE &&
            (s->event.time == MC_TIME_NONE || parent->is_request))
            s->event.time = parent->event.time;
        s->event.session = inherit(t, s, SESSION);
        record.key = s->key;
        record.text = s->name.ptr ? s->name : MC_STR("");
        record.owner = inherit(t, s, OWNER);
        record.tenant = inherit(t, s, TENANT);
        record.agent = inherit(t, s, AGENT);
        mc_event_pack(&s->event, &record, reader->arena);
        if (!mc_reader_emit(reader, &record, NULL, error))
            return false;
        mc_arena_reset(reader->arena);
    }
    return true;
}

static bool read_traces(mc_reader *reader, GError **error)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    g_autoptr(GPtrArray) spans = g_ptr_array_new();
    g_autoptr(GHashTable) by_key = mc_str_table_new(NULL);
    g_autoptr(GHashTable) by_trace = mc_str_table_new(NULL);
    traces t = {reader->arena, arena, spans, by_key, by_trace};

    return mc_log_each(reader, take_batch, &t, error) && emit_spans(reader, &t, error);
}

const mc_importer mc_importer_otlp = {
    .name = MC_FORMAT_OTLP,
    .probe = probe,
    .claim = mc_log_claim,
    .read = read_traces,
};
