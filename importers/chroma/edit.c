/* Repairs. The tables are changed directly. The vector index, which only Chroma can build, is told
 * through the queue: every id that an edit touches gets a last word there, its vector or a delete.
 * That also keeps the queue's greatest number from falling, after which Chroma would lose writes.
 */
#include "base/fault.h"
#include "format/bytes.h"
#include "importers/chroma/model.h"
#include "importers/kit/payload.h"
#include "os/file.h"

#include <errno.h>
#include <stdio.h>

typedef struct {
    mc_chroma_view view;
    mc_queries *queries;
    mc_arena *arena;
    GHashTable *vectors; /* of `mc_str *` by id: what each touched id should have if it is there */
    GPtrArray *touched;  /* the same ids, in order */
    bool rebuild;
} repair;

static void repair_clear(repair *r)
{
    mc_chroma_view_clear(&r->view);
    mc_arena_free(r->arena);
    g_hash_table_unref(r->vectors);
    g_ptr_array_unref(r->touched);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(repair, repair_clear)

static repair repair_of(mc_chroma *chroma, mc_chroma_collection *collection)
{
    return (repair){mc_chroma_view_of(chroma, collection),
                    &chroma->queries,
                    mc_arena_new(),
                    mc_str_table_new(g_free),
                    g_ptr_array_new(),
                    false};
}

static const mc_value *seq_value(repair *r, int64_t seq)
{
    mc_value *value = mc_value_new(r->arena, MC_VALUE_INTEGER);
    value->integer = seq;
    if (r->view.chroma->seq_is_blob) {
        uint64_t bytes = GUINT64_TO_BE((uint64_t)seq);
        *value =
            (mc_value){.type = MC_VALUE_BYTES,
                       .text = mc_arena_copy(r->arena, (mc_str){(char *)&bytes, sizeof bytes})};
    }
    return value;
}

static bool delete_rows(repair *r, int64_t rowid, GError **error)
{
    mc_queries *q = r->queries;
    return mc_query_run(q, error, "DELETE FROM embedding_metadata WHERE id = ?", "i", rowid) &&
           (!r->view.chroma->has_arrays ||
            mc_query_run(q, error, "DELETE FROM embedding_metadata_array WHERE id = ?", "i",
                         rowid)) &&
           mc_query_run(q, error, "DELETE FROM " MC_CHROMA_FTS " WHERE rowid = ?", "i", rowid) &&
           mc_query_run(q, error, "DELETE FROM embeddings WHERE id = ?", "i", rowid);
}

#define INSERT_METADATA(table)                                                                     \
    "INSERT INTO " table " (id, key, string_value, int_value, float_value, bool_value) VALUES "    \
    "(?1, ?2, iif(?4 = 's', ?3, NULL), iif(?4 = 'i', ?3, NULL), iif(?4 = 'f', ?3, NULL), "         \
    "iif(?4 = 'b', ?3, NULL))"

static bool insert_value(repair *r, const char *sql, int64_t rowid, mc_str key,
                         const mc_value *value, GError **error)
{
    const char *type = value->type == MC_VALUE_INTEGER ? "i"
                       : value->type == MC_VALUE_REAL  ? "f"
                       : value->type == MC_VALUE_BOOL  ? "b"
                                                       : "s";
    return mc_query_run(r->queries, error, sql, "itvt", rowid, key, value, mc_str_of(type));
}

/* `entry->rowid` is a preference: Chroma lists entries in that order. */
static bool insert_rows(repair *r, const mc_chroma_entry *entry, GError **error)
{
    if (!mc_query_run(r->queries, error,
                      "INSERT INTO embeddings (id, segment_id, embedding_id, seq_id, created_at) "
                      "VALUES (iif(?1 < 0 OR ?1 IN (SELECT id FROM embeddings), NULL, ?1), ?2, ?3, "
                      "?4, coalesce(?5, CURRENT_TIMESTAMP))",
                      "ittvt", entry->rowid, r->view.collection->table_segment, entry->id,
                      seq_value(r, r->view.chroma->last_seq), entry->created))
        return false;
    int64_t rowid = sqlite3_last_insert_rowid(r->queries->sqlite->db);
    mc_value_each (member, entry->metadata) {
        mc_value_each (item, member) {
            if (!insert_value(r, INSERT_METADATA("embedding_metadata_array"), rowid, member->name,
                              item, error))
                return false;
        }
        if (member->type != MC_VALUE_ARRAY &&
            !insert_value(r, INSERT_METADATA("embedding_metadata"), rowid, member->name, member,
                          error))
            return false;
    }
    mc_str document = mc_value_get_str(entry->metadata, MC_CHROMA_DOCUMENT);
    return !document.ptr || mc_query_run(r->queries, error,
                                         "INSERT OR REPLACE INTO " MC_CHROMA_FTS
                                         " (rowid, string_value) VALUES (?, ?)",
                                         "it", rowid, document);
}

/* Applies to the tables what they lack of the queue, so that nothing later overrides our edits. */
static bool catch_up(repair *r, GError **error)
{
    const GPtrArray *writes = r->view.collection->writes;
    for (guint i = 0; i < writes->len; i++) {
        mc_chroma_entry entry = {.id = ((const mc_chroma_write *)writes->pdata[i])->id};
        mc_chroma_queued *queued = g_hash_table_lookup(r->view.queued, &entry.id);
        if (!queued->pending)
            continue;
        mc_arena_reset(r->arena);
        if (!mc_chroma_find(&r->view, &entry, r->arena, error) ||
            (entry.rowid >= 0 && !delete_rows(r, entry.rowid, error)) ||
            (entry.metadata && !insert_rows(r, &entry, error)))
            return false;
        queued->pending = false;
    }
    return true;
}

/* Keeps the vector of `id` before the rows that hold it go. A known `vector` takes its place. */
static bool touch(repair *r, mc_str id, mc_str vector, GError **error)
{
    bool known = g_hash_table_contains(r->vectors, &id);
    if (!known && !vector.ptr)
        vector = mc_chroma_vector(&r->view, id, r->arena, error);
    mc_str *key = mc_str_key(id);
    if (!known)
        g_ptr_array_add(r->touched, key);
    if (known && !vector.ptr)
        g_free(key);
    else
        g_hash_table_insert(r->vectors, key, vector.ptr ? mc_str_key(vector) : NULL);
    return !*error;
}

/* A vector is an upsert, and none a delete. */
static bool enqueue(repair *r, mc_str id, mc_str vector, GError **error)
{
    return mc_query_run(
        r->queries, error,
        "INSERT INTO embeddings_queue (seq_id, operation, topic, id, vector, encoding) "
        "VALUES (?1, iif(?4 IS NULL, 3, 2), ?2, ?3, ?4, iif(?4 IS NULL, NULL, 'FLOAT32'))",
        "ittb", ++r->view.chroma->last_seq, r->view.collection->topic, id, vector);
}

static bool edit_entry(repair *r, const mc_edit *edit, const mc_value *saved, GError **error)
{
    mc_chroma_entry entry = {.id = mc_value_get_str(saved, "id")};
    mc_str vector = edit->after ? mc_value_get_str(saved, "vector") : MC_STR_NONE;
    int64_t dimensions = r->view.collection->dimensions,
            given = (int64_t)(vector.len / sizeof(float));
    if (given && dimensions && given != dimensions)
        return mc_fail(error, MC_ERROR_USAGE,
                       "the collection's vectors have %" G_GINT64_FORMAT
                       " dimensions, not %" G_GINT64_FORMAT,
                       dimensions, given);
    if (!touch(r, entry.id, vector, error) || !mc_chroma_find(&r->view, &entry, r->arena, error))
        return false;
    const mc_value *metadata = mc_value_get(saved, "metadata");
    if (entry.metadata && !edit->before) {
        g_autoptr(GString) there = g_string_new(NULL), wanted = g_string_new(NULL);
        mc_rows_append(there, entry.id, entry.metadata);
        mc_rows_append(wanted, entry.id, metadata);
        return g_string_equal(there, wanted) ||
               mc_fail(error, MC_ERROR_CONFLICT, "another entry has taken the id %.*s",
                       MC_STR_ARG(entry.id));
    }
    if (entry.rowid >= 0 && !delete_rows(r, entry.rowid, error))
        return false;
    if (!edit->after)
        return true;
    entry.rowid = entry.rowid >= 0 ? entry.rowid : edit->after->position;
    entry.created = mc_value_get_str(saved, "created_at");
    entry.metadata = (mc_value *)metadata;
    return insert_rows(r, &entry, error);
}

/* A vector that belongs to nothing can only be put back as a write that is at once deleted, and
 * only be removed by making the index anew. */
static bool edit_vector(repair *r, const mc_edit *edit, const mc_value *saved, GError **error)
{
    r->rebuild |= !edit->after;
    if (!edit->after)
        return true;
    mc_str id = mc_arena_join(r->arena, MC_STR("memcase-orphan"), '-', edit->after->key);
    return enqueue(r, id, mc_value_get_str(saved, "vector"), error) &&
           enqueue(r, id, MC_STR_NONE, error);
}

static bool edit_one(repair *r, const mc_edit *edit, GError **error)
{
    mc_arena_reset(r->arena);
    const mc_record *record = edit->after ? edit->after : edit->before;
    const mc_value *saved = mc_value_first(mc_rows_parse(record->native, r->arena, error));
    if (!saved)
        return *error ? false : mc_fail(error, MC_ERROR_CORRUPT, "a saved record is empty");
    if (mc_str_is(saved->name, MC_CHROMA_ENTRY))
        return edit_entry(r, edit, saved, error);
    if (mc_str_is(saved->name, MC_CHROMA_VECTOR))
        return edit_vector(r, edit, saved, error);
    mc_chroma *chroma = r->view.chroma;
    chroma->last_seq = MAX(chroma->last_seq, mc_value_get_integer(saved, "seq_id", 0));
    return touch(r, mc_value_get_str(saved, "id"), MC_STR_NONE, error) &&
           mc_sqlite_apply_edit(r->queries->sqlite, edit, error);
}

/* A new index should get a vector once: Chroma 1.5 fills it on several threads, and an update among
 * those writes can leave entries that no search reaches. The view does not show our own edits. */
static bool is_queued_already(repair *r, mc_str id, mc_str vector, GError **error)
{
    return r->rebuild && vector.ptr && !g_hash_table_contains(r->vectors, &id) &&
           mc_str_equal(vector, mc_chroma_carried_vector(&r->view, id, r->arena, error));
}

/* Gives `id` its last word, and drops the rows without metadata that this makes needless. */
static bool settle(repair *r, mc_str id, GError **error)
{
    mc_arena_reset(r->arena);
    bool live = !r->view.collection->dropped &&
                mc_query_row(r->queries, error,
                             "SELECT 1 FROM embeddings WHERE segment_id = ? AND embedding_id = ?",
                             "tt", r->view.collection->table_segment, id);
    const mc_str *kept = g_hash_table_lookup(r->vectors, &id);
    mc_str vector = !live || *error ? MC_STR_NONE
                    : kept          ? *kept
                                    : mc_chroma_vector(&r->view, id, r->arena, error);
    if (live && !vector.ptr && r->view.damage && !*error)
        return mc_fail(error, MC_ERROR_CORRUPT, "%s; mend it first with 'memcase reindex'",
                       r->view.damage->message);
    bool needless = !*error && is_queued_already(r, id, vector, error);
    if (*error || (!needless && !enqueue(r, id, vector, error)))
        return false;
    const mc_chroma_queued *queued = g_hash_table_lookup(r->view.queued, &id);
    for (const mc_chroma_write *write = queued ? queued->first : NULL; write;
         write = write->later) {
        if (!write->carries &&
            !mc_query_run(r->queries, error, "DELETE FROM embeddings_queue WHERE seq_id = ?", "i",
                          write->seq))
            return false;
    }
    return true;
}

/* With every vector in the queue, Chroma makes the index anew when it finds none. */
static bool touch_all(repair *r, GError **error)
{
    const mc_chroma_collection *collection = r->view.collection;
    mc_arena *names = r->view.chroma->arena;
    g_autoptr(GHashTable) listed = mc_str_table_new(NULL);
    g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(mc_str));
    for (guint i = 0; i < collection->writes->len; i++)
        g_array_append_val(ids, ((mc_chroma_write *)collection->writes->pdata[i])->id);
    sqlite3_stmt *select =
        mc_query(r->queries, error, "SELECT embedding_id FROM embeddings WHERE segment_id = ?", "t",
                 collection->table_segment);
    while (select && mc_sqlite_step(r->queries->sqlite, select, error)) {
        mc_str id = mc_arena_copy(names, mc_sqlite_str(select, 0));
        g_array_append_val(ids, id);
    }
    for (guint i = 0; !*error && i < ids->len; i++) {
        mc_str *id = &g_array_index(ids, mc_str, i);
        if (!g_hash_table_contains(r->vectors, id) && g_hash_table_add(listed, mc_str_key(*id)))
            g_ptr_array_add(r->touched, memcpy(mc_arena_alloc(names, sizeof *id), id, sizeof *id));
    }
    return !*error && mc_query_run(r->queries, error, "DELETE FROM max_seq_id WHERE segment_id = ?",
                                   "t", collection->vector_segment);
}

