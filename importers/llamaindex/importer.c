#include "format/json.h"
#include "format/rows.h"
#include "importers/kit/payload.h"
#include "importers/kit/text_store.h"
#include "importers/llamaindex/llamaindex.h"
#include "os/file.h"

/* LlamaIndex's own codes. */
#define SOURCE_RELATION "1"
#define CHILD_RELATION "5"
#define DOCUMENT_TYPE "4"

static mc_bid probe(const mc_source *source)
{
    mc_str text = mc_str_trim(mc_source_text(source));
    return mc_str_has_prefix(text, MC_STR("{")) &&
                   mc_str_has_prefix(mc_str_trim(mc_str_skip(text, 1)), MC_STR("\"docstore/"))
               ? MC_BID_CERTAIN
               : MC_BID_NONE;
}

static void claim(mc_store *store, const mc_source *source)
{
    const char *location = mc_source_file(source)->location;
    g_autofree char *folder = g_path_get_dirname(location);
    g_autoptr(GPtrArray) names =
        g_str_has_suffix(location, "/" MC_LLAMA_DOCSTORE) ? mc_file_list(folder, NULL) : NULL;
    for (guint i = 0; names && i < names->len; i++) {
        const char *name = names->pdata[i];
        bool graph = strcmp(name, "graph_store.json") == 0;
        if (!graph && strcmp(name, MC_LLAMA_INDEXES) != 0 &&
            !g_str_has_suffix(name, MC_LLAMA_VECTORS))
            continue;
        /* A graph with anything in it is left to be read as any JSON is. */
        const mc_source *near = mc_source_near(source, name);
        if (near &&
            (!graph || mc_source_file(near)->info.st_size <= (off_t)sizeof "{\"graph_dict\": {}}"))
            mc_source_claim(near, store);
    }
    if (names)
        mc_source_claim_folder(source, store, folder);
}

typedef struct {
    mc_reader *reader;
    const mc_llama *llama;
    GString *native;
    bool has_index, has_vectors;
} reading;

typedef struct {
    bool indexed, in_vector_index;
    const mc_value *vector;
} presence;

static bool is_embeddings(const mc_llama_map *map)
{
    return g_str_has_suffix(map->name, "/" MC_LLAMA_EMBEDDINGS);
}

/* Also saves what each map has under `id`. */
static presence gather(reading *r, mc_str id)
{
    mc_arena *arena = r->reader->arena;
    presence found = {0};
    g_string_truncate(r->native, 0);
    for (guint i = 0; i < r->llama->maps->len; i++) {
        const mc_llama_map *map = r->llama->maps->pdata[i];
        const mc_value *member = mc_llama_member(map, id);
        if (!member || strcmp(map->name, MC_LLAMA_DOCUMENTS) == 0)
            continue;
        found.indexed |= map->string != NULL;
        found.in_vector_index |= map->string && map->value->type == MC_VALUE_OBJECT;
        found.vector = is_embeddings(map) ? member : found.vector;
        if (r->reader->want & MC_WANT_NATIVE) {
            mc_value *row = mc_value_new(arena, MC_VALUE_OBJECT);
            mc_value_set(row, "id", id, arena);
            mc_value_set(row, "json", member->raw, arena);
            mc_rows_append(r->native, mc_str_of(map->name), row);
        }
    }
    return found;
}

static void save_document(reading *r, mc_str node, mc_str id)
{
    mc_arena *arena = r->reader->arena;
    const mc_value *info =
        mc_llama_member(mc_llama_map_named(r->llama, MC_STR(MC_LLAMA_DOCUMENTS)), id);
    const mc_value *hash =
        mc_llama_member(mc_llama_map_named(r->llama, MC_STR(MC_LLAMA_HASHES)), id);
    const mc_value *metadata = mc_value_get(info, "metadata");
    bool listed = false;
    mc_value_each (member, mc_value_get(info, "node_ids"))
        listed |= mc_str_equal(member->text, node);
    if (!listed)
        return;
    mc_value *row = mc_value_new(arena, MC_VALUE_OBJECT);
    mc_value_set(row, "id", id, arena);
    mc_value_set(row, "metadata", metadata ? metadata->raw : MC_STR("{}"), arena);
    mc_value_set(row, "hash", hash ? hash->raw : MC_STR_NONE, arena);
    mc_rows_append(r->native, MC_STR(MC_LLAMA_DOCUMENTS), row);
}

static bool emit(reading *r, mc_record *record, const presence *found, const mc_value *payload,
                 GError **error)
{
    if (r->reader->want & MC_WANT_VECTOR)
        record->vector = mc_value_vector(found->vector, r->reader->arena);
    if (r->reader->want & MC_WANT_NATIVE)
        record->native = mc_str_of_string(r->native);
    return mc_reader_emit(r->reader, record, payload, error);
}

