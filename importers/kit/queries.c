#include "importers/kit/queries.h"

static void finalize(void *statement)
{
    sqlite3_finalize(statement);
}

mc_queries mc_queries_of(mc_sqlite *sqlite)
{
    return (mc_queries){sqlite, g_hash_table_new_full(NULL, NULL, NULL, finalize)};
}

void mc_queries_clear(mc_queries *queries)
{
    g_clear_pointer(&queries->prepared, g_hash_table_unref);
}

static sqlite3_stmt *bound(mc_queries *queries, GError **error, const char *sql, const char *types,
                           va_list values)
{
    sqlite3_stmt *statement = g_hash_table_lookup(queries->prepared, sql);
    if (statement)
        sqlite3_reset(statement);
    else if ((statement = mc_sqlite_prepare(queries->sqlite, error, "%s", sql)))
        g_hash_table_insert(queries->prepared, (char *)sql, statement);
    for (int i = 0; statement && types[i]; i++) {
        if (types[i] == 'i')
            sqlite3_bind_int64(statement, i + 1, va_arg(values, int64_t));
        else if (types[i] == 't')
            mc_sqlite_bind_text(statement, i + 1, va_arg(values, mc_str));
        else if (types[i] == 'b')
            mc_sqlite_bind_blob(statement, i + 1, va_arg(values, mc_str));
        else
            mc_sqlite_bind(statement, i + 1, va_arg(values, const mc_value *));
    }
    return statement;
}

sqlite3_stmt *mc_query(mc_queries *queries, GError **error, const char *sql, const char *types, ...)
{
    va_list values;
    va_start(values, types);
    sqlite3_stmt *statement = bound(queries, error, sql, types, values);
    va_end(values);
    return statement;
}

sqlite3_stmt *mc_query_row(mc_queries *queries, GError **error, const char *sql, const char *types,
                           ...)
{
    va_list values;
    va_start(values, types);
    sqlite3_stmt *statement = bound(queries, error, sql, types, values);
    va_end(values);
    return statement && mc_sqlite_step(queries->sqlite, statement, error) ? statement : NULL;
}

bool mc_query_run(mc_queries *queries, GError **error, const char *sql, const char *types, ...)
{
    va_list values;
    va_start(values, types);
    sqlite3_stmt *statement = bound(queries, error, sql, types, values);
    va_end(values);
    return statement && mc_sqlite_run(queries->sqlite, statement, error);
}
