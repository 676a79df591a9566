/* Cuts an item out of a blob, or puts it back. An item that is no element of a list leaves an empty
 * value in its place, since the graph's code expects the channel to be there. */
#include "format/json_out.h"
#include "format/msgpack_tree.h"
#include "importers/kit/payload.h"
#include "importers/langgraph/saver.h"
#include "store/message.h"

typedef struct {
    const mc_value *root;
    bool is_json;
    GString *out; /* stays empty if nothing needs to change */
} blob;

static void replace(const blob *b, const mc_value *node, mc_str bytes)
{
    if (!b->is_json) {
        mc_msgpack_replace(b->out, b->root, node, bytes);
        return;
    }
    g_autoptr(mc_splices) splices = mc_splices_new(b->root->raw);
    mc_splice(splices, node->raw, bytes);
    mc_splices_write(splices, b->out);
}

/* Without `bytes` it removes. */
static void change_list(const blob *b, const mc_value *list, size_t index, mc_str bytes)
{
    g_autoptr(mc_splices) splices = b->is_json ? mc_splices_new(b->root->raw) : NULL;
    if (splices && bytes.ptr)
        mc_splice_json_insert(splices, list, index, bytes);
    else if (splices)
        mc_splice_json_remove(splices, list, mc_value_at(list, index));
    else if (bytes.ptr)
        mc_msgpack_insert(b->out, b->root, list, index, bytes);
    else
        mc_msgpack_remove(b->out, b->root, list, index);
    if (splices)
        mc_splices_write(splices, b->out);
}

static bool changed_since(GError **error)
{
    return mc_fail(error, MC_ERROR_CONFLICT, "its place in the thread's state has changed");
}

/* Counts the elements that are `bytes`, and finds the last. */
static size_t find_equal(const mc_value *list, mc_str bytes, size_t *last)
{
    size_t count = 0, index = 0;
    mc_value_each (element, list) {
        if (mc_str_equal(element->raw, bytes)) {
            count++;
            *last = index;
        }
        index++;
    }
    return count;
}

static bool edit_list(const blob *b, const mc_value *list, const mc_edit *edit, mc_str before,
                      mc_str after, GError **error)
{
    size_t index = 0;
    if (!mc_value_is(list, MC_VALUE_ARRAY))
        return !after.ptr || changed_since(error);
    if (before.ptr && find_equal(list, before, &index)) {
        if (after.ptr)
            replace(b, mc_value_at(list, index), after);
        else
            change_list(b, list, index, MC_STR_NONE);
    } else if (after.ptr && find_equal(list, after, &index) < mc_key_occurrence(edit->after->key)) {
        if (before.ptr)
            return changed_since(error);
        change_list(b, list, (size_t)edit->after->position, after);
    }
    return true;
}

static bool edit_single(const blob *b, const mc_value *node, mc_str before, mc_str after,
                        GError **error)
{
    if (!node || mc_str_equal(node->raw, after))
        return node || !after.ptr || changed_since(error);
    bool is_empty = !node->first && !node->text.len;
    if (before.ptr ? !mc_str_equal(node->raw, before) : !is_empty)
        return !after.ptr || changed_since(error);
    if (after.ptr)
        replace(b, node, after);
    else if (node->type == MC_VALUE_STRING)
        replace(b, node, b->is_json ? MC_STR("\"\"") : MC_STR("\xa0"));
    else /* a message alone stands for a list of one */
        replace(b, node, b->is_json ? MC_STR("[]") : MC_STR("\x90"));
    return true;
}

static const mc_value *saved_item(const mc_record *record, mc_arena *arena)
{
    return record ? mc_value_get(mc_rows_parse(record->native, arena, NULL), MC_LANGGRAPH_ITEM)
                  : NULL;
}

static mc_value *item_bytes(const mc_value *saved)
{
    const mc_value *item = mc_value_get(saved, MC_LANGGRAPH_ITEM);
    return mc_value_get(item, "listed") ? (mc_value *)mc_value_get(item, "bytes") : NULL;
}