static bool finish(repair *r, GPtrArray *stale_folders, GError **error)
{
    const mc_chroma_collection *collection = r->view.collection;
    if (r->rebuild && !touch_all(r, error))
        return false;
    int64_t last_seq = r->view.chroma->last_seq;
    for (guint i = 0; i < r->touched->len; i++) {
        if (!settle(r, *(const mc_str *)r->touched->pdata[i], error))
            return false;
    }
    /* The row with the greatest number may have gone, and no other have come. */
    if (r->touched->len && r->view.chroma->last_seq == last_seq &&
        !enqueue(r, MC_STR("memcase-nothing"), MC_STR_NONE, error))
        return false;
    if (r->rebuild && collection->vector_segment.len)
        g_ptr_array_add(stale_folders, mc_str_dup(collection->vector_segment));
    return collection->dropped || !r->view.chroma->last_seq ||
           mc_query_run(r->queries, error, "INSERT OR REPLACE INTO max_seq_id VALUES (?, ?)", "tv",
                        collection->table_segment, seq_value(r, r->view.chroma->last_seq));
}

/* Renamed first, since Chroma cannot open half an index. */
static bool drop_folders(const char *parent, const GPtrArray *names, GError **error)
{
    for (guint i = 0; i < names->len; i++) {
        g_autofree char *folder = g_build_filename(parent, names->pdata[i], NULL);
        g_autofree char *aside = g_strconcat(folder, MC_DRAFT_SUFFIX, NULL);
        if (!g_uuid_string_is_valid(names->pdata[i]))
            continue;
        if (!mc_fault_point("drop a vector index", error) || !mc_file_remove(aside, error))
            return false;
        if (rename(folder, aside) < 0 && errno != ENOENT)
            return mc_fail_errno(error, "cannot remove %s", folder);
        if (!mc_file_remove(aside, error))
            return false;
    }
    return !names->len || mc_file_sync(parent, error);
}

