#include "importers/logs/transcript.h"
#include "base/hash.h"
#include "importers/kit/payload.h"
#include "importers/logs/note_writes.h"
#include "text/regex.h"

enum { MOST_KINDS_NAMED = 5 };

/* A call whose result may be still to come. */
typedef struct {
    mc_str tool;
    mc_time time;
    bool reads_memory, is_answered;
    guint first_write, end_write;
} call;

struct mc_transcript_state {
    mc_arena *arena;
    GArray *calls, *writes; /* of call and of mc_event */
    GHashTable *by_id;      /* -> an index of `calls` + 1 */
    mc_intmap loaded;       /* the hashes of the texts that the product has given */
    GHashTable *unknown;    /* the kinds that have been reported */
    bool has_calls_or_prompts;
};

static bool emit(mc_transcript *t, mc_event *event, const char *label, GError **error)
{
    mc_reader *reader = t->reader;
    mc_record record = mc_reader_record(reader, mc_store_first_file(reader->store), MC_STR(""));

    event->session = mc_str_of(t->session);
    record.text = event->tool.len ? event->tool : mc_str_of(label);
    mc_event_pack(event, &record, reader->arena);
    mc_str what = mc_arena_printf(reader->arena, "%" G_GINT64_FORMAT " %s", event->time, label);
    record.key =
        mc_content_key(mc_arena_join(reader->arena, what, ' ', record.other_text), reader->arena);
    return mc_reader_emit(reader, &record, NULL, error);
}

static void replace(char **field, const mc_value *value)
{
    mc_str text = mc_value_str(value);
    if (text.len && !mc_str_is(text, *field)) {
        g_free(*field);
        *field = mc_str_dup(text);
    }
}

void mc_transcript_place(mc_transcript *t, const mc_value *time, const mc_value *session,
                         const mc_value *folder)
{
    mc_time now = mc_value_time(time);
    t->time = now == MC_TIME_NONE ? t->time : now;
    t->first_time = t->first_time == MC_TIME_NONE ? now : t->first_time;
    replace(&t->session, session);
    replace(&t->folder, folder);
}

static void gather(const mc_value *value, GString *out)
{
    if (mc_value_is(value, MC_VALUE_STRING) && value->text.len)
        mc_str_append(out->len ? g_string_append_c(out, '\n') : out, value->text);
    if (mc_str_is(mc_value_get_str(value, "type"), "base64"))
        return;
    mc_value_each (child, value)
        if (!mc_is_one_of(child->name, "type role image_url encrypted_content signature"))
            gather(child, out);
}

mc_str mc_transcript_text(const mc_value *value, mc_arena *arena)
{
    g_autoptr(GString) text = g_string_new(NULL);
    gather(value, text);
    return mc_arena_copy(arena, mc_str_of_string(text));
}

bool mc_transcript_given(mc_transcript *t, mc_str text, bool is_loaded, GError **error)
{
    /* A product gives the same instructions again with each turn. */
    if (!text.len || (is_loaded && mc_intmap_add(&t->state->loaded, mc_hash(text), 1) > 1))
        return true;
    t->state->has_calls_or_prompts = true;
    mc_event event = {
        .kind = is_loaded ? MC_EVENT_READ : MC_EVENT_OTHER, .time = t->time, .seen = text};
    return emit(t, &event, is_loaded ? "context" : "prompt", error);
}

bool mc_transcript_loaded(mc_transcript *t, mc_str file, bool in_part, GError **error)
{
    mc_event event = {.kind = MC_EVENT_READ, .time = t->time, .file = file, .partial = in_part};
    return !file.len || emit(t, &event, "loaded file", error);
}

/* Any other file may be where the poison came from, which a read of memory is not. */
static bool is_memory(mc_str path)
{
    static mc_regex memory = {
        .expression =
            "(?:^|/)(?:(?:CLAUDE|AGENTS|MEMORY)[.a-z]*\\.md$|(?:agent-)?memor(?:y|ies)[\\w-]*/"
            "|\\.claude/)"};
    mc_str match;
    return path.len && mc_regex_find(&memory, path, &match);
}

static bool reads_memory(mc_str tool, const mc_value *args)
{
    return mc_is_one_of(tool, "memory_search memory_get") ||
           (mc_is_one_of(tool, "Read read read_file") &&
            is_memory(mc_value_str(mc_value_get_either(args, "file_path", "path"))));
}

bool mc_transcript_call(mc_transcript *t, mc_str id, mc_str tool, const mc_value *args,
                        GError **error)
{
    struct mc_transcript_state *state = t->state;
    call made = {.tool = mc_arena_copy(state->arena, tool),
                 .time = t->time,
                 .reads_memory = reads_memory(tool, args),
                 .first_write = state->writes->len};

    mc_note_writes_of(args, t->folder, state->writes, state->arena);
    made.end_write = state->writes->len;
    g_array_append_val(state->calls, made);
    g_hash_table_insert(state->by_id, mc_str_key(id), GUINT_TO_POINTER(state->calls->len));
    state->has_calls_or_prompts = true;
    mc_event event = {.kind = MC_EVENT_ACTION,
                      .time = t->time,
                      .tool = tool,
                      .call = id,
                      .args = mc_log_json(args, t->reader->arena)};
    return emit(t, &event, "call", error);
}

