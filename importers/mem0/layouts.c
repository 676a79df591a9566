#include "format/bytes.h"
#include "format/json.h"
#include "format/pickle.h"
#include "format/rows.h"
#include "importers/kit/payload.h"
#include "importers/mem0/mem0.h"
#include "store/fields.h"

#include <openssl/md5.h>

static mc_str hash_of(mc_str text, mc_arena *arena)
{
    uint8_t digest[MD5_DIGEST_LENGTH];
    MD5((const uint8_t *)text.ptr, text.len, digest);
    return mc_str_of(mc_hex(digest, sizeof digest, mc_arena_alloc(arena, 2 * sizeof digest + 1)));
}

const mc_value *mc_mem0_linked(const mc_value *payload, mc_arena *arena)
{
    const mc_value *ids = mc_value_get_either(payload, "linked_memory_ids", "linkedMemoryIds");
    return ids && !mc_value_get(payload, "hash") ? mc_json_open(ids, arena) : NULL;
}

mc_str mc_mem0_scope(const mc_value *payload, mc_arena *arena)
{
    return mc_arena_printf(
        arena, "%.*s\n%.*s\n%.*s",
        MC_STR_ARG(mc_value_str(mc_value_get_either(payload, "user_id", "userId"))),
        MC_STR_ARG(mc_value_str(mc_value_get_either(payload, "agent_id", "agentId"))),
        MC_STR_ARG(mc_value_str(mc_value_get_either(payload, "run_id", "runId"))));
}

static void take_entity(mc_reader *reader, const mc_value *linked, mc_record *record)
{
    record->state = MC_STATE_COPY;
    record->kind = MC_STR("entity");
    record->where = MC_STR("entities");
    const char *end = mc_str_find(record->container, MC_STR("_entities"));
    if (end && linked->count == 1) {
        record->of_container = mc_str_between(record->container.ptr, end);
        record->of_key = mc_value_text(linked->first, reader->arena);
    }
}

bool mc_mem0_take(mc_reader *reader, const mc_value *payload, mc_record *record)
{
    mc_str text = mc_value_get_str(payload, "data"), hash = mc_value_get_str(payload, "hash");
    const mc_value *linked = mc_mem0_linked(payload, reader->arena);
    if (!text.ptr || (!hash.ptr && !linked))
        return false;
    mc_str id = record->id;
    mc_payload_take(reader, payload, "data hash text_lemmatized textLemmatized expiration_date",
                    text, "data", record);
    record->id = id;
    if (linked) {
        take_entity(reader, linked, record);
        return true;
    }
    if (!mc_str_equal(hash, hash_of(text, reader->arena)))
        record->flags |= MC_RECORD_STALE_HASH;
    /* It is served to the end of that day in UTC, and for ever if the date is malformed. */
    mc_str last_day = mc_value_get_str(payload, "expiration_date");
    mc_time start = last_day.len == strlen("2026-01-31") && last_day.ptr[4] == '-'
                        ? mc_time_parse(last_day)
                        : MC_TIME_NONE;
    mc_reader_field(reader, record->container, MC_FIELD_EXPIRES, "expiration_date");
    if (start != MC_TIME_NONE) {
        record->expires = start + MC_DAY;
        record->flags |= MC_RECORD_HIDES;
    }
    return true;
}

mc_value *mc_mem0_changes(mc_str text, mc_arena *arena)
{
    mc_value *changes = mc_value_new(arena, MC_VALUE_OBJECT);
    mc_value_set(changes, "data", text, arena);
    mc_value_set(changes, "text_lemmatized", text, arena);
    mc_value_set(changes, "textLemmatized", text, arena);
    mc_value_set(changes, "hash", hash_of(text, arena), arena);
    return changes;
}

/* A collection that Mem0 did not write is read by its fields' names. */
static void take_payload(mc_reader *reader, const mc_value *payload, mc_str id, mc_record *record)
{
    if (!mc_mem0_take(reader, payload, record))
        mc_fields_take(reader, payload, record);
    record->id = record->key = id;
}

