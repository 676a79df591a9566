#include "importers/logs/logs.h"

#include "format/json.h"
#include "format/json_out.h"
#include "format/textfile.h"
#include "importers/generic/document.h"

enum { MAX_NAME = 40 };

/* Objects in which loggers wrap the particulars of an event. */
#define ENVELOPES                                                                                  \
    " data payload context ctx attributes attrs properties props details detail metadata meta "    \
    "fields extra body event toolcall tool function "

/* Where the member's name is among the space-separated `names`, whatever its case and punctuation;
 * or NULL. */
static const char *place_among(const mc_value *child, const char *names)
{
    char plain[MAX_NAME + 3] = " ";
    size_t len = 1;

    for (size_t i = 0; i < MIN(child->name.len, MAX_NAME); i++)
        if (g_ascii_isalnum(child->name.ptr[i]))
            plain[len++] = g_ascii_tolower(child->name.ptr[i]);
    plain[len] = ' ';
    return child->type != MC_VALUE_NULL ? strstr(names, plain) : NULL;
}

const mc_value *mc_log_member(const mc_value *object, const char *names)
{
    const mc_value *best = NULL;
    const char *earliest = NULL;

    if (!mc_value_is(object, MC_VALUE_OBJECT))
        return NULL;
    mc_value_each (child, object) {
        const char *at = place_among(child, names);
        if (at && (!earliest || at < earliest)) {
            earliest = at;
            best = child;
        }
    }
    for (const mc_value *child = object->first; child && !best; child = child->next)
        if (child->type == MC_VALUE_OBJECT && place_among(child, ENVELOPES))
            best = mc_log_member(child, names);
    return best;
}

void mc_log_claim(mc_store *store, const mc_source *source G_GNUC_UNUSED)
{
    if (store->role != MC_ROLE_BACKUP)
        store->role = MC_ROLE_LOG;
}

mc_str mc_log_skip(mc_str text)
{
    while (text.len && *text.ptr && strchr(" \t\r\n,[]", *text.ptr))
        text = mc_str_skip(text, 1);
    return text;
}

/* A writer that was cut short leaves the next one's object at the end of its line. */
static const char *after_damage(mc_str rest, mc_arena *arena)
{
    const char *next = mc_str_find(rest, MC_STR("\n{"));
    mc_str lines = mc_str_trim(mc_str_between(rest.ptr + 1, next ?: mc_str_end(rest)));
    g_auto(mc_salvage) salvage = mc_salvage_of(lines);
    for (const mc_value *value; (value = mc_salvage_next(&salvage, arena));) {
        if (!salvage.rest.len && value->type == MC_VALUE_OBJECT)
            return value->raw.ptr;
    }
    return next;
}

const mc_value *mc_log_next(mc_str *rest, mc_arena *arena)
{
    const mc_value *object =
        *rest->ptr == '{' ? mc_json_parse_first(*rest, arena, NULL, NULL) : NULL;
    const char *next = object ? mc_str_end(object->raw) : after_damage(*rest, arena);
    const char *end = mc_str_end(*rest);

    *rest = mc_log_skip(mc_str_between(next ? next : end, end));
    return object;
}

bool mc_log_each(mc_reader *reader,
                 bool (*visit)(const mc_value *object, void *data, GError **error), void *data,
                 GError **error)
{
    g_autoptr(mc_textfile) file =
        mc_textfile_open(mc_store_first_file(reader->store)->location, error);
    if (!file)
        return false;

    mc_str whole = mc_str_trim(file->text);
    if (whole.len && whole.ptr[0] == '[' && whole.ptr[whole.len - 1] != ']')
        mc_reader_problem(reader, "its array is cut short");
    for (mc_str rest = mc_log_skip(whole); rest.len; mc_arena_reset(reader->arena)) {
        ptrdiff_t offset = rest.ptr - file->text.ptr;
        const mc_value *object = mc_log_next(&rest, reader->arena);
        if (!object)
            mc_reader_problem(reader, "what is at offset %td is no whole JSON object", offset);
        else if (!visit(object, data, error))
            return false;
    }
    return true;
}

mc_str mc_log_json(const mc_value *value, mc_arena *arena)
{
    if (!value)
        return MC_STR_NONE;
    g_autoptr(GString) json = g_string_new(NULL);
    mc_json_put_value(json, NULL, mc_json_open(value, arena));
    return mc_arena_copy(arena, mc_str_of_string(json));
}

mc_str mc_log_text(const mc_value *value, mc_arena *arena)
{
    return mc_value_is(value, MC_VALUE_STRING) ? value->text : mc_log_json(value, arena);
}

static void append_line(GString *lines, mc_str line)
{
    if (line.len)
        mc_str_append(lines->len ? g_string_append_c(lines, '\n') : lines, line);
}

/* Returns whether the record shows at all. */
static bool take_record(const mc_value *record, GString *ids, GString *seen, mc_arena *arena)
{
    bool object = record->type == MC_VALUE_OBJECT;
    mc_str id = mc_value_text(
        object ? mc_log_member(record, " id key memoryid recordid uuid docid documentid ") : record,
        arena);
    mc_str text = mc_log_text(mc_log_member(record, " content text memory pagecontent "), arena);

    append_line(ids, id);
    append_line(seen, text);
    return id.len || text.len;
}

/* The parser leaves a long array of numbers whole, taking it for a vector. */
static const mc_value *split_numbers(const mc_value *numbers, mc_arena *arena)
{
    mc_value *array = mc_value_new(arena, MC_VALUE_ARRAY);
    mc_str rest = {numbers->raw.ptr + 1, numbers->raw.len - 2};

    for (mc_str number; mc_str_next(&rest, ',', &number);)
        mc_value_add(array, MC_STR_NONE, mc_value_new_string(arena, mc_str_trim(number)));
    return array;
}

void mc_log_take_records(mc_event *event, const mc_value *records, int64_t count, mc_arena *arena)
{
    g_autoptr(GString) ids = g_string_new(NULL);
    g_autoptr(GString) seen = g_string_new(NULL);
    int64_t listed = 0, shown = 0;

    append_line(seen, event->seen);
    records = records ? mc_json_open(records, arena) : NULL;
    if (mc_value_is(records, MC_VALUE_NUMBERS))
        records = split_numbers(records, arena);
    bool cut = mc_value_is(records, MC_VALUE_STRING) && records->text.len &&
               (records->text.ptr[0] == '[' || records->text.ptr[0] == '{');
    if (cut) {
        append_line(seen, records->text);
    } else if (mc_value_is(records, MC_VALUE_ARRAY)) {
        mc_value_each (record, records) {
            listed++;
            shown += take_record(record, ids, seen, arena);
        }
    } else if (records) {
        listed = 1;
        shown = take_record(records, ids, seen, arena);
    }
    bool silent = !records && count != 0 && seen->len == 0;
    if (event->kind == MC_EVENT_READ)
        event->partial |= cut || silent || shown < listed || (records && shown < count);
    event->ids = ids->len ? mc_arena_copy(arena, mc_str_of_string(ids)) : MC_STR_NONE;
    event->seen = mc_arena_copy(arena, mc_str_of_string(seen));
}
