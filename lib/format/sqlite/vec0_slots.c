/* Reading and writing the rows of a vec0 table where they lie. */
#include "format/sqlite/vec0.h"

/* A text's slot has its length, and as many bytes as fit. */
typedef struct {
    uint32_t length;
    char start[12];
} text_slot;

typedef union {
    uint8_t truth;
    int64_t integer;
    double real;
    text_slot text;
} metadata_slot;

#define TRY(call)                                                                                  \
    do {                                                                                           \
        int failure = (call);                                                                      \
        if (failure != SQLITE_OK)                                                                  \
            return failure;                                                                        \
    } while (0)

/* A kept statement, with `number` as ?1. `format` is that of sqlite3_mprintf(). */
static sqlite3_stmt *query(const mc_vec0 *table, int64_t number, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *sql = sqlite3_vmprintf(format, args);
    va_end(args);
    sqlite3_stmt *statement = mc_sqlite_cached(table->sqlite, sql, NULL);
    sqlite3_free(sql);
    if (statement)
        sqlite3_bind_int64(statement, 1, number);
    return statement;
}

static int step(sqlite3_stmt *statement)
{
    return statement ? sqlite3_step(statement) : SQLITE_CORRUPT;
}

static int run(sqlite3_stmt *statement)
{
    int status = step(statement);
    sqlite3_reset(statement);
    return status == SQLITE_DONE ? SQLITE_OK : status;
}

static size_t lane_size(const mc_vec0 *table, const mc_vec0_lane *lane)
{
    return lane->bits * (size_t)table->chunk_size / 8;
}

static int open_lane(const mc_vec0 *table, const mc_vec0_lane *lane, int64_t chunk, bool to_write,
                     sqlite3_blob **blob)
{
    int status = sqlite3_blob_open(table->sqlite->db, "main", lane->table, lane->column, chunk,
                                   to_write, blob);
    if (status == SQLITE_OK && (size_t)sqlite3_blob_bytes(*blob) == lane_size(table, lane))
        return SQLITE_OK;
    g_clear_pointer(blob, sqlite3_blob_close);
    return status == SQLITE_OK || status == SQLITE_ERROR ? SQLITE_CORRUPT : status;
}

/* A slot of one bit is read and written as a byte that is 0 or 1. */
static int read_slot(const mc_vec0 *table, mc_vec0_lane *lane, const mc_vec0_slot *slot, void *out)
{
    if (slot->offset < 0 || slot->offset >= table->chunk_size)
        return SQLITE_CORRUPT;
    struct mc_vec0_blob *open = &lane->open[(uint64_t)slot->chunk % MC_VEC0_OPEN_BLOBS];
    if (!open->blob || open->chunk != slot->chunk) {
        g_clear_pointer(&open->blob, sqlite3_blob_close);
        TRY(open_lane(table, lane, open->chunk = slot->chunk, false, &open->blob));
    }
    TRY(sqlite3_blob_read(open->blob, out, (int)(lane->bits + 7) / 8,
                          (int)((size_t)slot->offset * lane->bits / 8)));
    if (lane->bits == 1)
        *(uint8_t *)out = *(uint8_t *)out >> slot->offset % 8 & 1;
    return SQLITE_OK;
}

/* NULL writes zeros. */
static int put(sqlite3_blob *blob, size_t bits, int64_t offset, const void *bytes)
{
    int size = (int)(bits + 7) / 8, at = (int)((size_t)offset * bits / 8);
    g_autofree uint8_t *own = g_malloc0((size_t)size);
    if (bits == 1) {
        TRY(sqlite3_blob_read(blob, own, 1, at));
        unsigned bit = 1u << offset % 8;
        *own = (uint8_t)(bytes && *(const uint8_t *)bytes ? *own | bit : *own & ~bit);
    }
    return sqlite3_blob_write(blob, bytes && bits > 1 ? bytes : own, size, at);
}

static int write_slot(const mc_vec0 *table, const mc_vec0_lane *lane, const mc_vec0_slot *slot,
                      const void *bytes)
{
    sqlite3_blob *blob;
    TRY(open_lane(table, lane, slot->chunk, true, &blob));
    int status = put(blob, lane->bits, slot->offset, bytes);
    int closed = sqlite3_blob_close(blob);
    return status ?: closed;
}

int mc_vec0_check(mc_vec0 *table, const mc_vec0_slot *slot)
{
    uint8_t valid;
    int64_t rowid;
    TRY(read_slot(table, &table->validity, slot, &valid));
    TRY(read_slot(table, &table->rowids, slot, &rowid));
    return valid && rowid == slot->rowid ? SQLITE_OK : SQLITE_CORRUPT;
}