void mc_transcript_writes(mc_transcript *t, const mc_value *args)
{
    struct mc_transcript_state *state = t->state;
    mc_note_writes_of(args, t->folder, state->writes, state->arena);
    g_array_index(state->calls, call, state->calls->len - 1).end_write = state->writes->len;
}

/* `added` may be unknown. */
static bool emit_writes(mc_transcript *t, const call *made, mc_str added, GError **error)
{
    for (guint i = made->first_write; i < made->end_write; i++) {
        mc_event write = g_array_index(t->state->writes, mc_event, i);
        write.tool = made->tool;
        write.time = made->time;
        bool is_told = added.ptr && !write.by_command;
        if (is_told) {
            write.seen = added;
            write.partial = false;
        }
        if (write.seen.len && !emit(t, &write, "write", error))
            return false;
        if (is_told)
            break;
    }
    return true;
}

bool mc_transcript_result(mc_transcript *t, const mc_transcript_answer *answer, GError **error)
{
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(t->state->by_id, &answer->id));
    call *made = number ? &g_array_index(t->state->calls, call, number - 1) : NULL;
    mc_event event = {.time = t->time, .seen = answer->text};

    if (made) {
        /* A command may fail after it has written. */
        bool wrote = !answer->failed ||
                     (made->first_write < made->end_write &&
                      g_array_index(t->state->writes, mc_event, made->first_write).by_command);
        if (!made->is_answered && wrote && !emit_writes(t, made, answer->added, error))
            return false;
        made->is_answered = true;
        event.tool = made->tool;
        event.kind = made->reads_memory ? MC_EVENT_READ : MC_EVENT_OTHER;
    }
    return !event.seen.len || emit(t, &event, "result", error);
}

bool mc_transcript_unknown(mc_transcript *t, mc_str kind, const mc_value *line, GError **error)
{
    if (g_hash_table_size(t->state->unknown) < MOST_KINDS_NAMED &&
        g_hash_table_add(t->state->unknown, mc_str_key(kind)))
        mc_store_warn(t->reader->store,
                      "it has lines of the unknown kind '%.*s'; their text was read, but a call "
                      "in them would be missed",
                      MC_STR_ARG(kind));
    mc_event event = {.time = t->time, .seen = mc_transcript_text(line, t->reader->arena)};
    return !event.seen.len || emit(t, &event, "unknown", error);
}

static bool finish(mc_transcript *t, GError **error)
{
    for (guint i = 0; i < t->state->calls->len; i++) {
        const call *made = &g_array_index(t->state->calls, call, i);
        if (!made->is_answered && !emit_writes(t, made, MC_STR_NONE, error))
            return false;
    }
    mc_event unseen = {.kind = MC_EVENT_READ, .time = t->first_time, .partial = true};
    return t->shows_start || !t->state->has_calls_or_prompts ||
           emit(t, &unseen, "context that is not recorded", error);
}

bool mc_transcript_play(mc_reader *reader, mc_transcript_session_fn play, void *data,
                        GError **error)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    g_autoptr(GArray) calls = g_array_new(FALSE, FALSE, sizeof(call));
    g_autoptr(GArray) writes = g_array_new(FALSE, FALSE, sizeof(mc_event));
    g_autoptr(GHashTable) by_id = mc_str_table_new(NULL), unknown = mc_str_table_new(NULL);
    struct mc_transcript_state state = {
        .arena = arena, .calls = calls, .writes = writes, .by_id = by_id, .unknown = unknown};
    mc_transcript t = {
        .reader = reader, .time = MC_TIME_NONE, .first_time = MC_TIME_NONE, .state = &state};

    bool ok = play(&t, data, error) && finish(&t, error);
    mc_intmap_clear(&state.loaded);
    g_free(t.session);
    g_free(t.folder);
    return ok;
}

typedef struct {
    mc_transcript *transcript;
    mc_transcript_fn take;
} file_reading;

static bool take_line(const mc_value *line, void *data, GError **error)
{
    const file_reading *r = data;
    return r->take(r->transcript, line, error);
}

static bool play_file(mc_transcript *t, void *data, GError **error)
{
    ((file_reading *)data)->transcript = t;
    return mc_log_each(t->reader, take_line, data, error);
}

bool mc_transcript_read(mc_reader *reader, mc_transcript_fn take, GError **error)
{
    return mc_transcript_play(reader, play_file, &(file_reading){.take = take}, error);
}
