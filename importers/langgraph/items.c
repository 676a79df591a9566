/* What a checkpoint's or a write's blob holds. */
#include "format/json.h"
#include "format/msgpack_tree.h"
#include "importers/kit/payload.h"
#include "importers/langgraph/langgraph.h"
#include "store/fields.h"

enum { DELTA_SNAPSHOT = MC_MSGPACK_EXT(7) };

const mc_value *mc_langgraph_decode(mc_str type, mc_str blob, mc_arena *arena, GError **error)
{
    if (!blob.len || mc_is_one_of(type, "null empty bytes bytearray"))
        return NULL;
    if (mc_str_is(type, "msgpack"))
        return mc_msgpack_tree(blob, arena, error);
    if (!type.len || mc_str_is(type, "json"))
        return mc_json_parse(blob, arena, error);
    mc_fail(error, MC_ERROR_UNSUPPORTED, "it is %s (type %.*s)",
            memchr(type.ptr, '+', type.len) ? "encrypted" : "in an encoding that is not read",
            MC_STR_ARG(type));
    return NULL;
}

const mc_value *mc_langgraph_unwrap(const mc_value *value)
{
    bool wrapped = mc_value_is(value, MC_VALUE_BYTES) && value->integer == DELTA_SNAPSHOT;
    return wrapped && value->first ? value->first : value;
}

/* An object is an extension that holds its module, its class and its fields. */
static const mc_value *message_in(const mc_value *value)
{
    return mc_message_fields(value->type == MC_VALUE_BYTES ? mc_value_at(value->first, 2) : value);
}

/* ("user", "text"), as an application may give a message. */
static bool is_pair(const mc_value *value)
{
    return value->type == MC_VALUE_ARRAY && value->count == 2 &&
           mc_is_one_of(value->first->text, "user human assistant ai system developer");
}

static void add_item(mc_langgraph_item item, mc_arena *arena, GArray *items)
{
    const mc_value *fields = message_in(item.value);
    if (fields) {
        mc_record message = {0};
        mc_message_take(fields, arena, &message);
        item.id = mc_value_get_str(fields, "id");
        item.text = message.text;
        item.other_text = message.other_text;
        item.kind = message.kind;
        item.is_paired = message.is_paired;
        /* JavaScript says only by the class who spoke. */
        const mc_value *class = mc_value_get(item.value, "id");
        bool human = mc_value_first(class) && mc_str_is(class->last->text, "HumanMessage");
        item.source = human ? MC_STR("user") : message.source;
    } else if (is_pair(item.value)) {
        item.kind = MC_STR("message");
        item.source = item.value->first->text;
        item.text = mc_fields_content(item.value->last, arena);
    } else {
        item.kind = MC_STR("state");
        item.text = mc_prose_in(item.value, MC_STR_NONE, arena);
    }
    if (item.text.len)
        g_array_append_val(items, item);
}

void mc_langgraph_items(const mc_value *value, mc_str path, int depth, mc_arena *arena,
                        GArray *items)
{
    if (!(value = mc_langgraph_unwrap(value)))
        return;
    if (value->type == MC_VALUE_ARRAY && !is_pair(value)) {
        int64_t index = 0;
        mc_value_each (element, value)
            add_item((mc_langgraph_item){.value = element, .path = path, .index = index++}, arena,
                     items);
    } else if (value->type == MC_VALUE_OBJECT && depth && !message_in(value)) {
        mc_value_each (member, value) {
            mc_str inner = mc_arena_join(arena, path, MC_LANGGRAPH_STEP, member->name);
            mc_langgraph_items(member, inner, depth - 1, arena, items);
        }
    } else {
        add_item((mc_langgraph_item){.value = value, .path = path, .index = -1}, arena, items);
    }
}

/* In free space, or without the rest of its thread, a row stands alone, so all of it is one record.
 */
static const mc_value *take_row(mc_reader *reader, const mc_value *row, mc_record *record,
                                GError **error)
{
    static const char *const key_columns[] = {
        "thread_id", "checkpoint_ns", "checkpoint_id", "task_id", "idx", "channel", "version"};
    mc_str blob = MC_STR_NONE;
    mc_value_each (column, row) {
        if (mc_is_one_of(column->name, "checkpoint value blob"))
            blob = column->text;
    }
    const mc_value *root =
        mc_langgraph_decode(mc_value_get_str(row, "type"), blob, reader->arena, error);
    const mc_value *state = mc_value_get(root, "channel_values");
    g_autoptr(GArray) items = g_array_new(FALSE, FALSE, sizeof(mc_langgraph_item));
    g_autoptr(GString) text = g_string_new(NULL);
    mc_langgraph_items(state ? state : root, MC_STR_NONE, 2, reader->arena, items);
    for (guint i = 0; i < items->len; i++)
        mc_str_append(i ? g_string_append_c(text, '\n') : text,
                      g_array_index(items, mc_langgraph_item, i).text);
    record->text = mc_arena_copy(reader->arena, mc_str_of_string(text));
    record->session = mc_value_get_str(row, "thread_id");
    record->created = mc_value_time(mc_value_get(root, "ts"));
    for (size_t i = 0; i < G_N_ELEMENTS(key_columns); i++)
        record->key =
            mc_arena_join(reader->arena, record->key, '/',
                          mc_value_text(mc_value_get(row, key_columns[i]), reader->arena));
    return text->len ? row : NULL;
}

const mc_layout mc_layout_langgraph_blobs = {
    .columns = "thread_id checkpoint_ns type",
    .take = take_row,
    .housekeeping = "checkpoint_migrations",
};