/* Leaves the result as it is if there is no row. */
static int give_first(sqlite3_stmt *select, sqlite3_context *call)
{
    int status = step(select);
    if (status == SQLITE_ROW)
        sqlite3_result_value(call, sqlite3_column_value(select, 0));
    sqlite3_reset(select);
    return status == SQLITE_ROW || status == SQLITE_DONE ? SQLITE_OK : status;
}

static int give_metadata(mc_vec0 *table, const mc_vec0_slot *slot, mc_vec0_column *column,
                         sqlite3_context *call)
{
    metadata_slot held = {.text = {0}};
    TRY(read_slot(table, &column->lane, slot, &held));
    if (column->kind == MC_VEC0_REAL)
        sqlite3_result_double(call, held.real);
    else if (column->kind != MC_VEC0_TEXT)
        sqlite3_result_int64(call, column->kind == MC_VEC0_BOOL ? held.truth : held.integer);
    else
        sqlite3_result_text(call, held.text.start,
                            (int)MIN(held.text.length, sizeof held.text.start), SQLITE_TRANSIENT);
    if (column->kind != MC_VEC0_TEXT || held.text.length <= sizeof held.text.start)
        return SQLITE_OK;
    return give_first(query(table, slot->rowid,
                            "SELECT data FROM \"%w_metadatatext%02d\" WHERE rowid = ?", table->name,
                            column->number),
                      call);
}

int mc_vec0_get(mc_vec0 *table, const mc_vec0_slot *slot, mc_vec0_column *column,
                sqlite3_context *call)
{
    if (column->kind >= MC_VEC0_BOOL)
        return give_metadata(table, slot, column, call);
    if (column->kind == MC_VEC0_PARTITION)
        return give_first(query(table, slot->chunk,
                                "SELECT partition%02d FROM \"%w_chunks\" WHERE chunk_id = ?",
                                column->number, table->name),
                          call);
    if (column->kind == MC_VEC0_AUXILIARY)
        return give_first(query(table, slot->rowid,
                                "SELECT value%02d FROM \"%w_auxiliary\" WHERE rowid = ?",
                                column->number, table->name),
                          call);
    g_autofree char *vector = g_malloc(column->lane.bits / 8);
    TRY(read_slot(table, &column->lane, slot, vector));
    sqlite3_result_blob64(call, g_steal_pointer(&vector), column->lane.bits / 8, g_free);
    return SQLITE_OK;
}

/* For each column of the kind: `before` with its number, and `between` with its parameter. */
static char *for_each(const mc_vec0 *table, mc_vec0_kind kind, const char *before,
                      const char *between)
{
    GString *sql = g_string_new(NULL);
    for (int i = 0; i < table->count; i++) {
        if (table->columns[i].kind != kind)
            continue;
        if (before)
            g_string_append_printf(sql, "%s%02d", before, table->columns[i].number);
        if (between)
            g_string_append_printf(sql, "%s?%d", between, i + 1);
    }
    return g_string_free(sql, FALSE);
}

static sqlite3_stmt *bind_each(const mc_vec0 *table, mc_vec0_kind kind, sqlite3_value **values,
                               sqlite3_stmt *statement)
{
    for (int i = 0; statement && i < table->count; i++) {
        if (table->columns[i].kind == kind)
            sqlite3_bind_value(statement, i + 1, values[i]);
    }
    return statement;
}

static int add_chunk(const mc_vec0 *table, sqlite3_value **values, int64_t *chunk)
{
    g_autofree char *names = for_each(table, MC_VEC0_PARTITION, ", partition", NULL);
    g_autofree char *marks = for_each(table, MC_VEC0_PARTITION, NULL, ", ");
    TRY(run(bind_each(table, MC_VEC0_PARTITION, values,
                      query(table, table->chunk_size,
                            "INSERT INTO \"%w_chunks\" (size, validity, rowids%s) "
                            "VALUES (?1, zeroblob(?1 / 8), zeroblob(?1 * 8)%s)",
                            table->name, names, marks))));
    *chunk = sqlite3_last_insert_rowid(table->sqlite->db);
    for (int i = 0; i < table->count; i++) {
        const mc_vec0_lane *lane = &table->columns[i].lane;
        /* Their column `rowid` is not the rowid, and sqlite-vec goes by both. */
        if (lane->table)
            TRY(run(query(table, *chunk,
                          "INSERT INTO \"%w\" (_rowid_, rowid, %s) VALUES (?1, ?1, zeroblob(%lld))",
                          lane->table, lane->column, (long long)lane_size(table, lane))));
    }
    return SQLITE_OK;
}

static bool is_taken(mc_str validity, int64_t offset)
{
    return (uint8_t)validity.ptr[offset / 8] >> offset % 8 & 1;
}

