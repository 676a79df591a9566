/* Reading a database whose schema nobody has told us. */
#include "store/blob.h"
#include "store/fields.h"
#include "store/items.h"
#include "store/names.h"
#include "store/sqlite_items.h"
#include "store/sqlite_links.h"
#include "store/sqlite_store.h"

/* After damage, this many places further on in a table are tried. */
enum { MOST_RESUMPTIONS = 200 };

/* The record that a row of a full-text table repeats. */
typedef struct {
    const char *table;
    char key[];
} original;

typedef struct {
    mc_reader *reader;
    const mc_file *file;
    mc_sqlite *sqlite;
    GHashTable *originals; /* by hashes of text; only if a full-text table has its own content */
    GString *native;
    mc_tally *sought; /* hashes of the only saved rows that are of interest; NULL for all */

    const mc_sqlite_table *table;
    mc_record blank; /* what its records start from */
    mc_str *names;   /* of its columns */
    mc_sqlite_link link;
    bool repeats;          /* it is a full-text table over records of other tables */
    sqlite3_stmt *parents; /* finds a row of link.parent */
    sqlite3_stmt *vectors; /* finds a row's vector in another table */
    GPtrArray *locators;   /* NULL until a row holds a list */
    int64_t rowid;
} reading;

static mc_str key_part(const mc_value *cell, mc_arena *arena)
{
    mc_str text = mc_value_text(cell, arena);
    if (!mc_value_is(cell, MC_VALUE_BYTES))
        return text;
    return mc_str_of(mc_hex(text.ptr, text.len, mc_arena_alloc(arena, 2 * text.len + 1)));
}

static mc_str key_of(const reading *r, const mc_value *row, const mc_record *record)
{
    const GPtrArray *columns = r->table->key;
    mc_str key = columns->len ? MC_STR_NONE : record->id;
    for (guint i = 0; i < columns->len; i++) {
        mc_str part = key_part(mc_value_get(row, columns->pdata[i]), r->reader->arena);
        if (!part.ptr)
            return MC_STR_NONE;
        key = i ? mc_arena_printf(r->reader->arena, "%.*s|%.*s", (int)key.len, key.ptr,
                                  (int)part.len, part.ptr)
                : part;
    }
    return key;
}

/* A text may stand in many rows, so each is also filed under its id and its rowid. */
static void original_hashes(const mc_record *record, int64_t rowid, void *hashes[3])
{
    uint64_t text = mc_hash(record->text);
    hashes[0] = GSIZE_TO_POINTER(text ^ mc_hash(record->id));
    hashes[1] = GSIZE_TO_POINTER(text * 31 + (uint64_t)rowid);
    hashes[2] = GSIZE_TO_POINTER(text);
}

static void file_original(reading *r, const mc_record *record)
{
    void *hashes[3];
    original_hashes(record, r->rowid, hashes);
    original *entry = g_rc_box_alloc0(sizeof *entry + record->key.len + 1);
    entry->table = r->table->name;
    memcpy(entry->key, record->key.ptr, record->key.len);
    for (size_t i = 0; i < G_N_ELEMENTS(hashes); i++)
        g_hash_table_insert(r->originals, hashes[i], g_rc_box_acquire(entry));
    g_rc_box_release(entry);
}

static const original *original_of(const reading *r, const mc_record *record)
{
    void *hashes[3];
    original_hashes(record, r->rowid, hashes);
    const original *found = NULL;
    for (size_t i = 0; !found && i < G_N_ELEMENTS(hashes); i++)
        found = g_hash_table_lookup(r->originals, hashes[i]);
    return found;
}

static void mark_copy(const reading *r, mc_record *record, const char *table, mc_str key)
{
    record->state = MC_STATE_COPY;
    record->where = mc_str_of(r->table->name);
    record->of_container = mc_str_of(table);
    record->of_key = key;
}

/* The first column of the row that `statement` finds for `key`, or NULL. */
static const mc_value *look_up(const reading *r, sqlite3_stmt *statement, const mc_value *key)
{
    sqlite3_reset(statement);
    mc_sqlite_bind(statement, 1, key);
    return sqlite3_step(statement) == SQLITE_ROW ? mc_sqlite_value(statement, 0, r->reader->arena)
                                                 : NULL;
}

