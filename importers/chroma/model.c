#include "importers/chroma/model.h"

#include "format/bytes.h"
#include "format/json.h"
#include "importers/kit/payload.h"

enum { FIRST_WITH_INTEGER_SEQ = 5 };

static int64_t migration(mc_sqlite *sqlite, const char *part)
{
    return mc_sqlite_integer(sqlite, 0, "SELECT max(version) FROM migrations WHERE dir = %Q", part);
}

bool mc_chroma_version_known(mc_sqlite *sqlite)
{
    return migration(sqlite, "sysdb") <= 10 && migration(sqlite, "metadb") <= 6 &&
           migration(sqlite, "embeddings_queue") <= 2;
}

static int64_t seq_at(sqlite3_stmt *row, int column)
{
    if (sqlite3_column_type(row, column) != SQLITE_BLOB)
        return sqlite3_column_int64(row, column);
    return (int64_t)mc_take_be(&(mc_cursor){.rest = mc_sqlite_str(row, column)}, sizeof(int64_t));
}

static mc_str kept(mc_chroma *chroma, sqlite3_stmt *row, int column)
{
    mc_str text = mc_sqlite_str(row, column);
    return mc_arena_copy(chroma->arena, text.ptr ? text : MC_STR(""));
}

static void free_collection(void *collection)
{
    g_ptr_array_unref(((mc_chroma_collection *)collection)->writes);
    g_free(collection);
}

static mc_chroma_collection *add_collection(mc_chroma *chroma, GHashTable *by_id, mc_str id)
{
    mc_chroma_collection *collection = g_new(mc_chroma_collection, 1);
    *collection = (mc_chroma_collection){
        .name = id,
        .id = id,
        .topic = mc_arena_join(chroma->arena, MC_STR("persistent://default/default"), '/', id),
        .table_segment = id,
        .dropped = true,
        .writes = g_ptr_array_new(),
    };
    g_ptr_array_add(chroma->collections, collection);
    g_hash_table_insert(by_id, mc_str_key(id), collection);
    return collection;
}

/* Version 1 keeps the space in one of two columns of JSON, and earlier ones among metadata. */
static bool is_cosine(mc_chroma *chroma, const mc_value *row, mc_str id, GError **error)
{
    static const char *const places[] = {
        "schema_str.keys.#embedding.float_list.vector_index.config.space",
        "config_json_str.vector_index.hnsw.space"};
    sqlite3_stmt *set = mc_query_row(&chroma->queries, error,
                                     "SELECT str_value FROM collection_metadata "
                                     "WHERE collection_id = ? AND key = 'hnsw:space'",
                                     "t", id);
    mc_str space = set ? mc_sqlite_str(set, 0) : MC_STR_NONE;
    g_autoptr(mc_arena) arena = mc_arena_new();
    for (size_t i = 0; i < G_N_ELEMENTS(places) && !space.ptr; i++)
        space = mc_value_str(mc_json_path(row, places[i], arena));
    return mc_str_is(space, "cosine");
}

static bool read_collections(mc_chroma *chroma, GHashTable *by_id, GError **error)
{
    mc_sqlite *sqlite = chroma->queries.sqlite;
    /* Names are unique only within a database; Chroma had no databases before 0.4.15. */
    const char *sql =
        mc_sqlite_has_table(sqlite, "databases")
            ? "SELECT c.id, coalesce(nullif(d.tenant_id || '/' || d.name || '/', "
              "'default_tenant/default_database/'), '') || c.name, c.* FROM collections c "
              "LEFT JOIN databases d ON d.id = c.database_id ORDER BY 2"
            : "SELECT id, name, * FROM collections ORDER BY 2";
    sqlite3_stmt *select = mc_query(&chroma->queries, error, sql, "");
    while (!*error && mc_sqlite_step(sqlite, select, error)) {
        mc_chroma_collection *collection = add_collection(chroma, by_id, kept(chroma, select, 0));
        const mc_value *row = mc_sqlite_row(select, 2, chroma->arena);
        collection->name = kept(chroma, select, 1);
        collection->dropped = false;
        collection->dimensions = mc_value_get_integer(row, "dimension", 0);
        collection->cosine = is_cosine(chroma, row, collection->id, error);
        if (mc_value_get_str(row, "topic").len)
            collection->topic = mc_arena_copy(chroma->arena, mc_value_get_str(row, "topic"));
    }
    return !*error;
}

