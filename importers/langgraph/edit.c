/* Cuts an item out of a blob, or puts it back. An item that is no element of a list leaves an empty
 * value in its place, since the graph's code expects the channel to be there. */
#include "format/json_out.h"
#include "format/msgpack_tree.h"
#include "importers/kit/payload.h"
#include "importers/kit/queries.h"
#include "importers/langgraph/langgraph.h"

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

bool mc_langgraph_is_item(const mc_record *record)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    return mc_value_get(saved_item(record, arena), "bytes");
}

/* Gives the rowid, the type and the blob. */
static sqlite3_stmt *find_row(mc_queries *queries, const mc_value *item, GError **error)
{
    mc_str thread = mc_value_get_str(item, "thread_id"),
           ns = mc_value_get_str(item, "checkpoint_ns");
    mc_str checkpoint = mc_value_get_str(item, "checkpoint_id");
    mc_str column = mc_value_get_str(item, "column");
    if (mc_str_is(column, "value"))
        return mc_query_row(queries, error,
                            "SELECT rowid, type, value FROM writes WHERE thread_id = ? AND "
                            "checkpoint_ns = ? AND checkpoint_id = ? AND task_id = ? AND idx = ?",
                            "ttttv", thread, ns, checkpoint, mc_value_get_str(item, "task_id"),
                            mc_value_get(item, "idx"));
    return mc_query_row(
        queries, error,
        "SELECT rowid, iif(?4 = 'metadata', 'json', type), iif(?4 = 'metadata', metadata, "
        "checkpoint) FROM checkpoints WHERE thread_id = ?1 AND checkpoint_ns = ?2 AND "
        "checkpoint_id "
        "= coalesce(?3, (SELECT max(checkpoint_id) FROM checkpoints WHERE thread_id = ?1 AND "
        "checkpoint_ns = ?2))",
        "tttt", thread, ns, checkpoint, column);
}

static bool store_blob(mc_queries *queries, mc_str column, int64_t rowid, bool as_text,
                       mc_str bytes, GError **error)
{
    const char *sql = mc_str_is(column, "value") ? "UPDATE writes SET value = ? WHERE rowid = ?"
                      : mc_str_is(column, "metadata")
                          ? "UPDATE checkpoints SET metadata = ? WHERE rowid = ?"
                          : "UPDATE checkpoints SET checkpoint = ? WHERE rowid = ?";
    return mc_query_run(queries, error, sql, as_text ? "ti" : "bi", bytes, rowid);
}

bool mc_langgraph_edit_item(mc_queries *queries, const mc_edit *edit, GError **error)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    const mc_value *before = saved_item(edit->before, arena),
                   *after = saved_item(edit->after, arena);
    const mc_value *item = before ? before : after;
    sqlite3_stmt *row = find_row(queries, item, error);
    if (!row)
        return !*error && (!after || mc_fail(error, MC_ERROR_NOT_FOUND,
                                             "thread %.*s has lost the "
                                             "checkpoint that held it",
                                             MC_STR_ARG(mc_value_get_str(item, "thread_id"))));
    bool as_text = sqlite3_column_type(row, 2) == SQLITE_TEXT;
    mc_str type = mc_sqlite_str(row, 1);
    g_autoptr(GString) out = g_string_new(NULL);
    blob b = {mc_langgraph_decode(type, mc_sqlite_str(row, 2), arena, error),
              !mc_str_is(type, "msgpack"), out};
    if (*error)
        return false;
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
    return !out->len ||
           store_blob(queries, mc_value_get_str(item, "column"), sqlite3_column_int64(row, 0),
                      as_text, mc_str_of_string(out), error);
}

typedef struct {
    const mc_value *string;
    mc_str text;
} change;

static void note_change(const mc_value *string, mc_str text, void *changes)
{
    change noted = {string, text};
    g_array_append_val((GArray *)changes, noted);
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

bool mc_langgraph_reword_item(const mc_record *record, mc_str text, GString *native, GError **error)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    g_autoptr(GArray) changes = g_array_new(FALSE, FALSE, sizeof(change));
    const mc_value *item = saved_item(record, arena);
    mc_str type = mc_value_get_str(item, "type"), bytes = mc_value_get_str(item, "bytes");
    const mc_value *original = mc_langgraph_decode(type, bytes, arena, error);
    if (!original || !mc_reword_strings(original, record->text, text, note_change, changes, error))
        return false;
    for (guint i = 0; i < changes->len; i++) {
        const change *next = &g_array_index(changes, change, i);
        g_autoptr(GString) out = g_string_new(NULL), string = g_string_new(NULL);
        blob b = {mc_langgraph_decode(type, bytes, arena, error), !mc_str_is(type, "msgpack"), out};
        if (!b.root)
            return false;
        if (b.is_json)
            mc_json_quote(string, next->text, false);
        else
            mc_msgpack_append_str(string, next->text);
        size_t steps = 0;
        walk(original, next->string, &steps);
        replace(&b, walk(b.root, NULL, &steps), mc_str_of_string(string));
        bytes = mc_arena_copy(arena, mc_str_of_string(out));
    }
    return mc_rows_set(native, record->native, MC_LANGGRAPH_ITEM, "bytes", bytes, error);
}
