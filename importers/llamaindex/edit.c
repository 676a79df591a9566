#include "format/json.h"
#include "format/json_out.h"
#include "format/rows.h"
#include "importers/kit/payload.h"
#include "importers/llamaindex/llamaindex.h"
#include "store/whole_file.h"

/* How the list of one document's nodes is to change. */
typedef struct {
    const mc_value *saved;
    GPtrArray *added, *removed; /* of mc_str */
} document;

typedef struct {
    mc_llama *llama;
    GHashTable *by_id;
    GPtrArray *documents;
} repair;

static void free_document(void *data)
{
    document *d = data;
    g_ptr_array_unref(d->added);
    g_ptr_array_unref(d->removed);
    g_free(d);
}

static void add_member(const mc_llama_map *map, mc_str id, mc_str json)
{
    g_autoptr(GString) member = g_string_new(NULL);
    if (map->value->type == MC_VALUE_OBJECT) {
        mc_json_quote(member, id, true);
        g_string_append(member, ": ");
    }
    mc_splice_json_insert(map->splices, map->value, SIZE_MAX,
                          mc_str_of_string(mc_str_append(member, json)));
}

static void set_member(const mc_llama_map *map, mc_str id, mc_str json)
{
    const mc_value *member = mc_llama_member(map, id);
    if (member)
        mc_splice(map->splices, member->raw, json);
    else if (map)
        add_member(map, id, json);
}

static void drop_member(const mc_llama_map *map, mc_str id)
{
    const mc_value *member = mc_llama_member(map, id);
    if (member)
        mc_splice_json_remove(map->splices, map->value, member);
}

static void note_document(repair *r, const mc_value *saved, mc_str node, bool adding)
{
    mc_str id = mc_value_get_str(saved, "id");
    document *d = g_hash_table_lookup(r->by_id, &id);
    if (!d) {
        d = g_new(document, 1);
        *d = (document){saved, g_ptr_array_new_with_free_func(g_free),
                        g_ptr_array_new_with_free_func(g_free)};
        g_ptr_array_add(r->documents, d);
        g_hash_table_insert(r->by_id, mc_str_key(id), d);
    }
    d->saved = adding ? saved : d->saved;
    g_ptr_array_add(adding ? d->added : d->removed, mc_str_key(node));
}

static bool edit_node(repair *r, const mc_edit *edit, GError **error)
{
    mc_arena *arena = r->llama->arena;
    mc_str node = mc_edit_subject(edit)->key;
    const mc_value *before =
        edit->before ? mc_rows_parse(edit->before->native, arena, error) : NULL;
    const mc_value *after = edit->after ? mc_rows_parse(edit->after->native, arena, NULL) : NULL;
    if (edit->before && !before)
        return false;
    if (edit->after && !after)
        return mc_fail(error, MC_ERROR_CORRUPT, "the saved node %.*s is damaged", MC_STR_ARG(node));
    mc_value_each (row, before) {
        if (mc_value_find(after, row->name))
            continue;
        if (mc_str_is(row->name, MC_LLAMA_DOCUMENTS))
            note_document(r, row, node, false);
        else
            drop_member(mc_llama_map_named(r->llama, row->name), mc_value_get_str(row, "id"));
    }
    mc_value_each (row, after) {
        const mc_llama_map *map = mc_llama_map_named(r->llama, row->name);
        mc_str id = mc_value_get_str(row, "id"), json = mc_value_get_str(row, "json");
        const mc_value *member = mc_llama_member(map, id);
        if (!map)
            return mc_fail(error, MC_ERROR_NOT_FOUND, "the store no longer has %.*s",
                           MC_STR_ARG(row->name));
        if (mc_str_is(row->name, MC_LLAMA_DOCUMENTS))
            note_document(r, row, node, true);
        else if (!member || before)
            set_member(map, id, json);
        else
            return mc_fail(error, MC_ERROR_CONFLICT, "another node has taken the id %.*s",
                           MC_STR_ARG(id));
    }
    return true;
}

static void append_id(GString *list, mc_str id)
{
    mc_json_quote(list->len > 1 ? g_string_append(list, ", ") : list, id, true);
}