static bool edit_stray_text(mc_queries *queries, const mc_edit *edit, GError **error)
{
    const mc_record *record = mc_edit_subject(edit);
    if (!edit->after)
        return mc_query_run(queries, error,
                            "DELETE FROM " MC_CHROMA_FTS " WHERE rowid = ? AND string_value = ?",
                            "it", record->position, record->text);
    /* Where its number has been taken, it goes below all that Chroma will ever use. */
    return mc_query_run(queries, error,
                        "INSERT INTO " MC_CHROMA_FTS " (rowid, string_value) SELECT iif(?1 IN "
                        "(SELECT id FROM embeddings UNION ALL SELECT id FROM " MC_CHROMA_FTS
                        "_content), (SELECT min(0, coalesce(min(id), 0)) - 1 FROM " MC_CHROMA_FTS
                        "_content), ?1), ?2 WHERE NOT EXISTS (SELECT 1 FROM " MC_CHROMA_FTS
                        "_content WHERE (id = ?1 OR id < 0) AND c0 = ?2)",
                        "it", record->position, record->text);
}

static bool edit_collection(mc_chroma *chroma, mc_chroma_collection *collection,
                            const GPtrArray *edits, GPtrArray *stale_folders, GError **error)
{
    g_auto(repair) r = repair_of(chroma, collection);
    r.rebuild = !edits;
    if (!catch_up(&r, error))
        return false;
    for (guint i = 0; edits && i < edits->len; i++) {
        if (!edit_one(&r, edits->pdata[i], error))
            return false;
    }
    return finish(&r, stale_folders, error);
}

