/* OpenTelemetry traces in OTLP's JSON, with the GenAI or the OpenInference conventions.
 * Each span is one event. A span takes its conversation, user and tenant from its ancestors, which
 * are exported after it, so nothing is emitted until the whole file has been read. */
#include "format/json.h"
#include "importers/logs/logs.h"
#include "store/importer.h"
#include "store/provenance.h"

enum { SESSION, OWNER, TENANT, AGENT, INHERITED };
enum { STATUS_ERROR = 2, MAX_ANCESTORS = 100 };

typedef struct {
    mc_str trace, key, parent, name; /* a key is "trace/span" */
    mc_str inherited[INHERITED];
    mc_event event;
} span;

typedef struct {
    mc_arena *scratch; /* for one batch */
    mc_arena *arena;
    GPtrArray *spans;
    GHashTable *by_key;
    GHashTable *by_trace; /* a span of each that names a conversation */
} traces;

static mc_bid probe(const mc_source *source)
{
    mc_str text = mc_log_skip(mc_source_text(source));
    if (!mc_str_has_prefix(text, MC_STR("{")))
        return MC_BID_NONE;
    text = mc_str_trim(mc_str_skip(text, 1));
    return mc_str_has_prefix(text, MC_STR("\"resourceSpans\"")) ? MC_BID_CERTAIN : MC_BID_NONE;
}

static mc_value *plain_value(const mc_value *any, mc_arena *arena);

/* A list of {key, value} as an object. */
static mc_value *plain_members(const mc_value *list, mc_arena *arena)
{
    mc_value *object = mc_value_new(arena, MC_VALUE_OBJECT);
    mc_value_each (pair, list)
        mc_value_add(object, mc_value_get_str(pair, "key"),
                     plain_value(mc_value_get(pair, "value"), arena));
    return object;
}

/* An AnyValue without its wrapping. */
static mc_value *plain_value(const mc_value *any, mc_arena *arena)
{
    const mc_value *inner = mc_value_first(any);

    if (inner && mc_str_is(inner->name, "kvlistValue"))
        return plain_members(mc_value_get(inner, "values"), arena);
    mc_value *value = mc_value_new(arena, inner ? MC_VALUE_ARRAY : MC_VALUE_NULL);
    if (inner && mc_str_is(inner->name, "arrayValue")) {
        mc_value_each (item, mc_value_get(inner, "values"))
            mc_value_add(value, MC_STR_NONE, plain_value(item, arena));
    } else if (inner) {
        *value = *inner;
        value->next = NULL;
    }
    return value;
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

/* All that a model was given, under either convention. */
static mc_str gather_prompt(const mc_value *attributes, mc_arena *arena)
{
    static const char *const prefixes[] = {"gen_ai.input.messages", "gen_ai.system_instructions",
                                           "gen_ai.prompt", "llm.input_messages.", "input.value"};
    g_autoptr(GString) prompt = g_string_new(NULL);

    mc_value_each (attribute, attributes)
        for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
            if (mc_str_has_prefix(attribute->name, mc_str_of(prefixes[i])))
                g_string_append_c(mc_str_append(prompt, mc_log_text(attribute, arena)), '\n');
    return mc_arena_copy(arena, mc_str_of_string(prompt));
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

static mc_event read_event(const mc_value *raw, const mc_value *attributes, mc_arena *arena)
{
    mc_event event = {
        .kind = kind_of(attributes),
        .time = mc_value_time(mc_value_get(raw, "startTimeUnixNano")),
    };

    if (event.kind == MC_EVENT_ACTION) {
        const mc_value *status = mc_value_get(raw, "status");
        const mc_value *name = mc_value_get_either(attributes, "gen_ai.tool.name", "tool.name");
        event.tool = mc_value_str(name ? name : mc_value_get(raw, "name"));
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
        event.seen = gather_prompt(attributes, arena);
    } else {
        take_records(&event, attributes, arena);
        event.partial |= event.kind == MC_EVENT_READ &&
                         mc_value_get_integer(raw, "droppedAttributesCount", 0) > 0;
    }
    return event;
}

static void take_span(traces *t, const mc_value *raw, const mc_value *resource)
{
    const mc_value *attributes = plain_members(mc_value_get(raw, "attributes"), t->scratch);
    mc_str trace = mc_value_get_str(raw, "traceId"), parent = mc_value_get_str(raw, "parentSpanId");
    mc_str tenant = find_tenant(attributes, t->scratch);
    span *s = mc_arena_alloc(t->arena, sizeof *s);

    *s = (span){
        .trace = trace,
        .key = mc_arena_join(t->scratch, trace, '/', mc_value_get_str(raw, "spanId")),
        .parent = parent.len ? mc_arena_join(t->scratch, trace, '/', parent) : MC_STR_NONE,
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
    mc_str *kept[] = {&s->trace,        &s->key,          &s->parent,       &s->name,
                      &s->inherited[0], &s->inherited[1], &s->inherited[2], &s->inherited[3],
                      &s->event.ids,    &s->event.tool,   &s->event.args,   &s->event.seen};
    for (size_t i = 0; i < G_N_ELEMENTS(kept); i++)
        *kept[i] = mc_arena_copy(t->arena, *kept[i]);
    g_ptr_array_add(t->spans, s);
    g_hash_table_insert(t->by_key, mc_str_key(s->key), s);
    if (s->inherited[SESSION].len)
        g_hash_table_insert(t->by_trace, mc_str_key(s->trace), s);
}

static bool take_batch(const mc_value *batch, void *data, GError **error G_GNUC_UNUSED)
{
    traces *t = data;

    mc_value_each (group, mc_value_get(batch, "resourceSpans")) {
        const mc_value *resource =
            plain_members(mc_value_get(mc_value_get(group, "resource"), "attributes"), t->scratch);
        mc_value_each (scope, mc_value_get(group, "scopeSpans"))
            mc_value_each (raw, mc_value_get(scope, "spans"))
                take_span(t, raw, resource);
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