/* A document's own entries go with its last node, and come back with its first. */
static void edit_document(const repair *r, const document *d)
{
    const mc_llama_map *infos = mc_llama_map_named(r->llama, MC_STR(MC_LLAMA_DOCUMENTS));
    const mc_llama_map *hashes = mc_llama_map_named(r->llama, MC_STR(MC_LLAMA_HASHES));
    mc_str id = mc_value_get_str(d->saved, "id"), hash = mc_value_get_str(d->saved, "hash");
    const mc_value *listed = mc_value_get(mc_llama_member(infos, id), "node_ids");
    g_autoptr(GString) list = g_string_new("[");
    mc_value_each (node, listed) {
        if (!g_ptr_array_find_with_equal_func(d->removed, &node->text, mc_str_key_equal, NULL) &&
            !g_ptr_array_find_with_equal_func(d->added, &node->text, mc_str_key_equal, NULL))
            append_id(list, node->text);
    }
    for (guint i = 0; i < d->added->len; i++)
        append_id(list, *(const mc_str *)d->added->pdata[i]);
    if (list->len == 1) {
        drop_member(infos, id);
        drop_member(hashes, id);
        return;
    }
    g_string_append_c(list, ']');
    if (!d->added->len) {
        mc_splice(infos->splices, listed->raw, mc_str_of_string(list));
        return;
    }
    g_string_append(g_string_prepend(list, "{\"node_ids\": "), ", \"metadata\": ");
    g_string_append_c(mc_str_append(list, mc_value_get_str(d->saved, "metadata")), '}');
    set_member(infos, id, mc_str_of_string(list));
    if (hash.ptr)
        set_member(hashes, id, hash);
}

static bool save(const mc_llama *llama, bool docstore_first, GError **error)
{
    for (guint i = 0; i < llama->maps->len; i++) {
        const mc_llama_map *map = llama->maps->pdata[i];
        if (!map->string || mc_splices_empty(map->splices))
            continue;
        g_autoptr(GString) inner = g_string_new(NULL);
        mc_splices_write(map->splices, inner);
        mc_splice_json_string(map->text->splices, map->string, mc_str_of_string(inner));
    }
    for (guint i = 0, count = llama->texts->len; i < count; i++) {
        if (!mc_textfile_save(llama->texts->pdata[docstore_first ? i : count - 1 - i], error))
            return false;
    }
    return true;
}

/* Makes the insertions, or all the other edits. */
static bool apply_some(mc_store *store, const mc_edit *edits, size_t count, bool adding,
                       GError **error)
{
    size_t first = 0;
    while (first < count && !edits[first].before != adding)
        first++;
    if (first == count)
        return true;
    g_autoptr(mc_llama) llama = mc_llama_open(store, NULL, error);
    if (!llama)
        return false;
    g_autoptr(GHashTable) by_id = mc_str_table_new(NULL);
    g_autoptr(GPtrArray) documents = g_ptr_array_new_with_free_func(free_document);
    repair r = {llama, by_id, documents};
    for (size_t i = first; i < count; i++) {
        if (!edits[i].before == adding && !edit_node(&r, &edits[i], error))
            return false;
    }
    for (guint i = 0; i < documents->len; i++)
        edit_document(&r, documents->pdata[i]);
    /* A search fails on a vector whose node is missing, so the node comes first and goes last. */
    return save(llama, adding, error);
}

bool mc_llama_apply(mc_store *store, const mc_edit *edits, size_t count, GError **error)
{
    if (mc_edits_have_whole_file(edits, count))
        return mc_whole_files_apply(store, edits, count, error);
    return apply_some(store, edits, count, false, error) &&
           apply_some(store, edits, count, true, error);
}

bool mc_llama_reword(const mc_record *record, mc_str text, mc_str vector, GString *native,
                     GError **error)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    const mc_value *rows = mc_rows_parse(record->native, arena, error);
    mc_value_each (row, rows) {
        mc_value *json = (mc_value *)mc_value_get(row, "json");
        g_autoptr(GString) changed = g_string_new(NULL);
        if (json && mc_str_is(row->name, MC_LLAMA_NODES)) {
            g_autoptr(mc_splices) splices = mc_splices_new(json->text);
            const mc_value *node = mc_json_parse(json->text, arena, error);
            if (!node || !mc_splice_reworded(splices, node, record->text, text, error))
                return false;
            mc_splices_write(splices, changed);
        } else if (vector.ptr && mc_str_find(row->name, MC_STR("/" MC_LLAMA_EMBEDDINGS))) {
            mc_vector_append_json(changed, vector);
        }
        if (json && changed->len)
            json->text = mc_str_of_string(changed);
        mc_rows_append(native, row->name, row);
    }
    return rows;
}