static void free_list(void *list)
{
    g_ptr_array_unref(list);
}

static bool edit_database(mc_chroma *chroma, const GPtrArray *edits, GPtrArray *stale_folders,
                          GError **error)
{
    g_autoptr(GHashTable) groups = mc_str_table_new(free_list);
    for (guint i = 0; i < edits->len; i++) {
        const mc_edit *edit = edits->pdata[i];
        mc_str name = mc_edit_subject(edit)->container;
        if (mc_str_is(name, MC_CHROMA_FTS)) {
            if (!edit_stray_text(&chroma->queries, edit, error))
                return false;
            continue;
        }
        const char *part = memrchr(name.ptr, '#', name.len);
        name = part ? mc_str_between(name.ptr, part) : name;
        if (!g_hash_table_contains(groups, &name))
            g_hash_table_insert(groups, mc_str_key(name), g_ptr_array_new());
        g_ptr_array_add(g_hash_table_lookup(groups, &name), (void *)edit);
    }
    /* What a dropped collection left behind may be put back after the last of it has gone. */
    GHashTableIter each;
    void *name, *group;
    for (g_hash_table_iter_init(&each, groups); g_hash_table_iter_next(&each, &name, &group);) {
        if (!mc_chroma_expect(chroma, *(const mc_str *)name, error))
            return false;
    }
    for (guint i = 0; i < chroma->collections->len; i++) {
        mc_chroma_collection *collection = chroma->collections->pdata[i];
        if ((group = g_hash_table_lookup(groups, &collection->name)) &&
            !edit_collection(chroma, collection, group, stale_folders, error))
            return false;
    }
    return true;
}

