/* Statements, and the values that go in and come out of them. */
#include "base/limits.h"
#include "format/sqlite/state.h"

bool mc_sqlite_fail(const mc_sqlite *sqlite, GError **error)
{
    const char *path = sqlite->path, *cause = sqlite3_errmsg(sqlite->db);
    switch (sqlite3_errcode(sqlite->db) & 0xff) {
    case SQLITE_BUSY:
    case SQLITE_LOCKED:
        return mc_fail(error, MC_ERROR_LOCKED, "%s: locked by another program", path);
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
        return mc_fail(error, MC_ERROR_CORRUPT, "%s: damaged: %s", path,
                       sqlite->state->shortfall ? sqlite->state->shortfall : cause);
    case SQLITE_TOOBIG:
        return mc_fail(error, MC_ERROR_LIMIT, "%s: a value is larger than the limit of %zu MiB",
                       path, MC_MAX_RECORD_SIZE / MC_MIB);
    case SQLITE_INTERRUPT:
        return mc_fail(error, MC_ERROR_CANCELLED, "interrupted");
    case SQLITE_CONSTRAINT:
        return mc_fail(error, MC_ERROR_CONFLICT, "%s: %s", path, cause);
    case SQLITE_FULL:
        return mc_fail(error, MC_ERROR_NO_SPACE, "%s: %s", path, cause);
    case SQLITE_ERROR:
        return mc_fail(error, MC_ERROR_UNSUPPORTED, "%s: %s", path, cause);
    default:
        return mc_fail(error, MC_ERROR_IO, "%s: %s", path, cause);
    }
}

static sqlite3_stmt *prepare(mc_sqlite *sqlite, const char *sql, GError **error)
{
    sqlite3_stmt *statement = NULL;
    if (sqlite3_prepare_v2(sqlite->db, sql, -1, &statement, NULL) != SQLITE_OK)
        mc_sqlite_fail(sqlite, error);
    return statement;
}

static sqlite3_stmt *prepare_list(mc_sqlite *sqlite, GError **error, const char *format,
                                  va_list args)
{
    char *sql = sqlite3_vmprintf(format, args);
    sqlite3_stmt *statement = prepare(sqlite, sql, error);
    sqlite3_free(sql);
    return statement;
}

sqlite3_stmt *mc_sqlite_prepare(mc_sqlite *sqlite, GError **error, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    sqlite3_stmt *statement = prepare_list(sqlite, error, format, args);
    va_end(args);
    return statement;
}

static void finalize(void *statement)
{
    sqlite3_finalize(statement);
}

sqlite3_stmt *mc_sqlite_cached(mc_sqlite *sqlite, const char *sql, GError **error)
{
    GHashTable **cache = &sqlite->state->statements;
    if (!*cache)
        *cache = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, finalize);
    sqlite3_stmt *statement = g_hash_table_lookup(*cache, sql);
    if (!statement && (statement = prepare(sqlite, sql, error)))
        g_hash_table_insert(*cache, g_strdup(sql), statement);
    return statement;
}

bool mc_sqlite_exec(mc_sqlite *sqlite, GError **error, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *sql = sqlite3_vmprintf(format, args);
    va_end(args);
    int status = sqlite3_exec(sqlite->db, sql, NULL, NULL, NULL);
    sqlite3_free(sql);
    return status == SQLITE_OK || mc_sqlite_fail(sqlite, error);
}

int64_t mc_sqlite_integer(mc_sqlite *sqlite, int64_t otherwise, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autoptr(sqlite3_stmt) statement = prepare_list(sqlite, NULL, format, args);
    va_end(args);
    bool found = statement && sqlite3_step(statement) == SQLITE_ROW &&
                 sqlite3_column_type(statement, 0) != SQLITE_NULL;
    return found ? sqlite3_column_int64(statement, 0) : otherwise;
}

bool mc_sqlite_step(mc_sqlite *sqlite, sqlite3_stmt *statement, GError **error)
{
    int status = sqlite3_step(statement);
    if (status == SQLITE_ROW)
        return true;
    if (status != SQLITE_DONE)
        mc_sqlite_fail(sqlite, error);
    sqlite3_reset(statement);
    return false;
}