static bool read_segments(mc_chroma *chroma, GHashTable *by_id, GError **error)
{
    sqlite3_stmt *select = mc_query(
        &chroma->queries, error,
        "SELECT s.id, s.collection, s.scope, m.seq_id FROM segments s "
        "LEFT JOIN max_seq_id m ON m.segment_id = s.id UNION ALL "
        "SELECT segment_id, segment_id, 'METADATA', NULL FROM (SELECT DISTINCT segment_id FROM "
        "embeddings) WHERE segment_id NOT IN (SELECT id FROM segments)",
        "");
    while (!*error && mc_sqlite_step(chroma->queries.sqlite, select, error)) {
        mc_str id = kept(chroma, select, 1);
        mc_chroma_collection *collection = g_hash_table_lookup(by_id, &id);
        collection = collection ? collection : add_collection(chroma, by_id, id);
        int64_t seq = seq_at(select, 3);
        chroma->last_seq = MAX(chroma->last_seq, seq);
        if (mc_str_is(mc_sqlite_str(select, 2), "VECTOR")) {
            collection->vector_segment = kept(chroma, select, 0);
            collection->vector_seq = seq;
        } else {
            collection->table_segment = kept(chroma, select, 0);
            collection->table_seq = seq;
        }
    }
    return !*error;
}

static bool read_queue(mc_chroma *chroma, GHashTable *by_id, GError **error)
{
    sqlite3_stmt *select =
        mc_query(&chroma->queries, error,
                 "SELECT seq_id, operation, topic, id, length(vector), " MC_CHROMA_CARRIES
                 " FROM embeddings_queue ORDER BY seq_id",
                 "");
    while (!*error && mc_sqlite_step(chroma->queries.sqlite, select, error)) {
        mc_str id = mc_map_part(mc_sqlite_str(select, 2), -1);
        mc_chroma_collection *collection = g_hash_table_lookup(by_id, &id);
        if (!collection)
            collection = add_collection(chroma, by_id, mc_arena_copy(chroma->arena, id));
        mc_chroma_write *write = mc_arena_alloc(chroma->arena, sizeof *write);
        *write = (mc_chroma_write){
            .seq = sqlite3_column_int64(select, 0),
            .op = (mc_chroma_op)(sqlite3_column_int(select, 1) & 3),
            .id = kept(chroma, select, 3),
            .has_vector = sqlite3_column_int64(select, 4) > 0,
            .carries = sqlite3_column_int(select, 5),
        };
        g_ptr_array_add(collection->writes, write);
        chroma->last_seq = MAX(chroma->last_seq, write->seq);
    }
    return !*error;
}

mc_chroma *mc_chroma_open(mc_sqlite *sqlite, const mc_file *file, GError **error)
{
    g_autoptr(mc_chroma) chroma = g_new(mc_chroma, 1);
    *chroma = (mc_chroma){
        .queries = mc_queries_of(sqlite),
        .folder = g_path_get_dirname(file->location),
        .has_arrays = mc_sqlite_has_table(sqlite, "embedding_metadata_array"),
        .has_booleans = mc_sqlite_has_column(sqlite, "embedding_metadata", "bool_value"),
        .seq_is_blob = migration(sqlite, "metadb") < FIRST_WITH_INTEGER_SEQ,
        .collections = g_ptr_array_new_with_free_func(free_collection),
        .arena = mc_arena_new(),
    };
    g_autoptr(GHashTable) by_id = mc_str_table_new(NULL);
    if (!read_collections(chroma, by_id, error) || !read_segments(chroma, by_id, error) ||
        !read_queue(chroma, by_id, error))
        return NULL;
    return g_steal_pointer(&chroma);
}

void mc_chroma_free(mc_chroma *chroma)
{
    if (!chroma)
        return;
    mc_queries_clear(&chroma->queries);
    g_ptr_array_unref(chroma->collections);
    mc_arena_free(chroma->arena);
    g_free(chroma->folder);
    g_free(chroma);
}

