#include "format/json.h"
#include "importers/chroma/model.h"
#include "importers/kit/payload.h"
#include "importers/kit/tables.h"
#include "store/fields.h"

typedef struct {
    mc_reader *reader;
    const mc_file *file;
    mc_chroma_take_fn take;
    void *data;
    GString *native;
    /* Of the collection in hand: */
    mc_chroma_view *view;
    bool *slot_used;
} reading;

void mc_chroma_take(mc_reader *reader, mc_str collection G_GNUC_UNUSED, const mc_value *metadata,
                    mc_record *record, void *data G_GNUC_UNUSED)
{
    mc_payload_take(reader, metadata, MC_CHROMA_DOCUMENT,
                    mc_value_get_str(metadata, MC_CHROMA_DOCUMENT), MC_CHROMA_DOCUMENT, record);
}

static mc_str saved(reading *r, const char *table, const mc_value *row)
{
    if (!(r->reader->want & MC_WANT_NATIVE))
        return MC_STR_NONE;
    mc_rows_append(g_string_truncate(r->native, 0), mc_str_of(table), row);
    return mc_str_of_string(r->native);
}

static mc_value *row_with_vector(reading *r, mc_str vector)
{
    mc_arena *arena = r->reader->arena;
    mc_value *row = mc_value_new(arena, MC_VALUE_OBJECT),
             *bytes = mc_value_new_string(arena, vector);
    if (vector.ptr)
        bytes->type = MC_VALUE_BYTES;
    mc_value_set(row, "collection", r->view->collection->name, arena);
    mc_value_add(row, MC_STR("vector"), bytes);
    return row;
}

static void take(reading *r, const mc_value *metadata, mc_str id, mc_record *record)
{
    record->id = id;
    r->take(r->reader, r->view->collection->name, metadata, record, r->data);
    record->id = id;
    record->vector = MC_STR_NONE;
}

/* Notes what the entry's queue rows and vectors are later compared with. */
static void note_live(reading *r, const mc_record *record)
{
    mc_chroma_view *view = r->view;
    const mc_hnsw_entry *slot =
        r->slot_used && view->index ? mc_hnsw_find(view->index, record->key) : NULL;
    if (slot)
        r->slot_used[slot->slot] = true;
    mc_chroma_queued *queued = g_hash_table_lookup(view->queued, &record->key);
    if (queued && r->reader->want & MC_WANT_COPIES) {
        queued->live = true;
        queued->text_hash = mc_hash(record->text);
        queued->tenant = mc_arena_copy(view->chroma->arena, record->tenant);
        queued->owner = mc_arena_copy(view->chroma->arena, record->owner);
    }
}

static bool emit_entry(reading *r, mc_chroma_entry *entry, GError **error)
{
    mc_reader *reader = r->reader;
    const mc_chroma_collection *collection = r->view->collection;
    if (!mc_chroma_load(r->view, entry, reader->arena, error)) {
        mc_fail_in(error, "%s: entry %.*s", r->file->location, MC_STR_ARG(entry->id));
        return mc_reader_survive(reader, error);
    }
    if (!entry->metadata)
        return true;
    mc_record record = mc_reader_record(reader, r->file, collection->name);
    if (collection->dropped) {
        record.state = MC_STATE_COPY;
        record.where = MC_STR("a dropped collection");
    }
    take(r, entry->metadata, entry->id, &record);
    record.key = entry->id;
    record.position = entry->rowid;
    if (record.created == MC_TIME_NONE)
        record.created = mc_time_parse(entry->created);
    if (collection->dropped)
        record.flags |= MC_RECORD_ORPHAN;
    else
        note_live(r, &record);
    if (!collection->dropped && r->view->index && !mc_chroma_is_indexed(r->view, entry->id))
        record.flags |= MC_RECORD_UNINDEXED;

    if (reader->want & (MC_WANT_VECTOR | MC_WANT_NATIVE)) {
        if (!collection->dropped) /* then the vector is an orphan of its own */
            record.vector = mc_chroma_vector(r->view, entry->id, reader->arena, error);
        if (*error && !mc_reader_survive(reader, error))
            return false;
        record.lacks_vector = !collection->dropped && !record.vector.ptr;
        mc_value *row = row_with_vector(r, record.vector);
        mc_value_set(row, "id", entry->id, reader->arena);
        mc_value_set(row, "created_at", entry->created, reader->arena);
        mc_value_add(row, MC_STR("metadata"), entry->metadata);
        record.native = saved(r, MC_CHROMA_ENTRY, row);
    }
    return mc_reader_emit(reader, &record, entry->metadata, error);
}

