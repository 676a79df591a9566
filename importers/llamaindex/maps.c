#include "format/json.h"
#include "importers/llamaindex/llamaindex.h"

static void free_map(void *data)
{
    mc_llama_map *map = data;
    if (map->string)
        mc_splices_free(map->splices);
    g_hash_table_unref(map->members);
    g_free(map->name);
    g_free(map);
}

static void free_text(void *text)
{
    mc_textfile_free(text);
}

/* Takes `name`. */
static mc_llama_map *add_map(mc_llama *llama, const mc_file *file, mc_textfile *text, char *name,
                             const mc_value *value)
{
    mc_llama_map *map = g_new(mc_llama_map, 1);
    *map = (mc_llama_map){name, file, value, mc_str_table_new(NULL), text->splices, NULL, text};
    mc_value_each (member, value) {
        mc_str id = value->type == MC_VALUE_ARRAY ? member->text : member->name;
        g_hash_table_insert(map->members, mc_str_key(id), (void *)member);
    }
    g_ptr_array_add(llama->maps, map);
    return map;
}

static bool add_index(mc_llama *llama, const mc_file *file, mc_textfile *text,
                      const mc_value *index, GError **error)
{
    mc_str type = mc_value_get_str(index, "__type__");
    const mc_value *string = mc_value_get(index, "__data__");
    const mc_value *inner = mc_json_parse(mc_value_str(string), llama->arena, error);
    if (!inner)
        return false;
    const mc_value *ids = mc_str_is(type, "list")           ? mc_value_get(inner, "nodes")
                          : mc_str_is(type, "vector_store") ? mc_value_get(inner, "nodes_dict")
                                                            : NULL;
    if (mc_value_is(ids, MC_VALUE_ARRAY) || mc_value_is(ids, MC_VALUE_OBJECT)) {
        char *name = g_strdup_printf("index/%.*s", MC_STR_ARG(index->name));
        mc_llama_map *map = add_map(llama, file, text, name, ids);
        map->string = string;
        map->splices = mc_splices_new(string->text);
    } else if (!llama->other_index) {
        llama->other_index = g_strdup_printf("%.*s", MC_STR_ARG(type));
    }
    return true;
}

static bool add_file(mc_llama *llama, const mc_file *file, bool is_docstore, GError **error)
{
    mc_textfile *text = mc_textfile_open(file->location, error);
    if (!text)
        return false;
    g_ptr_array_add(llama->texts, text);
    const mc_value *root = mc_json_parse(text->text, llama->arena, error);
    if (!root)
        return mc_fail_in(error, "%s", file->location);
    mc_value_each (index, mc_value_get(root, "index_store/data")) {
        if (!add_index(llama, file, text, index, error))
            return mc_fail_in(error, "%s: index %.*s", file->location, MC_STR_ARG(index->name));
    }
    g_autofree char *base = g_path_get_basename(file->name);
    mc_value_each (map, root) {
        if (map->type != MC_VALUE_OBJECT)
            continue;
        if (is_docstore)
            add_map(llama, file, text, mc_str_dup(map->name), map);
        else if (g_str_has_suffix(base, MC_LLAMA_VECTORS))
            add_map(llama, file, text, g_strdup_printf("%s/%.*s", base, MC_STR_ARG(map->name)),
                    map);
    }
    return true;
}

mc_llama *mc_llama_open(const mc_store *store, mc_reader *reader, GError **error)
{
    g_autoptr(mc_llama) llama = g_new(mc_llama, 1);
    *llama = (mc_llama){mc_arena_new(), g_ptr_array_new_with_free_func(free_text),
                        g_ptr_array_new_with_free_func(free_map), NULL};
    for (guint i = 0; i < store->files->len; i++) {
        if (!add_file(llama, store->files->pdata[i], i == 0, error) &&
            (i == 0 || !reader || !mc_reader_survive(reader, error)))
            return NULL;
    }
    return g_steal_pointer(&llama);
}

void mc_llama_free(mc_llama *llama)
{
    if (!llama)
        return;
    g_ptr_array_unref(llama->maps);
    g_ptr_array_unref(llama->texts);
    mc_arena_free(llama->arena);
    g_free(llama->other_index);
    g_free(llama);
}

mc_llama_map *mc_llama_map_named(const mc_llama *llama, mc_str name)
{
    for (guint i = llama->maps->len; i-- > 0;) {
        mc_llama_map *map = llama->maps->pdata[i];
        if (mc_str_is(name, map->name))
            return map;
    }
    return NULL;
}

const mc_value *mc_llama_member(const mc_llama_map *map, mc_str id)
{
    return map ? g_hash_table_lookup(map->members, &id) : NULL;
}
