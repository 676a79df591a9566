/* SQLite as an engine of store/table. */
#include "base/error.h"
#include "format/sqlite/libsql.h"
#include "format/sqlite/rows.h"
#include "importers/kit/sqlite_store.h"

/* After damage, this many places further on in a table are tried. */
enum { MOST_RESUMPTIONS = 200 };

typedef struct {
    mc_database base;
    mc_sqlite *sqlite;
    bool given;
} sqlite_database;

typedef struct {
    mc_database *database;
    mc_sqlite *sqlite;
    const mc_table *table;
    const mc_row_query *query;
    const GPtrArray *columns;
    int64_t rowid; /* of the last row */
} scanning;

static const char *rowid_of(const mc_table *table)
{
    return ((const mc_sqlite_table *)table->own)->rowid;
}

static GString *selection(const scanning *s)
{
    GString *sql = g_string_append(g_string_new("SELECT "), rowid_of(s->table) ?: "-1");
    for (guint i = 0; i < s->columns->len; i++)
        mc_sqlite_append_name(g_string_append_c(sql, ','),
                              ((const mc_column *)s->columns->pdata[i])->name);
    return mc_sqlite_append_name(g_string_append(sql, " FROM "), s->table->name);
}

static bool take_row(scanning *s, sqlite3_stmt *rows, GError **error)
{
    mc_arena *arena = s->query->arena;
    mc_arena_reset(arena);
    mc_row row = {s->table, mc_value_new(arena, MC_VALUE_OBJECT),
                  s->rowid = sqlite3_column_int64(rows, 0), 0};
    for (guint i = 0; i < s->columns->len; i++)
        mc_value_add(row.cells, ((const mc_column *)s->columns->pdata[i])->name,
                     mc_sqlite_value(rows, (int)i + 1, arena));
    return s->query->take(&row, s->query->data, error);
}

static bool find_rows(scanning *s, GError **error)
{
    g_autoptr(GString) sql = selection(s);
    mc_value_each (cell, s->query->equal) {
        g_string_append(sql, cell == s->query->equal->first ? " WHERE " : " AND ");
        g_string_append(mc_sqlite_append_name(sql, cell->name), " = ? COLLATE BINARY");
    }
    sqlite3_stmt *rows = mc_sqlite_cached(s->sqlite, sql->str, error);
    g_autoptr(sqlite3_stmt) nested = rows && sqlite3_stmt_busy(rows)
                                         ? mc_sqlite_prepare(s->sqlite, error, "%s", sql->str)
                                         : NULL;
    if (!(rows = nested ?: rows))
        return false;
    int index = 0;
    mc_value_each (cell, s->query->equal)
        mc_sqlite_bind(rows, ++index, cell);
    GError *failure = NULL;
    while (mc_sqlite_step(s->sqlite, rows, &failure)) {
        if (!take_row(s, rows, error)) {
            sqlite3_reset(rows);
            return false;
        }
    }
    if (failure)
        g_propagate_error(error, failure);
    return !failure;
}

static void is_wanted(sqlite3_context *call, int count G_GNUC_UNUSED, sqlite3_value **key)
{
    const scanning *s = sqlite3_user_data(call);
    bool is_text = sqlite3_value_type(*key) != SQLITE_BLOB;
    const char *text = is_text ? (const char *)sqlite3_value_text(*key) : NULL;
    sqlite3_result_int(
        call, !text || mc_reader_wants_key(s->database->reader, s->table->name,
                                           (mc_str){text, (size_t)sqlite3_value_bytes(*key)}));
}

/* Tested within the query, a row that is not wanted costs one column. */
static sqlite3_stmt *select_rows(scanning *s, GError **error)
{
    const mc_row_query *query = s->query;
    g_autoptr(GString) sql = selection(s);
    if (query->where)
        g_string_append_printf(sql, " %s", query->where);
    else if (!query->columns)
        g_string_append(sql, " NOT INDEXED");
    if (query->skims &&
        sqlite3_create_function(s->sqlite->db, "memcase_wants", 1, SQLITE_UTF8 | SQLITE_DIRECTONLY,
                                s, is_wanted, NULL, NULL) == SQLITE_OK) {
        mc_sqlite_append_name(g_string_append(sql, " WHERE memcase_wants("),
                              ((const mc_column *)s->table->key->pdata[0])->name);
        g_string_append_c(sql, ')');
    }
    if (query->limit)
        g_string_append_printf(sql, " LIMIT %" G_GUINT64_FORMAT, query->limit);
    return mc_sqlite_prepare(s->sqlite, error, "%s", sql->str);
}

/* Damage costs the rows near it: a read takes up again ever further on, until it can. */
static bool scan_rows(scanning *s, GError **error)
{
    g_autoptr(sqlite3_stmt) rows = select_rows(s, error);
    mc_reader *reader = s->database->reader;
    int64_t leap = 0;
    for (int resumptions = 0; rows; resumptions++) {
        g_autoptr(GError) failure = NULL;
        for (; mc_sqlite_step(s->sqlite, rows, &failure); leap = 0) {
            if (!take_row(s, rows, error))
                return false;
        }
        if (!failure)
            return true;
        if (!reader || !s->query->reports ||
            (failure->code != MC_ERROR_CORRUPT && failure->code != MC_ERROR_LIMIT)) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return false;
        }
        if (!leap)
            mc_reader_problem(reader, "table %s, after row %" G_GINT64_FORMAT ": %s",
                              s->table->name.ptr, s->rowid,
                              failure->message + strlen(s->sqlite->path) + 2);
        leap = leap ? leap + leap / 2 + 1 : 1;
        if (!rowid_of(s->table) || s->table->is_for_vectors || s->query->where ||
            resumptions == MOST_RESUMPTIONS || leap > INT64_MAX / 2 - ABS(s->rowid / 2))
            return true;
        g_autoptr(GString) sql = selection(s);
        sqlite3_finalize(rows);
        rows = mc_sqlite_prepare(s->sqlite, error, "%s WHERE %s > %lld", sql->str,
                                 rowid_of(s->table), (long long)s->rowid + leap);
    }
    return false;
}