bool mc_chroma_expect(mc_chroma *chroma, mc_str name, GError **error)
{
    for (guint i = 0; i < chroma->collections->len; i++) {
        if (mc_str_equal(((mc_chroma_collection *)chroma->collections->pdata[i])->name, name))
            return true;
    }
    name = mc_arena_copy(chroma->arena, name);
    if (!g_uuid_string_is_valid(name.ptr))
        return mc_fail(error, MC_ERROR_NOT_FOUND,
                       "the collection %.*s is gone; create it again first", MC_STR_ARG(name));
    g_autoptr(GHashTable) by_id = mc_str_table_new(NULL);
    add_collection(chroma, by_id, name);
    return true;
}

static void open_index(mc_chroma_view *view)
{
    mc_str segment = view->collection->vector_segment;
    /* The name comes from the store, so it must not be able to lead out of the folder. */
    if (segment.len && !g_uuid_string_is_valid(segment.ptr)) {
        mc_fail(&view->damage, MC_ERROR_UNSUPPORTED, "the id of a vector segment is no UUID");
        return;
    }
    g_autofree char *folder =
        g_build_filename(view->chroma->folder, segment.len ? segment.ptr : "-", NULL);
    view->index = mc_hnsw_open(folder, &view->damage);
}

static void replay_vector(mc_chroma_queued *queued, const mc_chroma_write *write)
{
    bool stores = write->op == MC_CHROMA_UPSERT || queued->indexed == (write->op != MC_CHROMA_ADD);
    if (write->op == MC_CHROMA_DELETE) {
        queued->indexed = false;
    } else if (stores && write->has_vector) {
        queued->indexed = true;
        queued->vector_seq = write->seq;
    }
}

mc_chroma_view mc_chroma_view_of(mc_chroma *chroma, mc_chroma_collection *collection)
{
    mc_chroma_view view = {chroma, collection, .queued = mc_str_table_new(g_free)};
    open_index(&view);
    int64_t flushed = collection->vector_seq;
    if (!flushed && view.index)
        flushed = mc_hnsw_sequence(view.index);
    for (guint i = 0; i < collection->writes->len; i++) {
        mc_chroma_write *write = collection->writes->pdata[i];
        mc_chroma_queued *queued = g_hash_table_lookup(view.queued, &write->id);
        if (queued) {
            queued->last = queued->last->later = write;
        } else {
            queued = g_new(mc_chroma_queued, 1);
            *queued = (mc_chroma_queued){.first = write, .last = write};
            queued->indexed = view.index && mc_hnsw_find(view.index, write->id);
            g_hash_table_insert(view.queued, mc_str_key(write->id), queued);
        }
        queued->pending = !collection->dropped && write->seq > collection->table_seq;
        if (write->has_vector)
            queued->spare_seq = write->seq;
        if (write->seq > flushed)
            replay_vector(queued, write);
    }
    return view;
}

void mc_chroma_view_clear(mc_chroma_view *view)
{
    g_clear_pointer(&view->index, mc_hnsw_free);
    g_clear_pointer(&view->queued, g_hash_table_unref);
    g_clear_error(&view->damage);
}

/* Of a row with a key and then a string, an integer, a real and perhaps a boolean. */
static mc_value *typed_value(sqlite3_stmt *row, mc_arena *arena)
{
    if (sqlite3_column_type(row, 1) != SQLITE_NULL)
        return mc_value_new_string(arena, mc_arena_copy(arena, mc_sqlite_str(row, 1)));
    mc_value *value = mc_value_new(arena, MC_VALUE_NULL);
    if (sqlite3_column_type(row, 2) != SQLITE_NULL)
        *value = (mc_value){.type = MC_VALUE_INTEGER, .integer = sqlite3_column_int64(row, 2)};
    else if (sqlite3_column_type(row, 3) != SQLITE_NULL)
        *value = (mc_value){.type = MC_VALUE_REAL, .real = sqlite3_column_double(row, 3)};
    else if (sqlite3_column_type(row, 4) != SQLITE_NULL)
        *value = (mc_value){.type = MC_VALUE_BOOL, .integer = sqlite3_column_int(row, 4) != 0};
    return value;
}

static int compare_names(const void *a, const void *b)
{
    const mc_value *left = *(mc_value *const *)a, *right = *(mc_value *const *)b;
    return mc_str_compare(left->name, right->name);
}