/* Also names the folders that no collection has any more, and those left by a crash. */
static bool rebuild_database(mc_chroma *chroma, GPtrArray *stale_folders, GError **error)
{
    for (guint i = 0; i < chroma->collections->len; i++) {
        if (!edit_collection(chroma, chroma->collections->pdata[i], NULL, stale_folders, error))
            return false;
    }
    g_autoptr(GPtrArray) names = mc_file_list(chroma->folder, error);
    for (guint i = 0; names && i < names->len; i++) {
        const char *name = names->pdata[i];
        g_autofree char *header = g_build_filename(chroma->folder, name, "header.bin", NULL);
        if (g_str_has_suffix(name, MC_DRAFT_SUFFIX) || g_file_test(header, G_FILE_TEST_EXISTS))
            g_ptr_array_add(stale_folders, g_strndup(name, strcspn(name, ".")));
    }
    /* A delete is needed only while the queue has an earlier write of its id. */
    return names &&
           mc_query_run(&chroma->queries, error,
                        "DELETE FROM embeddings_queue WHERE operation = 3 AND seq_id < ? AND "
                        "(topic, id) NOT IN (SELECT topic, id FROM embeddings_queue "
                        "WHERE operation <> 3)",
                        "i", chroma->last_seq);
}

/* Makes `edits`, or without them rebuilds every index. */
static bool change(const mc_file *file, const GPtrArray *edits, GError **error)
{
    g_autoptr(GPtrArray) stale_folders = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(mc_sqlite) sqlite = mc_sqlite_edit(file->location, error);
    if (!sqlite)
        return false;
    if (!mc_chroma_version_known(sqlite))
        return mc_fail(error, MC_ERROR_UNSUPPORTED,
                       "%s is of a newer Chroma than this memcase knows", file->path);
    g_autoptr(mc_chroma) chroma = mc_chroma_open(sqlite, file, error);
    if (!chroma || !(edits ? edit_database(chroma, edits, stale_folders, error)
                           : rebuild_database(chroma, stale_folders, error)))
        return false;
    mc_queries_clear(&chroma->queries);
    return mc_sqlite_commit(sqlite, error) && drop_folders(chroma->folder, stale_folders, error);
}

