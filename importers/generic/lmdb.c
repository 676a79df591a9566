#include "importers/generic/lmdb.h"
#include "format/json.h"
#include "format/lmdb_file.h"
#include "format/msgpack.h"
#include "store/blob_check.h"
#include "store/fields.h"
#include "store/items.h"
#include "store/own_data.h"
#include "store/peel.h"

static mc_bid lmdb_probe(const mc_source *source)
{
    return mc_lmdb_format(mc_source_head(source)) ? MC_BID_FORMAT : MC_BID_NONE;
}

static void lmdb_claim(mc_store *store, const mc_source *source)
{
    const mc_file *file = mc_source_file(source);
    g_autofree char *folder = g_path_get_dirname(file->location);
    g_autofree char *lock = g_strconcat(file->name, "-lock", NULL);
    bool in_folder = mc_lmdb_in_folder(file->location);
    mc_source_claim_beside(mc_source_near(source, in_folder ? "lock.mdb" : lock), store);
    if (in_folder)
        mc_source_claim_folder(source, store, folder);
    if (mc_lmdb_format(mc_source_head(source)) != 1)
        store->read_only = g_strdup_printf(
            "it is in LMDB data format %u, as the npm package writes it, and memcase reads only "
            "format 1; export it as JSON Lines",
            mc_lmdb_format(mc_source_head(source)));
}

/* What the first pass learns of one key, in whichever databases it occurs. */
typedef struct {
    const char *database; /* of its record, or NULL */
    uint64_t vector_at;
    uint32_t vector_size;
} key_facts;

typedef struct {
    mc_reader *reader;
    mc_lmdb *lmdb;
    GHashTable *keys; /* of key_facts, by the key's hash; only where copies or vectors are wanted */
    GStringChunk *names;
    mc_tally *seen; /* keys with their values */
    GString *native;
    const mc_lmdb_entry *entry; /* the one being emitted */
    bool listed;                /* the latest one taken is JSON with a list of records */
} reading;

static bool is_text(mc_str bytes)
{
    for (size_t i = 0; i < bytes.len; i++) {
        if ((uint8_t)bytes.ptr[i] < ' ' && !strchr("\t\n\r\033", bytes.ptr[i]))
            return false;
    }
    return g_utf8_validate_len(bytes.ptr, bytes.len, NULL);
}

static mc_str readable(mc_str key, mc_arena *arena)
{
    return is_text(key)
               ? key
               : mc_str_of(mc_hex(key.ptr, key.len, mc_arena_alloc(arena, 2 * key.len + 1)));
}

/* NULL for bytes that are none of JSON, text, msgpack and a pickle. */
static const mc_value *decode(mc_str bytes, mc_arena *arena)
{
    if (!is_text(bytes))
        return mc_blob_decode(bytes, arena);
    const mc_value *value = mc_json_parse(bytes, arena, NULL);
    return value ? value : mc_value_new_string(arena, bytes);
}

static bool is_word(mc_str text)
{
    for (size_t i = 0; i < text.len; i++) {
        if (g_ascii_isdigit(text.ptr[i]) || strchr("/:_@", text.ptr[i]))
            return false;
    }
    return text.len;
}

static bool take_record(reading *r, const mc_lmdb_entry *entry, const mc_value *value,
                        mc_record *record)
{
    mc_arena *arena = r->reader->arena;
    *record = mc_reader_record(r->reader, mc_store_first_file(r->reader->store),
                               entry->database.ptr ? readable(entry->database, arena) : MC_STR(""));
    record->key = readable(entry->key, arena);
    record->is_loose = true;
    r->listed = false;
    if (!value || value->type == MC_VALUE_STRING) {
        const mc_value *plain = value ?: &(mc_value){.type = MC_VALUE_BYTES, .text = entry->value};
        mc_peeled peeled = mc_may_peel(plain) ? mc_peel(plain, arena) : (mc_peeled){0};
        if (peeled.is_partial)
            mc_blob_report(r->reader, record->container);
        bool is_said =
            value && (mc_is_prose(value->text) || mc_fields_banned_in(r->reader, value) ||
                      (!entry->duplicates && is_word(value->text)));
        record->text = is_said || !peeled.prose.len ? mc_value_str(value) : peeled.prose;
        record->other_text = is_said ? peeled.prose : MC_STR_NONE;
        return is_said || peeled.prose.len;
    }
    const mc_value *text;
    r->listed = mc_items_take(r->reader, value, record, &text) && !entry->duplicates &&
                is_text(entry->value);
    if (!r->listed && !record->text.len)
        text = mc_fields_take_banned(r->reader, value, record);
    record->has_own_data =
        r->reader->want & MC_WANT_NATIVE &&
        mc_own_data_in_object(value, text, record,
                              record->container.len ? record->container : record->key);
    return record->text.len || r->listed;
}