static const mc_value *take_vector_row(mc_reader *reader, const mc_value *row, mc_record *record,
                                       GError **error)
{
    const mc_value *payload = mc_json_parse(mc_value_get_str(row, "payload"), reader->arena, error);
    if (!payload)
        return NULL;
    take_payload(reader, payload, mc_value_text(mc_value_get(row, "id"), reader->arena), record);
    if (reader->want & MC_WANT_VECTOR)
        record->vector = mc_fields_vector(mc_value_get(row, "vector"), reader->arena);
    return payload;
}

static bool check_dimensions(mc_str held, mc_str vector, GError **error)
{
    return !vector.ptr || held.len == vector.len ||
           mc_fail(error, MC_ERROR_USAGE, "the store's vectors have %zu numbers, not %zu",
                   held.len / sizeof(float), vector.len / sizeof(float));
}

static bool reword_vector_row(const mc_record *record, const mc_value *rows, mc_str text,
                              mc_str vector, GString *native, GError **error)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    mc_value *row = rows->first, *held = (mc_value *)mc_value_get(row, "vector");
    mc_value *json = (mc_value *)mc_value_get(row, "payload");
    const mc_value *payload = mc_json_parse(json->text, arena, error);
    g_autoptr(mc_splices) splices = mc_splices_new(json->text);
    if (!payload || !check_dimensions(held->text, vector, error) ||
        !mc_splice_reworded(splices, payload, record->text, text, error))
        return false;
    mc_value_each (change, mc_mem0_changes(text, arena)) {
        const mc_value *member = mc_value_find(payload, change->name);
        if (mc_value_is(member, MC_VALUE_STRING) && !mc_str_equal(member->text, record->text))
            mc_splice_json_string(splices, member, change->text);
    }
    g_autoptr(GString) changed = g_string_new(NULL);
    mc_splices_write(splices, changed);
    json->text = mc_str_of_string(changed);
    held->text = vector.ptr ? vector : held->text;
    mc_rows_append(native, row->name, row);
    return true;
}

/* JavaScript's own vector store, and pgvector. */
const mc_layout mc_layout_mem0_vectors = {
    .columns = "id vector payload",
    .take = take_vector_row,
    .reword = reword_vector_row,
    .housekeeping = "memory_migrations mem0_migrations " MC_MEM0_TELEMETRY,
};

/* The fields of a pickled PointStruct. */
static const mc_value *open_point(const mc_value *row, mc_arena *arena, GError **error)
{
    const mc_value *point = mc_pickle_parse(mc_value_get_str(row, "point"), arena, error);
    const mc_value *fields = mc_value_get(point, "__dict__");
    if (point && !mc_value_get(fields, "id"))
        mc_fail(error, MC_ERROR_CORRUPT, "the pickle holds no point");
    return mc_value_get(fields, "id") ? fields : NULL;
}

static const mc_value *dense_vector(const mc_value *point)
{
    const mc_value *vector = mc_value_get(point, "vector"), *unnamed = mc_value_get(vector, "");
    return unnamed ? unnamed : mc_value_is(vector, MC_VALUE_OBJECT) ? vector->first : vector;
}

void mc_mem0_take_point(mc_reader *reader, const mc_value *point, mc_record *record)
{
    mc_str id = mc_value_text(mc_value_get(point, "id"), reader->arena);
    take_payload(reader, mc_value_get(point, "payload"), id, record);
    /* Ids are unsigned, and a pickle gives one from 2^63 up as 9 bytes. Those stay its key. */
    if (mc_value_is(mc_value_get(point, "id"), MC_VALUE_BYTES) && id.len == 9 && !id.ptr[8])
        record->id = mc_arena_printf(reader->arena, "%" G_GUINT64_FORMAT,
                                     mc_take_le(&(mc_cursor){.rest = id}, 8));
    if (reader->want & MC_WANT_VECTOR)
        record->vector = mc_pickle_vector(dense_vector(point), reader->arena);
}

static const mc_value *take_point(mc_reader *reader, const mc_value *row, mc_record *record,
                                  GError **error)
{
    const mc_value *point = open_point(row, reader->arena, error);
    if (!point)
        return NULL;
    const mc_value *payload = mc_value_get(point, "payload");
    mc_mem0_take_point(reader, point, record);
    return payload ? payload : point;
}