/* Returns whether the row is worth emitting. */
static bool tie(reading *r, const mc_value *row, mc_record *record, bool has_text)
{
    if (r->repeats && has_text) {
        const original *found = original_of(r, record);
        mark_copy(r, record, found ? found->table : NULL, mc_str_of(found ? found->key : NULL));
        record->flags |= found ? 0 : MC_RECORD_ORPHAN;
    } else if (r->link.parent && (r->link.is_history || !has_text)) {
        const mc_value *key = mc_value_get(row, r->link.column);
        mark_copy(r, record, r->link.parent->name, key_part(key, r->reader->arena));
        if (r->link.is_history)
            record->flags |= MC_RECORD_SUPERSEDED;
        else if (r->parents && record->of_key.ptr && !look_up(r, r->parents, key))
            record->flags |= MC_RECORD_ORPHAN;
        record->text = has_text ? record->text : MC_STR("");
        return record->of_key.ptr;
    }
    return has_text;
}

static void add_vector(const reading *r, const mc_value *row, mc_record *record)
{
    const mc_value *cell = look_up(r, r->vectors, mc_value_get(row, r->table->key->pdata[0]));
    if (cell)
        record->vector = mc_fields_vector(cell, r->reader->arena);
}

static mc_value *row_of(const reading *r, sqlite3_stmt *rows)
{
    mc_arena *arena = r->reader->arena;
    mc_value *row = mc_value_new(arena, MC_VALUE_OBJECT);
    for (guint i = 0; i < r->table->columns->len; i++)
        mc_value_add(row, r->names[i], mc_sqlite_value(rows, (int)i + 1, arena));
    return row;
}

/* NULL if the row has to stay one record. */
static const mc_value *locator_of(reading *r, const mc_value *row)
{
    if (r->table->is_virtual || (r->link.parent && r->link.is_history))
        return NULL;
    if (!r->locators)
        r->locators = mc_sqlite_locators(r->sqlite, r->table);
    return mc_sqlite_locator(r->table, r->locators, row, r->reader->arena);
}

static mc_str native_of(const reading *r, sqlite3_stmt *rows, mc_value *row)
{
    if (r->table->is_fts && r->table->rowid)
        mc_value_add(row, mc_str_of(r->table->rowid), mc_sqlite_value(rows, 0, r->reader->arena));
    mc_rows_append(g_string_truncate(r->native, 0), r->blank.container, row);
    return mc_str_of_string(r->native);
}

static bool emit_row(reading *r, sqlite3_stmt *rows, GError **error)
{
    mc_reader *reader = r->reader;
    mc_arena_reset(reader->arena);
    if (r->sought && !mc_tally_get(r->sought, mc_hash(native_of(r, rows, row_of(r, rows)))))
        return true;
    mc_value *row = row_of(r, rows);
    mc_record record = r->blank;
    const mc_value *locator = mc_items_take(reader, row, &record) ? locator_of(r, row) : NULL;
    mc_blob_check_row(r->reader, row, &record, r->link.parent);
    if (!locator && !tie(r, row, &record, record.text.len))
        return true;
    record.key = key_of(r, row, &record);
    if (locator)
        return mc_sqlite_emit_items(reader, locator, row, &record, error);
    record.position = r->rowid;
    if (r->vectors && !record.vector.len)
        add_vector(r, row, &record);
    if (reader->want & MC_WANT_NATIVE)
        record.native = native_of(r, rows, row);
    if (!mc_reader_emit(reader, &record, row, error))
        return false;
    if (r->originals && !r->table->is_virtual && record.state == MC_STATE_LIVE)
        file_original(r, &record);
    return true;
}

static void is_wanted(sqlite3_context *call, int count G_GNUC_UNUSED, sqlite3_value **key)
{
    const reading *r = sqlite3_user_data(call);
    bool is_text = sqlite3_value_type(*key) != SQLITE_BLOB;
    const char *text = is_text ? (const char *)sqlite3_value_text(*key) : NULL;
    sqlite3_result_int(
        call, !text || mc_reader_wants_key(r->reader, r->blank.container,
                                           (mc_str){text, (size_t)sqlite3_value_bytes(*key)}));
}

/* Tested within the query, a row that is not wanted costs one column. */
static sqlite3_stmt *select_rows(reading *r, GError **error)
{
    g_autoptr(GString) clause = g_string_new("NOT INDEXED");
    if (mc_reader_skims(r->reader) && r->reader->unique_keys &&
        sqlite3_create_function(r->sqlite->db, "memcase_wants", 1, SQLITE_UTF8 | SQLITE_DIRECTONLY,
                                r, is_wanted, NULL, NULL) == SQLITE_OK)
        mc_sqlite_append_names(clause, r->table->key, " WHERE memcase_wants(\"%w\")", "");
    return mc_sqlite_select(r->sqlite, r->table->name, clause->str, error);
}