static int find_room(const mc_vec0 *table, sqlite3_value **values, mc_vec0_slot *slot)
{
    g_autofree char *same = for_each(table, MC_VEC0_PARTITION, " AND partition", " IS ");
    sqlite3_stmt *chunks = bind_each(
        table, MC_VEC0_PARTITION, values,
        query(table, table->chunk_size / 8,
              "SELECT chunk_id, validity FROM \"%w_chunks\" WHERE typeof(validity) = 'blob' AND "
              "length(validity) = ?1%s ORDER BY 1",
              table->name, same));
    int status;
    while ((status = step(chunks)) == SQLITE_ROW) {
        slot->chunk = sqlite3_column_int64(chunks, 0);
        mc_str validity = mc_sqlite_str(chunks, 1);
        for (slot->offset = 0; slot->offset < table->chunk_size; slot->offset++) {
            if (!is_taken(validity, slot->offset))
                return sqlite3_reset(chunks);
        }
    }
    sqlite3_reset(chunks);
    slot->offset = 0;
    return status == SQLITE_DONE ? add_chunk(table, values, &slot->chunk) : status;
}

static bool suits(const mc_vec0_column *column, sqlite3_value *value)
{
    static const int types[] = {[MC_VEC0_VECTOR] = SQLITE_BLOB,
                                [MC_VEC0_BOOL] = SQLITE_INTEGER,
                                [MC_VEC0_INTEGER] = SQLITE_INTEGER,
                                [MC_VEC0_REAL] = SQLITE_FLOAT,
                                [MC_VEC0_TEXT] = SQLITE_TEXT};
    return sqlite3_value_type(value) == types[column->kind] &&
           (column->kind != MC_VEC0_VECTOR ||
            (size_t)sqlite3_value_bytes(value) == column->lane.bits / 8);
}

static int write_cell(const mc_vec0 *table, const mc_vec0_slot *slot, const mc_vec0_column *column,
                      sqlite3_value *value)
{
    if (!suits(column, value))
        return SQLITE_MISMATCH;
    if (column->kind == MC_VEC0_VECTOR)
        return write_slot(table, &column->lane, slot, sqlite3_value_blob(value));
    metadata_slot held = {.text = {0}};
    if (column->kind == MC_VEC0_BOOL) {
        held.truth = sqlite3_value_int64(value) != 0;
    } else if (column->kind == MC_VEC0_INTEGER) {
        held.integer = sqlite3_value_int64(value);
    } else if (column->kind == MC_VEC0_REAL) {
        held.real = sqlite3_value_double(value);
    } else {
        const unsigned char *text = sqlite3_value_text(value);
        held.text.length = (uint32_t)sqlite3_value_bytes(value);
        memcpy(held.text.start, text, MIN(held.text.length, sizeof held.text.start));
    }
    TRY(write_slot(table, &column->lane, slot, &held));
    if (column->kind != MC_VEC0_TEXT || held.text.length <= sizeof held.text.start)
        return SQLITE_OK;
    sqlite3_stmt *insert = query(table, slot->rowid,
                                 "REPLACE INTO \"%w_metadatatext%02d\" (rowid, data) VALUES (?, ?)",
                                 table->name, column->number);
    if (insert)
        sqlite3_bind_value(insert, 2, value);
    return run(insert);
}

static int add_rowid(const mc_vec0 *table, sqlite3_value *rowid, sqlite3_value *key,
                     mc_vec0_slot *slot)
{
    if (sqlite3_value_type(key) != (table->key_is_text ? SQLITE_TEXT : SQLITE_INTEGER))
        return SQLITE_MISMATCH;
    sqlite3_stmt *insert =
        query(table, slot->chunk,
              "INSERT INTO \"%w_rowids\" (chunk_id, chunk_offset, rowid, id) VALUES (?, ?, ?, %s)",
              table->name, table->key_is_text ? "?" : "NULL");
    if (!insert)
        return SQLITE_CORRUPT;
    sqlite3_bind_int64(insert, 2, slot->offset);
    sqlite3_bind_value(insert, 3, table->key_is_text ? rowid : key);
    if (table->key_is_text)
        sqlite3_bind_value(insert, 4, key);
    TRY(run(insert));
    slot->rowid = sqlite3_last_insert_rowid(table->sqlite->db);
    return SQLITE_OK;
}