static key_facts *facts_of(const reading *r, mc_str key)
{
    return g_hash_table_lookup(r->keys, GSIZE_TO_POINTER(mc_hash(key)));
}

static bool looks_like_vector(mc_str bytes)
{
    return bytes.len >= 2 * sizeof(float) && bytes.len % sizeof(float) == 0;
}

static bool learn_key(const mc_lmdb_entry *entry, void *data, GError **error G_GNUC_UNUSED)
{
    reading *r = data;
    mc_arena_reset(r->reader->arena);
    const mc_value *value = decode(entry->value, r->reader->arena);
    mc_record record;
    bool is_record = take_record(r, entry, value, &record);
    if (!is_record && (value || !looks_like_vector(entry->value)))
        return true;
    key_facts *facts = facts_of(r, entry->key);
    if (!facts)
        g_hash_table_insert(r->keys, GSIZE_TO_POINTER(mc_hash(entry->key)),
                            facts = g_new0(key_facts, 1));
    if (is_record && !facts->database) {
        facts->database = g_string_chunk_insert_const(
            r->names, mc_arena_copy(r->reader->arena, record.container).ptr);
    } else if (!is_record) {
        facts->vector_at = entry->offset;
        facts->vector_size = (uint32_t)entry->value.len;
    }
    return true;
}

static bool is_among_vectors(const mc_lmdb_entry *entry)
{
    return mc_str_find(entry->database, MC_STR("vec")) ||
           mc_str_find(entry->database, MC_STR("embed"));
}

/* An entry without text goes with the record whose key it has, or whose key is its value. */
static bool take_copy(const reading *r, const mc_lmdb_entry *entry, mc_record *record)
{
    mc_arena *arena = r->reader->arena;
    const key_facts *by_value = facts_of(r, entry->value), *by_key = facts_of(r, entry->key);
    bool points = by_value && by_value->database;
    const key_facts *facts = points ? by_value : by_key;
    if (!facts || (!facts->database && !is_among_vectors(entry)))
        return false;
    record->state = MC_STATE_COPY;
    record->text = MC_STR("");
    record->where = record->container;
    record->of_container = mc_str_of(facts->database);
    record->of_key = readable(points ? entry->value : entry->key, arena);
    record->flags |= facts->database ? 0 : MC_RECORD_ORPHAN;
    return true;
}

static void add_vector(const reading *r, const mc_lmdb_entry *entry, mc_record *record)
{
    const key_facts *facts = facts_of(r, entry->key);
    if (!facts || !facts->vector_size || record->vector.len || entry->duplicates)
        return;
    char *vector = mc_arena_alloc(r->reader->arena, facts->vector_size);
    if (mc_lmdb_read(r->lmdb, facts->vector_at, vector, facts->vector_size))
        record->vector = (mc_str){vector, facts->vector_size};
}

static uint32_t count_entry(const reading *r, const mc_lmdb_entry *entry)
{
    return mc_tally_add(r->seen, mc_hash(entry->key) * 31 + mc_hash(entry->value));
}

static mc_str native_of(GString *native, const mc_lmdb_entry *entry, mc_str bytes)
{
    mc_msgpack_append_str(g_string_truncate(native, 0), entry->database);
    mc_msgpack_append_str(native, entry->key);
    mc_msgpack_append_str(native, bytes);
    return mc_str_of_string(native);
}

/* A whole entry is an item without a path. */
static bool emit_item(mc_record *record, const mc_item *item, const mc_value *payload, void *data,
                      GError **error)
{
    const reading *r = data;
    if (r->reader->want & MC_WANT_NATIVE) {
        native_of(r->native, r->entry, item->bytes);
        if (item->path.len)
            mc_msgpack_append_str(r->native, item->path);
        record->native = mc_str_of_string(r->native);
    }
    return mc_reader_emit(r->reader, record, payload, error);
}

static bool emit_entry(const mc_lmdb_entry *entry, void *data, GError **error)
{
    reading *r = data;
    mc_reader *reader = r->reader;
    mc_arena_reset(reader->arena);
    if (reader->want & MC_WANT_DELETED)
        count_entry(r, entry);
    const mc_value *value = decode(entry->value, reader->arena);
    mc_record record;
    bool is_record = take_record(r, entry, value, &record);
    if (!value && !entry->duplicates && !is_among_vectors(entry))
        mc_blob_check(reader, record.container, entry->value);
    if (is_record)
        mc_fields_from_key(reader, record.key, &record);
    else if (!take_copy(r, entry, &record))
        return mc_fields_pass_over(reader, value, &record, error);
    r->entry = entry;
    if (r->listed)
        return mc_items_each(reader, &record, value, emit_item, r, error);
    record.id = record.key;
    if (entry->duplicates)
        record.key = mc_arena_join(reader->arena, record.key, '~',
                                   mc_content_key(entry->value, reader->arena));
    if (reader->want & MC_WANT_VECTOR)
        add_vector(r, entry, &record);
    return emit_item(&record, &(mc_item){.bytes = entry->value}, value, r, error);
}