/* Damage costs the rows near it: the scan takes up again ever further on, until it can. */
static bool emit_rows(reading *r, GError **error)
{
    g_autofree char *clause =
        r->table->rowid ? g_strdup_printf("WHERE %s > ?", r->table->rowid) : NULL;
    g_autoptr(sqlite3_stmt) rows = select_rows(r, error);
    int64_t leap = 0;
    r->rowid = 0;
    for (int resumptions = 0; rows; resumptions++) {
        g_autoptr(GError) failure = NULL;
        while (mc_sqlite_step(r->sqlite, rows, &failure)) {
            r->rowid = sqlite3_column_int64(rows, 0);
            leap = 0;
            if (!emit_row(r, rows, error))
                return false;
        }
        if (!failure)
            return true;
        bool may_resume = failure->code == MC_ERROR_CORRUPT || failure->code == MC_ERROR_LIMIT;
        if (!may_resume) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return false;
        }
        if (!leap)
            mc_reader_problem(r->reader, "table %s, after row %" G_GINT64_FORMAT ": %s",
                              r->table->name, r->rowid,
                              failure->message + strlen(r->sqlite->path) + 2);
        leap = leap ? leap + leap / 2 + 1 : 1;
        if (!clause || resumptions == MOST_RESUMPTIONS || leap > INT64_MAX / 2 - ABS(r->rowid / 2))
            return true;
        sqlite3_finalize(rows);
        rows = mc_sqlite_select(r->sqlite, r->table->name, clause, error);
        sqlite3_bind_int64(rows, 1, r->rowid + leap);
    }
    return false;
}

static sqlite3_stmt *prepare_vectors(const reading *r)
{
    const GPtrArray *tables = mc_sqlite_tables(r->sqlite, NULL);
    for (guint i = 0; r->reader->want & MC_WANT_VECTOR && i < tables->len; i++) {
        const mc_sqlite_table *other = tables->pdata[i];
        mc_sqlite_link link = mc_sqlite_column_for(other, MC_FIELD_VECTOR)
                                  ? mc_sqlite_link_of(r->sqlite, other)
                                  : (mc_sqlite_link){0};
        /* Without an index, each lookup would be a scan. */
        if (link.parent == r->table && other->key->len &&
            !strcmp(other->key->pdata[0], link.column))
            return mc_sqlite_prepare(r->sqlite, NULL, "SELECT \"%w\" FROM \"%w\" WHERE \"%w\" = ?",
                                     link.vector, other->name, link.column);
    }
    return NULL;
}

/* A full-text table is an index if any of its first rows repeats a record. */
static bool repeats_records(reading *r)
{
    g_autoptr(sqlite3_stmt) rows = mc_sqlite_select(r->sqlite, r->table->name, "LIMIT 20", NULL);
    int seen = 0, repeated = 0;
    for (; rows && sqlite3_step(rows) == SQLITE_ROW; seen++) {
        mc_record record = r->blank;
        repeated +=
            mc_fields_take_any(r->reader, row_of(r, rows), &record) && original_of(r, &record);
    }
    return repeated && repeated * 2 >= seen;
}

/* A table of users or tenants says who exists. One that has a text of its own is read as well. */
static void read_roster(const reading *r, mc_field field)
{
    mc_store *store = r->reader->store;
    GHashTable **known = field == MC_FIELD_OWNER ? &store->known_owners : &store->known_tenants;
    g_autoptr(sqlite3_stmt) rows = mc_sqlite_select(r->sqlite, r->table->name, "", NULL);
    while (rows && sqlite3_step(rows) == SQLITE_ROW) {
        if (!*known)
            *known = mc_str_table_new(NULL);
        /* Any of its columns may be what records refer to: a number, a login, an address. */
        for (guint i = 0; i < r->table->columns->len; i++) {
            mc_field meaning = mc_fields_classify(r->names[i]);
            mc_str name =
                key_part(mc_sqlite_value(rows, (int)i + 1, r->reader->arena), r->reader->arena);
            if (name.len &&
                (meaning == field || meaning == MC_FIELD_ID || meaning == MC_FIELD_COUNT))
                g_hash_table_add(*known, mc_str_key(name));
        }
        mc_arena_reset(r->reader->arena);
    }
}

static bool key_is_unique(const reading *r)
{
    const mc_sqlite_table *table = r->table;
    /* In a column without a type, 1 and '1' are two keys that we would spell alike. */
    return table->key_is_rowid ||
           (table->key->len == 1 &&
            mc_sqlite_integer(r->sqlite, 0,
                              "SELECT 1 FROM pragma_table_info(%Q) WHERE pk AND type != ''",
                              table->name));
}