static void note_edit(const mc_value *value, mc_str text, void *edits)
{
    mc_pickle_edit edit = {value, text};
    g_array_append_val((GArray *)edits, edit);
}

static bool reword_point(const mc_record *record, const mc_value *rows, mc_str text, mc_str vector,
                         GString *native, GError **error)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    g_autoptr(GArray) edits = g_array_new(FALSE, FALSE, sizeof(mc_pickle_edit));
    const mc_value *point = open_point(rows->first, arena, error);
    const mc_value *payload = mc_value_get(point, "payload"), *held = dense_vector(point);
    if (!payload || !check_dimensions(mc_value_str(held), vector, error) ||
        !mc_reword_strings(payload, record->text, text, note_edit, edits, error))
        return false;
    mc_value_each (change, mc_mem0_changes(text, arena)) {
        const mc_value *member = mc_value_find(payload, change->name);
        if (mc_value_is(member, MC_VALUE_STRING) && mc_value_get(payload, "hash"))
            note_edit(member, change->text, edits);
    }
    if (vector.len)
        note_edit(held, vector, edits);
    mc_str pickle = mc_pickle_replace(mc_value_get_str(rows->first, "point"),
                                      (mc_pickle_edit *)edits->data, edits->len, arena, error);
    return pickle.ptr && mc_rows_set(native, record->native, "points", "point", pickle, error);
}

const mc_layout mc_layout_qdrant_points = {
    .table = "points",
    .columns = "id point",
    .take = take_point,
    .reword = reword_point,
};

static const mc_value *take_history(mc_reader *reader, const mc_value *row, mc_record *record,
                                    GError **error G_GNUC_UNUSED)
{
    mc_str before = mc_value_str(mc_value_get_either(row, "old_memory", "previous_value"));
    mc_str after = mc_value_str(mc_value_get_either(row, "new_memory", "new_value"));
    record->state = MC_STATE_COPY;
    record->where = MC_STR("history");
    record->key = mc_value_text(mc_value_get(row, "id"), reader->arena);
    record->of_key = mc_value_get_str(row, "memory_id");
    record->text = after.len ? after : before;
    record->other_text = after.len ? before : MC_STR_NONE;
    record->source = mc_value_get_str(row, "role");
    record->created = mc_value_time(mc_value_get(row, "created_at"));
    record->updated = mc_value_time(mc_value_get(row, "updated_at"));
    return row;
}

const mc_layout mc_layout_mem0_history = {
    .columns = "id memory_id old_memory new_memory event",
    .take = take_history,
};

const mc_layout mc_layout_mem0_js_history = {
    .columns = "id memory_id previous_value new_value action",
    .take = take_history,
};

/* The scope reads "agent_id=a&user_id=u", with those signs percent-encoded in a value. */
static const mc_value *take_message(mc_reader *reader, const mc_value *row, mc_record *record,
                                    GError **error G_GNUC_UNUSED)
{
    mc_value *scope = mc_value_new(reader->arena, MC_VALUE_OBJECT);
    mc_str name;
    for (mc_str rest = mc_value_get_str(row, "session_scope"), pair;
         mc_str_next(&rest, '&', &pair);) {
        mc_str_next(&pair, '=', &name);
        g_autofree char *plain =
            pair.len ? g_uri_unescape_segment(pair.ptr, mc_str_end(pair), NULL) : NULL;
        mc_str value = plain ? mc_arena_copy(reader->arena, mc_str_of(plain)) : pair;
        mc_value_add(scope, name, mc_value_new_string(reader->arena, value));
    }
    record->state = MC_STATE_COPY;
    record->where = MC_STR("messages");
    record->kind = MC_STR("message");
    record->key = mc_value_get_str(row, "id");
    record->text = mc_value_get_str(row, "content");
    record->owner = mc_value_get_str(scope, "user_id");
    record->agent = mc_value_get_str(scope, "agent_id");
    record->session = mc_value_get_str(scope, "run_id");
    record->source = mc_value_get_str(row, "role");
    record->created = mc_value_time(mc_value_get(row, "created_at"));
    return scope;
}

const mc_layout mc_layout_mem0_messages = {
    .table = "messages",
    .columns = "id session_scope role content",
    .take = take_message,
};