/* Sorts by name. Of members with one name the last stays, unless it is null. */
static void tidy(mc_value *metadata)
{
    g_autoptr(GPtrArray) members = g_ptr_array_sized_new(metadata->count);
    for (mc_value *member = metadata->first; member; member = member->next)
        g_ptr_array_add(members, member);
    g_ptr_array_sort(members, compare_names);
    *metadata = (mc_value){.type = MC_VALUE_OBJECT};
    for (guint i = 0; i < members->len; i++) {
        mc_value *member = members->pdata[i];
        bool replaced = i + 1 < members->len && !compare_names(&member, &members->pdata[i + 1]);
        member->next = NULL;
        if (!replaced && member->type != MC_VALUE_NULL)
            mc_value_add(metadata, member->name, member);
    }
}

static bool load_arrays(mc_chroma *chroma, mc_chroma_entry *entry, mc_arena *arena, GError **error)
{
    sqlite3_stmt *select =
        mc_query(&chroma->queries, error,
                 "SELECT key, string_value, int_value, float_value, bool_value "
                 "FROM embedding_metadata_array WHERE id = ? ORDER BY key, rowid",
                 "i", entry->rowid);
    mc_value *array = NULL;
    while (select && mc_sqlite_step(chroma->queries.sqlite, select, error)) {
        mc_str key = mc_sqlite_str(select, 0);
        if (!array || !mc_str_equal(array->name, key))
            array = mc_value_add(entry->metadata, mc_arena_copy(arena, key),
                                 mc_value_new(arena, MC_VALUE_ARRAY));
        mc_value_add(array, MC_STR_NONE, typed_value(select, arena));
    }
    if (array)
        tidy(entry->metadata);
    return !*error;
}

#define METADATA_FROM(boolean)                                                                     \
    "SELECT key, string_value, int_value, float_value, " boolean ", id FROM embedding_metadata "   \
    "WHERE id >= ? ORDER BY id, key"

static bool load_tables(mc_chroma *chroma, mc_chroma_entry *entry, mc_arena *arena, GError **error)
{
    enum { ID = 5 };
    /* Entries are mostly read in order, so the last one's query is likely to be at this one. */
    sqlite3_stmt *row = g_steal_pointer(&chroma->ahead);
    if (!row || sqlite3_column_int64(row, ID) != entry->rowid)
        row =
            mc_query_row(&chroma->queries, error,
                         chroma->has_booleans ? METADATA_FROM("bool_value") : METADATA_FROM("NULL"),
                         "i", entry->rowid);
    entry->metadata = mc_value_new(arena, MC_VALUE_OBJECT);
    while (row && sqlite3_column_int64(row, ID) == entry->rowid) {
        mc_str key = mc_arena_copy(arena, mc_sqlite_str(row, 0));
        mc_value_add(entry->metadata, key, typed_value(row, arena));
        row = mc_sqlite_step(chroma->queries.sqlite, row, error) ? row : NULL;
    }
    chroma->ahead = chroma->only_reading ? row : NULL;
    return !*error && (!chroma->has_arrays || load_arrays(chroma, entry, arena, error));
}

/* A value from the queue's JSON, with its numbers typed as the tables would type them. */
static mc_value *from_json(const mc_value *json, mc_arena *arena)
{
    mc_value *value = mc_value_new(arena, MC_VALUE_NULL);
    if (json->type == MC_VALUE_NUMBER) {
        value->type = mc_value_integer(json, &value->integer) ? MC_VALUE_INTEGER : MC_VALUE_REAL;
        if (value->type == MC_VALUE_REAL)
            mc_value_real(json, &value->real);
    } else if (json->type == MC_VALUE_NUMBERS) {
        value->type = MC_VALUE_ARRAY;
        mc_value number = {.type = MC_VALUE_NUMBER};
        for (mc_str rest = {json->raw.ptr + 1, json->raw.len - 2};
             mc_str_next(&rest, ',', &number.text);)
            mc_value_add(value, MC_STR_NONE, from_json(&number, arena));
    } else if (json->type == MC_VALUE_ARRAY) {
        value->type = MC_VALUE_ARRAY;
        mc_value_each (item, json)
            mc_value_add(value, MC_STR_NONE, from_json(item, arena));
    } else if (json->type != MC_VALUE_OBJECT) {
        *value = (mc_value){.type = json->type, .text = json->text, .integer = json->integer};
    }
    return value;
}