static bool read_entries(reading *r, GError **error)
{
    mc_chroma_view *view = r->view;
    mc_queries *queries = &view->chroma->queries;
    enum { FEW_COLLECTIONS = 3 }; /* for which a whole scan each costs less than the index */
    const char *sql = view->chroma->collections->len <= FEW_COLLECTIONS
                          ? "SELECT id, embedding_id, created_at FROM embeddings WHERE +segment_id "
                            "= ? ORDER BY id"
                          : "SELECT id, embedding_id, created_at FROM embeddings WHERE id IN "
                            "(SELECT id FROM embeddings WHERE segment_id = ?) ORDER BY id";
    sqlite3_stmt *select = mc_query(queries, error, sql, "t", view->collection->table_segment);
    while (select && mc_sqlite_step(queries->sqlite, select, error)) {
        mc_arena_reset(r->reader->arena);
        mc_chroma_entry entry = {.id = mc_sqlite_str(select, 1),
                                 .created = mc_sqlite_str(select, 2),
                                 .rowid = sqlite3_column_int64(select, 0)};
        mc_chroma_queued *queued = g_hash_table_lookup(view->queued, &entry.id);
        if (queued)
            queued->seen = true;
        if (!emit_entry(r, &entry, error))
            return false;
    }
    for (guint i = 0; !*error && i < view->collection->writes->len; i++) {
        const mc_chroma_write *write = view->collection->writes->pdata[i];
        const mc_chroma_queued *queued = g_hash_table_lookup(view->queued, &write->id);
        r->reader->store->has_backlog |= queued->pending;
        if (write != queued->first || queued->seen || !queued->pending)
            continue;
        mc_arena_reset(r->reader->arena);
        if (!emit_entry(r, &(mc_chroma_entry){.id = write->id, .rowid = -1}, error))
            return false;
    }
    return !*error;
}

static mc_record copy_in(reading *r, const char *part)
{
    mc_str container =
        mc_arena_join(r->reader->arena, r->view->collection->name, '#', mc_str_of(part));
    mc_record record = mc_reader_record(r->reader, r->file, container);
    record.state = MC_STATE_COPY;
    return record;
}

static bool emit_orphan_vector(reading *r, mc_str vector, mc_str where, GError **error)
{
    if (!vector.ptr)
        return !*error;
    mc_record record = copy_in(r, "vectors");
    record.key = mc_content_key(vector, r->reader->arena);
    record.flags = MC_RECORD_ORPHAN;
    record.where = where;
    record.vector = vector;
    record.native = saved(r, MC_CHROMA_VECTOR, row_with_vector(r, vector));
    return mc_reader_emit(r->reader, &record, NULL, error);
}

static bool emit_queue_row(reading *r, const mc_chroma_write *write, GError **error)
{
    mc_reader *reader = r->reader;
    const mc_chroma_queued *queued = g_hash_table_lookup(r->view->queued, &write->id);
    sqlite3_stmt *select =
        mc_query_row(&r->view->chroma->queries, error,
                     "SELECT * FROM embeddings_queue WHERE seq_id = ?", "i", write->seq);
    if (!select)
        return !*error;
    const mc_value *row = mc_sqlite_row(select, 0, reader->arena);
    mc_str vector = mc_value_get_str(row, "vector");
    if (!write->carries)
        return queued->live || emit_orphan_vector(r, vector, MC_STR("queue"), error);

    const mc_value *metadata =
        mc_json_parse(mc_value_get_str(row, "metadata"), reader->arena, error);
    if (!metadata) {
        mc_fail_in(error, "%s: queue row %" G_GINT64_FORMAT, r->file->location, write->seq);
        return mc_reader_survive(reader, error);
    }
    mc_record record = copy_in(r, "queue");
    take(r, metadata, write->id, &record);
    if (!record.of_key.ptr) {
        record.of_container = r->view->collection->name;
        record.of_key = write->id;
    }
    if (!queued->live)
        record.flags |= MC_RECORD_ORPHAN;
    else if (record.text.len && mc_hash(record.text) != queued->text_hash)
        record.flags |= MC_RECORD_SUPERSEDED;
    /* An update holds only what it changed. */
    record.tenant = record.tenant.ptr ? record.tenant : queued->tenant;
    record.owner = record.owner.ptr ? record.owner : queued->owner;
    record.id = record.key = mc_arena_printf(reader->arena, "%" G_GINT64_FORMAT, write->seq);
    record.updated = mc_value_time(mc_value_get(row, "created_at"));
    record.where = MC_STR("queue");
    record.vector = vector;
    record.native = saved(r, MC_CHROMA_QUEUE, row);
    return mc_reader_emit(reader, &record, metadata, error);
}

static bool read_copies(reading *r, const mc_hnsw_entry *slots, size_t count, GError **error)
{
    mc_arena *arena = r->reader->arena;
    const mc_chroma_collection *collection = r->view->collection;
    for (guint i = 0; i < collection->writes->len; i++) {
        mc_arena_reset(arena);
        if (!emit_queue_row(r, collection->writes->pdata[i], error))
            return false;
    }
    for (size_t i = 0; i < count; i++) {
        if (r->slot_used[i])
            continue;
        mc_arena_reset(arena);
        mc_str vector = mc_hnsw_vector(r->view->index, &slots[i], collection->cosine, arena, error);
        if (!emit_orphan_vector(r, vector, MC_STR("vector index"), error))
            return false;
    }
    return true;
}