static bool emit_freed(const mc_lmdb_entry *entry, void *data, GError **error)
{
    reading *r = data;
    mc_arena_reset(r->reader->arena);
    const mc_value *value =
        count_entry(r, entry) == 1 ? decode(entry->value, r->reader->arena) : NULL;
    mc_record record;
    if (!take_record(r, entry, value, &record) || !mc_is_prose(record.text))
        return true;
    record.where = mc_arena_printf(r->reader->arena, "freed page %" G_GUINT64_FORMAT, entry->page);
    return mc_reader_emit_deleted(r->reader, &record, value, error);
}

static bool lmdb_read(mc_reader *reader, GError **error)
{
    mc_store *store = reader->store;
    if (store->read_only)
        return mc_fail(error, MC_ERROR_UNSUPPORTED, "%s", store->read_only);
    g_autoptr(mc_lmdb) lmdb = mc_lmdb_open(mc_store_first_file(store)->location, error);
    if (!lmdb)
        return false;
    if (mc_lmdb_took_slot(lmdb))
        mc_store_warn(store, "it is in use, so a reader's slot was taken in its lock file");
    g_autoptr(GHashTable) keys = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GStringChunk) names = g_string_chunk_new(256);
    g_autoptr(mc_tally) seen = mc_tally_new();
    g_autoptr(GString) native = g_string_new(NULL);
    reading r = {reader, lmdb, keys, names, seen, native, NULL, false};
    if (reader->want & (MC_WANT_COPIES | MC_WANT_VECTOR))
        mc_lmdb_each(lmdb, learn_key, &r, NULL);
    if (!mc_lmdb_each(lmdb, emit_entry, &r, error) ||
        (reader->want & MC_WANT_DELETED && !mc_lmdb_each_freed(lmdb, emit_freed, &r, error)))
        return false;
    g_autoptr(GError) failure = NULL;
    if (mc_lmdb_finish(lmdb, &failure))
        return true;
    if (failure->code == MC_ERROR_CORRUPT && store->records)
        return mc_reader_survive(reader, &failure);
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

static bool lmdb_guard(const mc_store *store, mc_guards *guards, GError **error G_GNUC_UNUSED)
{
    mc_guard_path(guards, mc_store_first_file(store)->location);
    guards->danger = "the immutable flag kills a writer that maps its file (MDB_WRITEMAP)";
    mc_guard_caveat(guards, "a program that opens it for writing cannot start while it is frozen");
    return true;
}

typedef struct {
    GHashTable *by_native;
    GString *native;
    mc_sink sink;
    void *data;
} seeking;

static bool give_saved(const mc_lmdb_entry *entry, void *data, GError **error)
{
    const seeking *s = data;
    mc_str native = native_of(s->native, entry, entry->value);
    const mc_record *record = g_hash_table_lookup(s->by_native, &native);
    return !record || s->sink(record, s->data, error);
}

/* An entry that loses its text is read as the items of its lists from then on. */
static bool find_saved(mc_store *store, const GPtrArray *records, mc_sink sink, void *data,
                       GError **error)
{
    g_autoptr(GHashTable) by_native = g_hash_table_new(mc_str_key_hash, mc_str_key_equal);
    for (guint i = 0; i < records->len; i++) {
        mc_record *record = records->pdata[i];
        if (strcmp(record->store->name, store->name) == 0)
            g_hash_table_insert(by_native, &record->native, record);
    }
    if (!g_hash_table_size(by_native))
        return true;
    g_autoptr(GString) native = g_string_new(NULL);
    g_autoptr(mc_lmdb) lmdb = mc_lmdb_open(mc_store_first_file(store)->location, error);
    return lmdb && mc_lmdb_each(lmdb, give_saved, &(seeking){by_native, native, sink, data}, error);
}

const mc_importer mc_importer_lmdb = {
    .name = "lmdb",
    .probe = lmdb_probe,
    .claim = lmdb_claim,
    .read = lmdb_read,
    .apply = mc_lmdb_apply,
    .reword = mc_lmdb_reword,
    .find_saved = find_saved,
    .reindex = mc_lmdb_reindex,
    .guard = lmdb_guard,
};