static bool give_rows(mc_database *database, const mc_table *table, const mc_row_query *query,
                      GError **error)
{
    scanning s = {.database = database,
                  .sqlite = ((sqlite_database *)database)->sqlite,
                  .table = table,
                  .query = query,
                  .columns = query->columns ?: table->columns};
    return query->equal ? find_rows(&s, error) : scan_rows(&s, error);
}

/* For each table that refers to one which loses rows, how many more of its rows may refer to none:
 * as many as do now, and those that are written. */
static GHashTable *allowances(mc_sqlite *sqlite, const mc_row_change *changes, size_t count)
{
    GHashTable *allowed = g_hash_table_new(NULL, NULL);
    for (const mc_row_change *change = changes; change < changes + count; change++) {
        const GPtrArray *referrers = change->table->referrers;
        for (guint i = 0; change->before && i < referrers->len; i++) {
            const mc_table *child = ((const mc_foreign_key *)referrers->pdata[i])->child;
            if (!g_hash_table_contains(allowed, child))
                g_hash_table_insert(allowed, (void *)child,
                                    GSIZE_TO_POINTER(mc_sqlite_dangling(sqlite, child->name.ptr)));
        }
    }
    for (const mc_row_change *change = changes; change < changes + count; change++) {
        void *dangling;
        if (change->after && g_hash_table_lookup_extended(allowed, change->table, NULL, &dangling))
            g_hash_table_insert(
                allowed, (void *)change->table,
                GSIZE_TO_POINTER(GPOINTER_TO_SIZE(dangling) + change->table->references->len));
    }
    return allowed;
}

/* SQLite's own check has the last word, since it knows every collation and conversion. */
static bool check_foreign_keys(mc_sqlite *sqlite, GHashTable *allowed, GError **error)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, allowed);
    for (void *table, *most; g_hash_table_iter_next(&each, &table, &most);) {
        const char *name = ((const mc_table *)table)->name.ptr;
        if (mc_sqlite_dangling(sqlite, name) > GPOINTER_TO_SIZE(most))
            return mc_fail(error, MC_ERROR_CONFLICT,
                           "%s: rows of %s would refer to rows that are gone", sqlite->path, name);
    }
    return true;
}

static bool change_rows(mc_database *database, const mc_row_change *changes, size_t count,
                        size_t circle G_GNUC_UNUSED, GError **error)
{
    mc_sqlite *sqlite = ((sqlite_database *)database)->sqlite;
    g_autoptr(GHashTable) allowed = allowances(sqlite, changes, count);
    g_autoptr(GHashTable) written = g_hash_table_new(NULL, NULL);
    /* A text of sqlite-vec that an earlier release saved by itself comes after its whole row. */
    for (size_t i = 0; i < 2 * count; i++) {
        const mc_row_change *c = &changes[i % count];
        if (!c->table->texts_of != (i < count))
            continue;
        if (g_hash_table_add(written, (void *)c->table) &&
            !mc_libsql_drop_indexes(sqlite, c->table->name.ptr, error))
            return false;
        mc_sqlite_row_change change = {.table = c->table->own,
                                       .before = c->before,
                                       .after = c->after,
                                       .rowid = c->position,
                                       .leads = c->leads};
        if (!mc_sqlite_change_row(sqlite, &change, error))
            return false;
    }
    return check_foreign_keys(sqlite, allowed, error) && mc_sqlite_commit(sqlite, error);
}

/* sqlite-vec keeps a row in slots of several tables, and fails if its text alone is missing. */
static bool can_change(mc_database *database G_GNUC_UNUSED, const mc_row_change *change,
                       GError **error)
{
    const mc_sqlite_table *owner = ((const mc_sqlite_table *)change->table->own)->texts_of;
    /* A row that an earlier release took out must be able to go back. */
    return !owner || owner->is_vec0 || !change->before ||
           mc_fail(
               error, MC_ERROR_UNSUPPORTED,
               "%s is a table of sqlite-vec in a layout that memcase cannot repair; delete the "
               "row through the application, and list its text with 'memcase invalidations add'",
               owner->name);
}

static void close_database(mc_database *database)
{
    sqlite_database *own = (sqlite_database *)database;
    mc_schema_free(database->schema);
    if (own->given)
        mc_sqlite_close(own->sqlite);
    g_free(own);
}

mc_database *mc_sqlite_database(mc_sqlite *sqlite, bool given, GError **error)
{
    static const mc_engine engine = {.rows = give_rows,
                                     .can_change = can_change,
                                     .change = change_rows,
                                     .close = close_database};
    sqlite_database *own = g_new(sqlite_database, 1);
    *own = (sqlite_database){.base = {.engine = &engine,
                                      .schema = mc_sqlite_schema(sqlite, error),
                                      .products = &mc_all_products},
                             .sqlite = sqlite,
                             .given = given};
    if (own->base.schema)
        return &own->base;
    close_database(&own->base);
    return NULL;
}