int mc_vec0_insert(mc_vec0 *table, sqlite3_value *rowid, sqlite3_value **values)
{
    mc_vec0_slot slot = {0};
    mc_vec0_rest(table);
    TRY(find_room(table, values, &slot));
    TRY(add_rowid(table, rowid, values[0], &slot));
    TRY(write_slot(table, &table->validity, &slot, &(uint8_t){1}));
    TRY(write_slot(table, &table->rowids, &slot, &slot.rowid));
    for (int i = 0; i < table->count; i++) {
        if (table->columns[i].lane.table)
            TRY(write_cell(table, &slot, &table->columns[i], values[i]));
    }
    g_autofree char *names = for_each(table, MC_VEC0_AUXILIARY, ", value", NULL);
    g_autofree char *marks = for_each(table, MC_VEC0_AUXILIARY, NULL, ", ");
    if (!*names)
        return SQLITE_OK;
    return run(
        bind_each(table, MC_VEC0_AUXILIARY, values,
                  query(table, slot.rowid, "REPLACE INTO \"%w_auxiliary\" (rowid%s) VALUES (?1%s)",
                        table->name, names, marks)));
}

/* From the tables that go by a row's rowid, those that `which` picks. */
static int delete_texts(const mc_vec0 *table, int64_t rowid, const char *which)
{
    for (int i = 0; i < table->count; i++) {
        const mc_vec0_column *column = &table->columns[i];
        if (column->kind == MC_VEC0_TEXT)
            TRY(run(query(table, rowid, "DELETE FROM \"%w_metadatatext%02d\" WHERE %s", table->name,
                          column->number, which)));
        if (column->kind == MC_VEC0_AUXILIARY && !column->number)
            TRY(run(
                query(table, rowid, "DELETE FROM \"%w_auxiliary\" WHERE %s", table->name, which)));
    }
    return SQLITE_OK;
}

int mc_vec0_remove(mc_vec0 *table, int64_t rowid)
{
    sqlite3_stmt *found =
        query(table, rowid, "SELECT chunk_id, chunk_offset FROM \"%w_rowids\" WHERE rowid = ?",
              table->name);
    int status = step(found);
    if (status != SQLITE_ROW)
        return status == SQLITE_DONE ? SQLITE_CORRUPT : status;
    mc_vec0_slot slot = {rowid, sqlite3_column_int64(found, 0), sqlite3_column_int64(found, 1)};
    sqlite3_reset(found);
    TRY(mc_vec0_check(table, &slot));
    mc_vec0_rest(table);
    TRY(write_slot(table, &table->validity, &slot, NULL));
    TRY(write_slot(table, &table->rowids, &slot, NULL));
    for (int i = 0; i < table->count; i++) {
        if (table->columns[i].lane.table)
            TRY(write_slot(table, &table->columns[i].lane, &slot, NULL));
    }
    TRY(delete_texts(table, rowid, "rowid = ?"));
    return run(query(table, rowid, "DELETE FROM \"%w_rowids\" WHERE rowid = ?", table->name));
}

static int clear_free_slots(const mc_vec0 *table, const mc_vec0_lane *lane, int64_t chunk,
                            mc_str validity)
{
    if (validity.len != lane_size(table, &table->validity))
        return SQLITE_CORRUPT;
    sqlite3_blob *blob;
    TRY(open_lane(table, lane, chunk, true, &blob));
    int status = SQLITE_OK;
    for (int offset = 0; status == SQLITE_OK && offset < table->chunk_size; offset++)
        status = is_taken(validity, offset) ? SQLITE_OK : put(blob, lane->bits, offset, NULL);
    int closed = sqlite3_blob_close(blob);
    return status ?: closed;
}

static int scrub_lane(const mc_vec0 *table, const mc_vec0_lane *lane)
{
    TRY(run(query(table, 0,
                  "DELETE FROM \"%w\" WHERE _rowid_ NOT IN (SELECT chunk_id FROM \"%w_chunks\")",
                  lane->table, table->name)));
    sqlite3_stmt *chunks =
        query(table, 0, "SELECT chunk_id, validity FROM \"%w_chunks\"", table->name);
    int status;
    while ((status = step(chunks)) == SQLITE_ROW &&
           !(status = clear_free_slots(table, lane, sqlite3_column_int64(chunks, 0),
                                       mc_sqlite_str(chunks, 1)))) {
    }
    sqlite3_reset(chunks);
    return status == SQLITE_DONE ? SQLITE_OK : status;
}

int mc_vec0_scrub(mc_vec0 *table)
{
    mc_vec0_rest(table);
    TRY(run(query(table, table->chunk_size / 8,
                  "DELETE FROM \"%w_chunks\" WHERE validity = zeroblob(?)", table->name)));
    TRY(scrub_lane(table, &table->rowids));
    for (int i = 0; i < table->count; i++) {
        if (table->columns[i].lane.table)
            TRY(scrub_lane(table, &table->columns[i].lane));
    }
    char *unowned = sqlite3_mprintf("rowid NOT IN (SELECT rowid FROM \"%w_rowids\")", table->name);
    int status = delete_texts(table, 0, unowned);
    sqlite3_free(unowned);
    return status;
}