static bool read_collection(reading *r, mc_chroma *chroma, mc_chroma_collection *collection,
                            GError **error)
{
    g_auto(mc_chroma_view) view = mc_chroma_view_of(chroma, collection);
    mc_store *store = r->reader->store;
    bool is_mendable =
        view.damage && (store->status == MC_STATUS_OK || store->only_index_damaged) &&
        (view.damage->code == MC_ERROR_CORRUPT || view.damage->code == MC_ERROR_NOT_FOUND);
    if (view.damage && !mc_reader_survive(r->reader, &view.damage)) {
        g_propagate_error(error, g_steal_pointer(&view.damage));
        return false;
    }
    store->only_index_damaged |= is_mendable;
    bool copies = r->reader->want & MC_WANT_COPIES;
    size_t count = 0;
    const mc_hnsw_entry *slots = copies && view.index ? mc_hnsw_entries(view.index, &count) : NULL;
    g_autofree bool *slot_used = g_new0(bool, count);
    r->view = &view;
    r->slot_used = slot_used;
    bool ok = read_entries(r, error) && (!copies || read_copies(r, slots, count, error));
    r->view = NULL;
    r->slot_used = NULL;
    return ok || mc_reader_survive(r->reader, error);
}

/* A full-text row that says just what its entry does is part of that entry. These are the rest. */
static bool read_stray_texts(reading *r, mc_queries *queries, GError **error)
{
    mc_reader *reader = r->reader;
    sqlite3_stmt *select = mc_query(
        queries, error,
        "SELECT id, c0 AS string_value FROM " MC_CHROMA_FTS "_content f WHERE c0 <> '' AND "
        "NOT EXISTS (SELECT 1 FROM embedding_metadata m JOIN embeddings USING (id) WHERE "
        "m.id = f.id AND m.key = '" MC_CHROMA_DOCUMENT "' AND +m.string_value = f.c0)",
        "");
    while (select && mc_sqlite_step(queries->sqlite, select, error)) {
        mc_arena_reset(reader->arena);
        mc_record record = mc_reader_record(reader, r->file, MC_STR(MC_CHROMA_FTS));
        record.state = MC_STATE_COPY;
        record.flags = MC_RECORD_ORPHAN;
        record.where = MC_STR("full-text index");
        record.text = mc_sqlite_str(select, 1);
        record.position = sqlite3_column_int64(select, 0);
        record.native = saved(r, MC_CHROMA_FTS, mc_sqlite_row(select, 1, reader->arena));
        if (!mc_reader_emit(reader, &record, NULL, error))
            return false;
    }
    return !*error;
}

static bool salvage(mc_reader *reader, const char *table, const mc_value *row, mc_record *record)
{
    if (strcmp(table, MC_CHROMA_QUEUE) == 0) {
        const mc_value *metadata = mc_json_open(mc_value_get(row, "metadata"), reader->arena);
        mc_str text = mc_value_get_str(metadata, MC_CHROMA_DOCUMENT);
        mc_payload_take(reader, metadata, MC_CHROMA_DOCUMENT " data text_lemmatized",
                        text.ptr ? text : mc_value_get_str(metadata, "data"), "metadata", record);
        record->id = mc_value_get_str(row, "id");
    } else if (strcmp(table, MC_CHROMA_FTS "_content") == 0) {
        record->text = mc_value_get_str(row, "c0");
    } else if (mc_is_one_of(mc_value_get_str(row, "key"), MC_CHROMA_DOCUMENT " data") ||
               mc_is_prose(mc_value_get_str(row, "string_value"))) {
        record->text = mc_value_get_str(row, "string_value");
    }
    return record->text.len;
}

static bool read_database(reading *r, mc_sqlite *sqlite, GError **error)
{
    if (!mc_chroma_version_known(sqlite))
        return mc_sqlite_read_unknown(r->reader, r->file, sqlite, "Chroma", error);
    g_autoptr(mc_chroma) chroma = mc_chroma_open(sqlite, r->file, error);
    if (!chroma)
        return false;
    chroma->only_reading = true;
    chroma->has_arrays = mc_sqlite_integer(
        sqlite, chroma->has_arrays, "SELECT EXISTS (SELECT 1 FROM embedding_metadata_array)");
    for (guint i = 0; i < chroma->collections->len; i++) {
        if (!read_collection(r, chroma, chroma->collections->pdata[i], error))
            return false;
    }
    if (r->reader->want & MC_WANT_COPIES &&
        mc_sqlite_has_column(sqlite, MC_CHROMA_FTS "_content", "c0") &&
        !read_stray_texts(r, &chroma->queries, error) && !mc_reader_survive(r->reader, error))
        return false;
    return mc_sqlite_read_deleted(r->reader, r->file, sqlite, salvage, error);
}

bool mc_chroma_read(mc_reader *reader, const mc_file *file, mc_chroma_take_fn take_fields,
                    void *data, GError **error)
{
    g_autoptr(GString) native = g_string_new(NULL);
    g_autoptr(mc_sqlite) sqlite = mc_sqlite_open(file->location, error);
    reading r = {reader, file, take_fields, data, .native = native};
    return sqlite && read_database(&r, sqlite, error) && mc_sqlite_finish(sqlite, error);
}
