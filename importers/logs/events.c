/* A JSON Lines log of reads, writes and actions:
 *
 *     {"time": "...", "session": "s1", "event": "read", "records": ["m1", "m2"]}
 *     {"time": "...", "session": "s1", "event": "action", "tool": "send_email", "args": {...}} */
#include "analyze/origin.h"
#include "importers/logs/logs.h"
#include "store/importer.h"

enum { LINES_PROBED = 50, MAX_NAME = 40 };

/* The member that has the earliest of the space-separated `names`, whatever its case and
 * punctuation. */
static const mc_value *member(const mc_value *object, const char *names)
{
    const mc_value *best = NULL;
    const char *earliest = NULL;

    if (!mc_value_is(object, MC_VALUE_OBJECT))
        return NULL;
    mc_value_each (child, object) {
        char plain[MAX_NAME + 3] = " ";
        size_t len = 1;
        for (size_t i = 0; i < MIN(child->name.len, MAX_NAME); i++)
            if (g_ascii_isalnum(child->name.ptr[i]))
                plain[len++] = g_ascii_tolower(child->name.ptr[i]);
        plain[len] = ' ';
        const char *at = child->type != MC_VALUE_NULL ? strstr(names, plain) : NULL;
        if (at && (!earliest || at < earliest)) {
            earliest = at;
            best = child;
        }
    }
    return best;
}

#define LABEL " event eventtype op operation type action kind "
#define TIME " time timestamp ts at datetime eventtime createdat date "
#define SESSION " session sessionid conversationid conversation threadid thread runid "
#define RECORDS " records recordids memoryids ids memories results record recordid memoryid keys "
#define TOOL " tool toolname function functionname "

static mc_event_kind kind_of(const mc_value *line)
{
    mc_str label = mc_value_str(member(line, LABEL));

    if (mc_label_has(label, "action tool call") && member(line, TOOL "name "))
        return MC_EVENT_ACTION;
    if (mc_label_has(label, "read recall recalled retrieve retrieved retrieval search get"))
        return MC_EVENT_READ;
    if (mc_label_has(label, "write add create insert update upsert store save put"))
        return MC_EVENT_WRITE;
    if (mc_label_has(label, "delete remove forget"))
        return MC_EVENT_DELETE;
    return member(line, TOOL) ? MC_EVENT_ACTION : MC_EVENT_OTHER;
}

static mc_bid probe(const mc_source *source)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    mc_str rest = mc_log_skip(mc_source_text(source));
    size_t objects = 0, events = 0, telling = 0;

    for (size_t tried = 0; rest.len && tried < LINES_PROBED; tried++) {
        const mc_value *line = mc_log_next(&rest, arena);
        objects += line != NULL;
        if (!member(line, LABEL) || !member(line, TIME))
            continue;
        /* What has a text of its own and names no other record is a memory. */
        bool names_records = member(line, RECORDS);
        mc_event_kind kind = kind_of(line);
        events += names_records || !member(line, " content text memory summary ");
        telling += member(line, SESSION) &&
                   (kind == MC_EVENT_ACTION || (kind != MC_EVENT_OTHER && names_records));
    }
    return telling > 0 && 5 * events >= 4 * objects ? MC_BID_WEAK : MC_BID_NONE;
}

static bool emit(const mc_value *line, void *data, GError **error)
{
    mc_reader *reader = data;
    mc_arena *arena = reader->arena;
    mc_record record = mc_reader_record(reader, mc_store_first_file(reader->store), MC_STR(""));
    mc_event event = {
        .kind = kind_of(line),
        .time = mc_value_time(member(line, TIME)),
        .session = mc_value_text(member(line, SESSION), arena),
        .seen = mc_log_text(member(line, " result output response prompt content text "), arena),
    };

    if (event.kind == MC_EVENT_ACTION) {
        event.tool = mc_value_str(member(line, TOOL "name "));
        event.args = mc_log_json(member(line, " args arguments input params parameters "), arena);
        event.failed = member(line, " error ") != NULL;
    } else {
        int64_t count = -1;
        mc_value_integer(member(line, " count recordcount resultcount "), &count);
        mc_log_take_records(&event, member(line, RECORDS), count, arena);
    }
    if (event.time == MC_TIME_NONE)
        mc_store_warn(reader->store, "some events have no time that can be read unambiguously");
    record.text = event.tool.len ? event.tool : mc_value_text(member(line, LABEL), arena);
    record.text = record.text.ptr ? record.text : MC_STR("");
    record.tenant = mc_value_text(member(line, " tenant tenantid org orgid "), arena);
    record.owner = mc_value_text(member(line, " user userid owner "), arena);
    record.agent = mc_value_text(member(line, " agent agentid "), arena);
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
    .probe = probe,
    .claim = mc_log_claim,
    .read = read_events,
};