static bool replay_write(mc_chroma *chroma, const mc_chroma_write *write, mc_chroma_entry *entry,
                         mc_arena *arena, GError **error)
{
    if (write->op == MC_CHROMA_DELETE)
        entry->metadata = NULL;
    if (write->op == MC_CHROMA_DELETE ||
        write->op == (entry->metadata ? MC_CHROMA_ADD : MC_CHROMA_UPDATE))
        return true;
    sqlite3_stmt *row = mc_query_row(
        &chroma->queries, error,
        "SELECT created_at, metadata FROM embeddings_queue WHERE seq_id = ?", "i", write->seq);
    if (!row)
        return !*error;
    if (!entry->metadata) {
        entry->metadata = mc_value_new(arena, MC_VALUE_OBJECT);
        entry->created = mc_arena_copy(arena, mc_sqlite_str(row, 0));
    }
    if (!write->carries)
        return true;
    const mc_value *json = mc_json_parse(mc_arena_copy(arena, mc_sqlite_str(row, 1)), arena, error);
    if (!json)
        return mc_fail_in(error, "queue row %" G_GINT64_FORMAT, write->seq);
    mc_value_each (member, json)
        mc_value_add(entry->metadata, member->name, from_json(member, arena));
    tidy(entry->metadata);
    return true;
}

bool mc_chroma_load(mc_chroma_view *view, mc_chroma_entry *entry, mc_arena *arena, GError **error)
{
    entry->metadata = NULL;
    if (entry->rowid >= 0 && !load_tables(view->chroma, entry, arena, error))
        return false;
    const mc_chroma_queued *queued = g_hash_table_lookup(view->queued, &entry->id);
    const mc_chroma_write *write = queued && queued->pending ? queued->first : NULL;
    for (; write; write = write->later) {
        if (write->seq > view->collection->table_seq &&
            !replay_write(view->chroma, write, entry, arena, error))
            return false;
    }
    return true;
}

bool mc_chroma_find(mc_chroma_view *view, mc_chroma_entry *entry, mc_arena *arena, GError **error)
{
    sqlite3_stmt *row = mc_query_row(
        &view->chroma->queries, error,
        "SELECT id, created_at FROM embeddings WHERE segment_id = ? AND embedding_id = ?", "tt",
        view->collection->table_segment, entry->id);
    entry->rowid = row ? sqlite3_column_int64(row, 0) : -1;
    entry->created = row ? mc_arena_copy(arena, mc_sqlite_str(row, 1)) : MC_STR_NONE;
    return !*error && mc_chroma_load(view, entry, arena, error);
}

bool mc_chroma_is_indexed(const mc_chroma_view *view, mc_str id)
{
    const mc_chroma_queued *queued = g_hash_table_lookup(view->queued, &id);
    return queued ? queued->indexed : view->index && mc_hnsw_find(view->index, id);
}

static mc_str queued_vector(mc_chroma *chroma, int64_t seq, mc_arena *arena, GError **error)
{
    sqlite3_stmt *row = mc_query_row(
        &chroma->queries, error, "SELECT vector FROM embeddings_queue WHERE seq_id = ?", "i", seq);
    return row ? mc_arena_copy(arena, mc_sqlite_str(row, 0)) : MC_STR_NONE;
}

mc_str mc_chroma_vector(mc_chroma_view *view, mc_str id, mc_arena *arena, GError **error)
{
    const mc_chroma_queued *queued = g_hash_table_lookup(view->queued, &id);
    int64_t seq = !queued ? 0 : queued->indexed ? queued->vector_seq : queued->spare_seq;
    if (seq)
        return queued_vector(view->chroma, seq, arena, error);
    const mc_hnsw_entry *entry = view->index ? mc_hnsw_find(view->index, id) : NULL;
    return entry ? mc_hnsw_vector(view->index, entry, view->collection->cosine, arena, error)
                 : MC_STR_NONE;
}

mc_str mc_chroma_carried_vector(mc_chroma_view *view, mc_str id, mc_arena *arena, GError **error)
{
    const mc_chroma_queued *queued = g_hash_table_lookup(view->queued, &id);
    mc_chroma_queued anew = {0};
    for (const mc_chroma_write *write = queued ? queued->first : NULL; write;
         write = write->later) {
        if (write->carries)
            replay_vector(&anew, write);
    }
    return anew.indexed ? queued_vector(view->chroma, anew.vector_seq, arena, error) : MC_STR_NONE;
}