static bool change_checked(const mc_file *file, const GPtrArray *edits, GError **error)
{
    g_autoptr(GError) failure = NULL;
    if (change(file, edits, &failure))
        return true;
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

mc_database *mc_chroma_open_database(const mc_store *store, const mc_file *file, bool to_change,
                                     GError **error)
{
    return file == mc_chroma_file(store) ? NULL
                                         : mc_sqlite_open_database(store, file, to_change, error);
}

static bool has_vector(const mc_record *record, mc_arena *arena)
{
    return mc_value_get_str(mc_chroma_saved(record, arena), "vector").ptr;
}

bool mc_chroma_can_apply(const mc_store *store G_GNUC_UNUSED, const mc_edit *edits, size_t count,
                         GError **error)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    for (const mc_edit *edit = edits; edit < edits + count; edit++, mc_arena_reset(arena)) {
        if (edit->before && edit->after && has_vector(edit->before, arena) &&
            !has_vector(edit->after, arena))
            return mc_fail(error, MC_ERROR_UNSUPPORTED,
                           "%s had lost its vector then, and Chroma needs one; go back to a "
                           "snapshot in which its index was whole",
                           MC_RECORD_REF(edit->before));
    }
    return true;
}

bool mc_chroma_apply(mc_store *store, const mc_edit *edits, size_t count, GError **error)
{
    const mc_file *file = mc_chroma_file(store);
    g_autoptr(GPtrArray) ours = g_ptr_array_new();
    g_autoptr(GArray) others = g_array_new(FALSE, FALSE, sizeof(mc_edit));
    for (size_t i = 0; i < count; i++) {
        if (file && mc_str_is(mc_edit_subject(&edits[i])->file, file->name))
            g_ptr_array_add(ours, (void *)&edits[i]);
        else
            g_array_append_val(others, edits[i]);
    }
    return (!ours->len || change_checked(file, ours, error)) &&
           (!others->len || mc_tables_apply(store, (mc_edit *)others->data, others->len, error));
}

bool mc_chroma_reindex(mc_store *store, GError **error)
{
    const mc_file *file = mc_chroma_file(store);
    return (!file || change_checked(file, NULL, error)) && mc_sqlite_reindex(store, error);
}

const mc_value *mc_chroma_saved(const mc_record *record, mc_arena *arena)
{
    return mc_value_get(mc_rows_parse(record->native, arena, NULL), MC_CHROMA_ENTRY);
}

bool mc_chroma_change(const mc_record *record, const mc_value *changes, mc_str vector,
                      GString *native, GError **error)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    const mc_value *entry = mc_chroma_saved(record, arena);
    if (!entry)
        return mc_fail(error, MC_ERROR_UNSUPPORTED, "a copy can be removed but not reworded");
    mc_value *held = (mc_value *)mc_value_get(entry, "vector");
    if (vector.ptr && held) {
        if (held->text.len && held->text.len != vector.len)
            return mc_fail(error, MC_ERROR_USAGE,
                           "the collection's vectors have %zu numbers, not %zu",
                           held->text.len / sizeof(float), vector.len / sizeof(float));
        held->type = MC_VALUE_BYTES;
        held->text = vector;
    }
    mc_value_each (member, mc_value_get(entry, "metadata")) {
        const mc_value *changed = mc_value_find(changes, member->name);
        if (changed ||
            (member->type == MC_VALUE_STRING && mc_str_equal(member->text, record->text)))
            ((mc_value *)member)->text = (changed ? changed : changes->first)->text;
    }
    mc_rows_append(native, entry->name, entry);
    return true;
}