bool mc_sqlite_run(mc_sqlite *sqlite, sqlite3_stmt *statement, GError **error)
{
    int status;
    do
        status = sqlite3_step(statement);
    while (status == SQLITE_ROW);
    bool done = status == SQLITE_DONE || mc_sqlite_fail(sqlite, error);
    sqlite3_reset(statement);
    return done;
}

/* Safe without SQLite's mutex, as each connection belongs to one thread. */
static mc_str bytes_of(sqlite3_value *cell, int type)
{
    const void *bytes = type == SQLITE_BLOB ? sqlite3_value_blob(cell) : sqlite3_value_text(cell);
    return bytes ? (mc_str){bytes, (size_t)sqlite3_value_bytes(cell)} : MC_STR("");
}

mc_str mc_sqlite_str(sqlite3_stmt *statement, int column)
{
    sqlite3_value *cell = sqlite3_column_value(statement, column);
    int type = sqlite3_value_type(cell);
    return type == SQLITE_NULL ? MC_STR_NONE : bytes_of(cell, type);
}

mc_value *mc_sqlite_value(sqlite3_stmt *statement, int column, mc_arena *arena)
{
    sqlite3_value *cell = sqlite3_column_value(statement, column);
    mc_value *value = mc_value_new(arena, MC_VALUE_NULL);
    int type = sqlite3_value_type(cell);
    if (type == SQLITE_INTEGER) {
        value->type = MC_VALUE_INTEGER;
        value->integer = sqlite3_value_int64(cell);
    } else if (type == SQLITE_FLOAT) {
        value->type = MC_VALUE_REAL;
        value->real = sqlite3_value_double(cell);
    } else if (type != SQLITE_NULL) {
        value->type = type == SQLITE_TEXT ? MC_VALUE_STRING : MC_VALUE_BYTES;
        value->text = bytes_of(cell, type);
    }
    return value;
}

mc_value *mc_sqlite_row(sqlite3_stmt *statement, int first, mc_arena *arena)
{
    mc_value *row = mc_value_new(arena, MC_VALUE_OBJECT);
    for (int i = first, count = sqlite3_column_count(statement); i < count; i++)
        mc_value_add(row, mc_str_of(sqlite3_column_name(statement, i)),
                     mc_sqlite_value(statement, i, arena));
    return row;
}

void mc_sqlite_bind_text(sqlite3_stmt *statement, int index, mc_str text)
{
    sqlite3_bind_text64(statement, index, text.ptr, text.len, SQLITE_STATIC, SQLITE_UTF8);
}

void mc_sqlite_bind_blob(sqlite3_stmt *statement, int index, mc_str bytes)
{
    sqlite3_bind_blob64(statement, index, bytes.ptr, bytes.len, SQLITE_STATIC);
}

void mc_sqlite_bind(sqlite3_stmt *statement, int index, const mc_value *value)
{
    if (mc_value_is(value, MC_VALUE_INTEGER) || mc_value_is(value, MC_VALUE_BOOL))
        sqlite3_bind_int64(statement, index, value->integer);
    else if (mc_value_is(value, MC_VALUE_REAL))
        sqlite3_bind_double(statement, index, value->real);
    else if (mc_value_is(value, MC_VALUE_BYTES))
        mc_sqlite_bind_blob(statement, index, value->text);
    else
        mc_sqlite_bind_text(statement, index, mc_value_str(value));
}

GString *mc_sqlite_append_name(GString *sql, mc_str name)
{
    char *quoted = sqlite3_mprintf("\"%.*w\"", (int)name.len, name.ptr ?: "");
    g_string_append(sql, quoted);
    sqlite3_free(quoted);
    return sql;
}

GString *mc_sqlite_append_names(GString *sql, const GPtrArray *names, const char *format,
                                const char *separator)
{
    for (guint i = 0; i < names->len; i++) {
        char *part = sqlite3_mprintf(format, names->pdata[i]);
        g_string_append(g_string_append(sql, i ? separator : ""), part);
        sqlite3_free(part);
    }
    return sql;
}
