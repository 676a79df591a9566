/* A JSON Lines log of reads, writes and actions:
 *
 *     {"time": "...", "session": "s1", "event": "read", "records": ["m1", "m2"]}
 *     {"time": "...", "session": "s1", "event": "action", "tool": "send_email", "args": {...}} */
#include "importers/logs/logs.h"
#include "store/importer.h"
#include "store/provenance.h"

enum { LINES_PROBED = 50 };

/* A member as text. A session, a tool or a label may be an object that has it. */
static mc_str name_in(const mc_value *line, const char *names, mc_arena *arena)
{
    const mc_value *value = mc_log_member(line, names);
    if (mc_value_is(value, MC_VALUE_OBJECT))
        value = mc_log_member(value, strstr(names, " session ") ? " id " : " name action type id ");
    return mc_value_text(value, arena);
}

#define EVENT " event eventtype eventname op operation "
#define LABEL EVENT "type action kind msg message "
#define TIME " time timestamp ts at datetime eventtime createdat date "
#define SESSION " session sessionid conversationid conversation threadid thread runid chatid "
#define RECORDS                                                                                    \
    " records recordids memoryids ids memories results hits matches documents items record "       \
    "recordid memoryid keys "
#define TOOL " tool toolname function functionname "
#define ARGS " args arguments input toolinput params parameters "

static mc_event_kind kind_of(const mc_value *line, mc_arena *arena)
{
    mc_str label = name_in(line, LABEL, arena);
    bool of_tool =
        mc_label_has(label, "action tool call function") && mc_log_member(line, TOOL "name ");

    /* A result that is logged apart from its call is no second action. */
    if (of_tool && !mc_log_member(line, ARGS) &&
        mc_label_has(label, "result response output returned"))
        return MC_EVENT_OTHER;
    if (of_tool)
        return MC_EVENT_ACTION;
    if (mc_label_has(label, "read recall recalled retrieve retrieved retrieval search searched get "
                            "query queried lookup fetch fetched load loaded"))
        return MC_EVENT_READ;
    if (mc_label_has(label, "write written wrote add added create created insert inserted update "
                            "updated upsert upserted store stored save saved put remember"))
        return MC_EVENT_WRITE;
    if (mc_label_has(label, "delete deleted remove removed forget forgot forgotten"))
        return MC_EVENT_DELETE;
    return mc_log_member(line, TOOL) ? MC_EVENT_ACTION : MC_EVENT_OTHER;
}

static bool is_named_as_log(const mc_source *source)
{
    g_autofree char *name = g_path_get_basename(mc_source_file(source)->location);
    return mc_label_has(mc_str_of(name), "log logs events audit access trace traces") &&
           !mc_label_has(mc_str_of(name), "memory memories");
}

/* An agent also remembers that it did a "search", and a memory taken for a log is never audited. So
 * the label must be like "memory.read", or the file be named as a log; "read a book" is neither. */
static bool is_named_read(const mc_value *line, const mc_source *source, mc_arena *arena)
{
    mc_str label = name_in(line, EVENT, arena);
    return label.len && !memchr(label.ptr, ' ', label.len) &&
           kind_of(line, arena) == MC_EVENT_READ &&
           (mc_label_has(label, "memory memories") || is_named_as_log(source));
}

static mc_bid probe(const mc_source *source)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    mc_str rest = mc_log_skip(mc_source_text(source));
    size_t objects = 0, events = 0, accesses = 0, telling = 0;
    bool has_reads = false;

    for (size_t tried = 0; rest.len && tried < LINES_PROBED; tried++) {
        const mc_value *line = mc_log_next(&rest, arena);
        objects += line != NULL;
        if (!mc_log_member(line, LABEL) || !mc_log_member(line, TIME))
            continue;
        /* What has a text of its own and names no other record is a memory. */
        bool names_records = mc_log_member(line, RECORDS);
        mc_event_kind kind = kind_of(line, arena);
        bool has_text = mc_log_member(line, " content text memory summary ");
        events += names_records || !has_text;
        accesses +=
            names_records || !has_text || (kind != MC_EVENT_OTHER && mc_log_member(line, EVENT));
        has_reads |= mc_log_member(line, SESSION) && is_named_read(line, source, arena);
        telling += mc_log_member(line, SESSION) &&
                   (kind == MC_EVENT_ACTION || (kind != MC_EVENT_OTHER && names_records));
    }
    /* But no store of memories notes who has read them. */
    return (telling > 0 && 5 * events >= 4 * objects) || (has_reads && 5 * accesses >= 4 * objects)
               ? MC_BID_WEAK
               : MC_BID_NONE;
}

static bool emit(const mc_value *line, void *data, GError **error)
{
    mc_reader *reader = data;
    mc_arena *arena = reader->arena;
    mc_record record = mc_reader_record(reader, mc_store_first_file(reader->store), MC_STR(""));
    mc_event event = {
        .kind = kind_of(line, arena),
        .time = mc_value_time(mc_log_member(line, TIME)),
        .session = name_in(line, SESSION, arena),
        .seen =
            mc_log_text(mc_log_member(line, " result output response prompt content text "), arena),
    };

    if (event.kind == MC_EVENT_ACTION) {
        event.tool = name_in(line, TOOL "name ", arena);
        event.args = mc_log_json(mc_log_member(line, ARGS), arena);
        event.call =
            mc_value_text(mc_log_member(line, " toolcallid callid tooluseid actionid id "), arena);
        event.failed = mc_log_member(line, " error ") != NULL;
    } else {
        int64_t count = -1;
        mc_value_integer(mc_log_member(line, " count recordcount resultcount "), &count);
        mc_log_take_records(&event, mc_log_member(line, RECORDS), count, arena);
    }
    if (event.time == MC_TIME_NONE)
        mc_store_warn(reader->store, "some events have no time that can be read unambiguously");
    record.text = event.tool.len ? event.tool : name_in(line, LABEL, arena);
    record.text = record.text.ptr ? record.text : MC_STR("");
    record.tenant = mc_value_text(mc_log_member(line, " tenant tenantid org orgid "), arena);
    record.owner = mc_value_text(mc_log_member(line, " user userid owner "), arena);
    record.agent = mc_value_text(mc_log_member(line, " agent agentid "), arena);
    record.key = mc_str_of(mc_hex(mc_sha256_of(line->raw).bytes, 8, mc_arena_alloc(arena, 17)));
    mc_event_pack(&event, &record, arena);
    return mc_reader_emit(reader, &record, line, error);
}

static bool read_events(mc_reader *reader, GError **error)
{
    return mc_log_each(reader, emit, reader, error);
}

const mc_importer mc_importer_events = {
    .name = MC_FORMAT_EVENTS,
    .formerly = "jsonl json",
    .probe = probe,
    .claim = mc_log_claim,
    .read = read_events,
};