static bool edit_item(const mc_value *cells, mc_str cell, const mc_edit *edit, GString *out,
                      bool *changed, GError **error)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    const mc_value *before = saved_item(edit->before, arena),
                   *after = saved_item(edit->after, arena);
    const mc_value *item = before ? before : after;
    mc_str type = mc_str_is(mc_value_get_str(item, "column"), "metadata")
                      ? MC_STR("json")
                      : mc_value_get_str(cells, "type");
    GError *failure = NULL;
    blob b = {mc_langgraph_decode(type, cell, arena, &failure), !mc_str_is(type, "msgpack"), out};
    if (failure) {
        g_propagate_error(error, failure);
        return false;
    }
    if (after && !mc_str_equal(type, mc_value_get_str(after, "type")))
        return changed_since(error);
    const mc_value *node = mc_langgraph_unwrap(b.root);
    for (mc_str rest = mc_value_get_str(item, "path"), step;
         mc_str_next(&rest, MC_LANGGRAPH_STEP, &step);)
        node = mc_langgraph_unwrap(mc_value_find(node, step));
    mc_str old_bytes = mc_value_get_str(before, "bytes"),
           new_bytes = mc_value_get_str(after, "bytes");
    if (mc_value_get_integer(item, "listed", 0)
            ? !edit_list(&b, node, edit, old_bytes, new_bytes, error)
            : !edit_single(&b, node, old_bytes, new_bytes, error))
        return false;
    *changed = out->len;
    return true;
}

typedef struct {
    const mc_value *node;
    mc_value with;
} change;

static void note_change(const mc_value *node, const mc_value *with, void *changes)
{
    g_array_append_vals(changes, &(change){node, *with}, 1);
}

static void note_text(const mc_value *string, mc_str text, void *changes)
{
    note_change(string, &(mc_value){.type = MC_VALUE_STRING, .text = text}, changes);
}

/* A change moves every node, so each is looked up again by its number in a walk of the tree. */
static const mc_value *walk(const mc_value *node, const mc_value *wanted, size_t *steps)
{
    if (wanted ? node == wanted : !*steps)
        return node;
    *steps = wanted ? *steps + 1 : *steps - 1;
    const mc_value *found = NULL;
    for (const mc_value *child = node->first; child && !found; child = child->next)
        found = walk(child, wanted, steps);
    return found;
}

static bool reword_item(const mc_record *record, mc_str text, GString *native, GError **error)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    g_autoptr(GArray) changes = g_array_new(FALSE, FALSE, sizeof(change));
    const mc_value *item = saved_item(record, arena);
    mc_str type = mc_value_get_str(item, "type"), bytes = mc_value_get_str(item, "bytes");
    const mc_value *original = mc_langgraph_decode(type, bytes, arena, error);
    if (!original)
        return false;
    if (!(mc_is_notice(text) && mc_message_blank(original, arena, note_change, changes)) &&
        !mc_reword_strings(original, record->text, text, note_text, changes, error))
        return false;
    /* From the last, since a change may alter how many nodes there are. */
    for (guint i = changes->len; i-- > 0;) {
        const change *next = &g_array_index(changes, change, i);
        g_autoptr(GString) out = g_string_new(NULL), string = g_string_new(NULL);
        blob b = {mc_langgraph_decode(type, bytes, arena, error), !mc_str_is(type, "msgpack"), out};
        if (!b.root)
            return false;
        if (b.is_json)
            mc_json_put_value(string, NULL, &next->with);
        else
            mc_msgpack_append(string, &next->with);
        size_t steps = 0;
        walk(original, next->node, &steps);
        replace(&b, walk(b.root, NULL, &steps), mc_str_of_string(string));
        bytes = mc_arena_copy(arena, mc_str_of_string(out));
    }
    return mc_rows_set(native, record->native, MC_LANGGRAPH_ITEM, "bytes", bytes, error);
}

const mc_cell_parts mc_langgraph_thread_items = {
    .bytes = item_bytes,
    .locate = mc_langgraph_locate,
    .edit = edit_item,
    .reword = reword_item,
};