static bool read_table(reading *r, const mc_sqlite_table *table, GError **error)
{
    if (table->is_shadow || table->fts_content ||
        (table->is_virtual && g_str_has_prefix(table->module, "rtree")))
        return true;
    if (!table->columns->len || (table->is_virtual && !table->is_fts)) {
        if (strcmp(table->module ? table->module : "", "vec0") == 0)
            mc_store_warn(r->reader->store, "the vectors of table %s were not read", table->name);
        else if (!table->module || !strstr(table->module, "vocab"))
            mc_reader_problem(r->reader, "table %s needs an extension of SQLite", table->name);
        return true;
    }
    g_autofree mc_str *names = g_new(mc_str, table->columns->len);
    for (guint i = 0; i < table->columns->len; i++)
        names[i] = mc_str_of(table->columns->pdata[i]);
    r->table = table;
    r->names = names;
    r->blank = mc_reader_record(r->reader, r->file, mc_str_of(table->name));
    mc_field roster = mc_name_of_roster(mc_str_of(table->name));
    if (roster != MC_FIELD_COUNT) {
        read_roster(r, roster);
        if (!mc_sqlite_column_for(table, MC_FIELD_TEXT))
            return true;
    } else if ((roster = (mc_field)mc_sqlite_roster_by_link(r->sqlite, table)) != MC_FIELD_COUNT) {
        read_roster(r, roster);
    }
    r->link = mc_sqlite_link_of(r->sqlite, table);
    r->repeats = table->is_fts && r->originals && repeats_records(r);
    g_autoptr(sqlite3_stmt) vectors = r->vectors = prepare_vectors(r);
    g_autoptr(sqlite3_stmt) parents = r->parents =
        r->link.vector ? mc_sqlite_prepare(r->sqlite, NULL, "SELECT 1 FROM \"%w\" WHERE \"%w\" = ?",
                                           r->link.parent->name, r->link.parent->key->pdata[0])
                       : NULL;
    r->reader->unique_keys = key_is_unique(r);
    g_autoptr(GError) failure = NULL;
    bool ok = emit_rows(r, &failure) || mc_reader_survive(r->reader, &failure);
    r->reader->unique_keys = false;
    g_clear_pointer(&r->locators, g_ptr_array_unref);
    if (failure)
        g_propagate_error(error, g_steal_pointer(&failure));
    return ok;
}

bool mc_sqlite_read_table(mc_reader *reader, const mc_file *file, mc_sqlite *sqlite,
                          const mc_sqlite_table *table, GError **error)
{
    g_autoptr(GString) native = g_string_new(NULL);
    reading r = {.reader = reader, .file = file, .sqlite = sqlite, .native = native};
    return read_table(&r, table, error);
}

/* An item of a list cannot be told from its row's bytes. */
static mc_tally *sought_rows(const GPtrArray *records)
{
    g_autoptr(mc_tally) hashes = records ? mc_tally_new() : NULL;
    for (guint i = 0; records && i < records->len; i++) {
        const mc_record *record = records->pdata[i];
        if (mc_sqlite_is_item(record))
            return NULL;
        mc_tally_add(hashes, mc_hash(record->native));
    }
    return g_steal_pointer(&hashes);
}

bool mc_sqlite_read_any(mc_reader *reader, const mc_file *file, mc_sqlite *sqlite, GError **error)
{
    const GPtrArray *tables = mc_sqlite_tables(sqlite, error);
    if (!tables)
        return false;
    g_autoptr(GString) native = g_string_new(NULL);
    g_autoptr(GHashTable) originals = g_hash_table_new_full(NULL, NULL, NULL, g_rc_box_release);
    g_autoptr(mc_tally) sought = sought_rows(reader->store->sought);
    reading r = {
        .reader = reader, .file = file, .sqlite = sqlite, .native = native, .sought = sought};
    for (guint i = 0; i < tables->len; i++) {
        const mc_sqlite_table *table = tables->pdata[i];
        r.originals = table->is_fts && !table->fts_content ? originals : r.originals;
    }
    for (int virtual = 0; virtual <= 1; virtual ++) {
        for (guint i = 0; i < tables->len; i++) {
            const mc_sqlite_table *table = tables->pdata[i];
            if (table->is_virtual == virtual && !read_table(&r, table, error))
                return false;
        }
    }
    return mc_sqlite_read_deleted(reader, file, sqlite, NULL, error);
}