static bool emit_node(reading *r, const mc_llama_map *nodes, const mc_value *node, GError **error)
{
    mc_reader *reader = r->reader;
    mc_arena_reset(reader->arena);
    const mc_value *data = mc_json_open(mc_value_get(node, "__data__"), reader->arena);
    const mc_value *related = mc_value_get(data, "relationships");
    if (!mc_value_is(data, MC_VALUE_OBJECT)) {
        mc_reader_problem(reader, "node %.*s is damaged", MC_STR_ARG(node->name));
        return true;
    }
    mc_str text = mc_value_get_str(data, "text");
    text = text.ptr ? text : mc_value_get_str(mc_value_get(data, "text_resource"), "text");
    mc_record record = mc_reader_record(reader, nodes->file, MC_STR("nodes"));
    mc_payload_take(reader, mc_value_get(data, "metadata"), "", text, "text", &record);
    record.id = record.key = node->name;

    presence found = gather(r, node->name);
    if (reader->want & MC_WANT_NATIVE)
        save_document(r, node->name,
                      mc_value_get_str(mc_value_get(related, SOURCE_RELATION), "node_id"));
    /* A delete leaves the node here. Whole documents and parent nodes never were in an index. */
    if (r->has_index && !found.indexed && !mc_value_get(related, CHILD_RELATION) &&
        !mc_str_is(mc_value_get_str(node, "__type__"), DOCUMENT_TYPE)) {
        record.state = MC_STATE_COPY;
        record.flags |= MC_RECORD_ORPHAN;
        record.where = MC_STR("docstore, in no index");
    } else if (r->has_vectors && found.in_vector_index && !found.vector) {
        record.flags |= MC_RECORD_UNINDEXED;
    }
    return emit(r, &record, &found, data, error);
}

static bool emit_orphans(reading *r, const mc_llama_map *nodes, GError **error)
{
    g_autoptr(GHashTable) seen = mc_str_table_new(NULL);
    for (guint i = 0; i < r->llama->maps->len; i++) {
        const mc_llama_map *map = r->llama->maps->pdata[i];
        /* Where the vectors are in a server, an index may list what the docstore never had. */
        if (!is_embeddings(map) && !(map->string && r->has_vectors))
            continue;
        mc_value_each (member, map->value) {
            mc_str id = map->value->type == MC_VALUE_ARRAY ? member->text : member->name;
            if (mc_llama_member(nodes, id) || !g_hash_table_add(seen, mc_str_key(id)))
                continue;
            mc_arena_reset(r->reader->arena);
            presence found = gather(r, id);
            mc_record record = mc_reader_record(r->reader, nodes->file, MC_STR("index"));
            record.key = id;
            record.state = MC_STATE_COPY;
            record.flags = MC_RECORD_ORPHAN;
            record.where = found.vector ? MC_STR("vector store") : MC_STR("index");
            if (!emit(r, &record, &found, NULL, error))
                return false;
        }
    }
    return true;
}

static bool read_store(mc_reader *reader, GError **error)
{
    g_autoptr(mc_llama) llama = mc_llama_open(reader->store, reader, error);
    if (!llama)
        return false;
    g_autoptr(GString) native = g_string_new(NULL);
    reading r = {reader, llama, .native = native};
    for (guint i = 0; i < llama->maps->len; i++) {
        const mc_llama_map *map = llama->maps->pdata[i];
        r.has_index |= map->string && !llama->other_index;
        r.has_vectors |= is_embeddings(map) && map->value->count;
    }
    if (llama->other_index && !reader->store->read_only)
        reader->store->read_only =
            g_strdup_printf("it has an index of the type '%s', which only LlamaIndex can change",
                            llama->other_index);
    const mc_llama_map *nodes = mc_llama_map_named(llama, MC_STR(MC_LLAMA_NODES));
    if (!nodes) {
        mc_store_warn(reader->store,
                      "the docstore has no nodes; their text is in the vector store");
        return true;
    }
    mc_value_each (node, nodes->value) {
        if (!emit_node(&r, nodes, node, error))
            return false;
    }
    return !(reader->want & MC_WANT_COPIES) || emit_orphans(&r, nodes, error);
}

/* Whether each saved row of `record` is from one side of the edit or the other. */
static bool is_torn(const mc_record *record, const mc_edit *edit)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    g_autoptr(GString) bytes = g_string_new(NULL);
    const mc_value *rows = mc_rows_parse(record->native, arena, NULL);
    mc_value_each (row, rows) {
        mc_rows_append(g_string_truncate(bytes, 0), row->name, row);
        if (!(edit->before && mc_str_find(edit->before->native, mc_str_of_string(bytes))) &&
            !(edit->after && mc_str_find(edit->after->native, mc_str_of_string(bytes))))
            return false;
    }
    return rows;
}

const mc_importer mc_importer_llamaindex = {
    .name = "llamaindex",
    .probe = probe,
    .claim = claim,
    .read = read_store,
    .apply = mc_llama_apply,
    .replaces_file = true,
    .reword = mc_llama_reword,
    .reindex = mc_text_reindex,
    .guard = mc_guard_files,
    .clients_cache = true,
    .is_torn = is_torn,
};
