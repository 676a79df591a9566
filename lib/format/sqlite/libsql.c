#include "format/sqlite/libsql.h"

#define SETTINGS "libsql_vector_meta_shadow"
#define INDEXES                                                                                    \
    "SELECT name, tbl_name, sql FROM sqlite_schema WHERE type = 'index' AND "                      \
    "replace(sql, ' ', '') LIKE '%%libsql\\_vector\\_idx(%%' ESCAPE '\\'"

GHashTable *mc_libsql_shadow_tables(mc_sqlite *sqlite)
{
    GHashTable *names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_hash_table_add(names, g_strdup(SETTINGS));
    g_autoptr(sqlite3_stmt) indexes = mc_sqlite_prepare(sqlite, NULL, INDEXES);
    while (indexes && sqlite3_step(indexes) == SQLITE_ROW)
        g_hash_table_add(names,
                         g_strdup_printf("%.*s_shadow", MC_STR_ARG(mc_sqlite_str(indexes, 0))));
    return names;
}

void mc_libsql_note_indexes(mc_sqlite *sqlite, GPtrArray *notes)
{
    g_autoptr(sqlite3_stmt) indexes = mc_sqlite_prepare(sqlite, NULL, INDEXES);
    g_autoptr(GRegex) spaces = g_regex_new("\\s+", G_REGEX_RAW, 0, NULL);
    while (indexes && sqlite3_step(indexes) == SQLITE_ROW) {
        g_autofree char *statement = g_regex_replace_literal(
            spaces, (const char *)sqlite3_column_text(indexes, 2), -1, 0, " ", 0, NULL);
        g_ptr_array_add(notes,
                        g_strdup_printf("A write to %.*s, or a scrub, drops its libSQL vector "
                                        "index and keeps the vectors. Restart the agent. Mastra "
                                        "makes the index again; elsewhere run in libSQL: %s",
                                        MC_STR_ARG(mc_sqlite_str(indexes, 1)),
                                        statement ? g_strstrip(statement) : ""));
    }
}

bool mc_libsql_drop_indexes(mc_sqlite *sqlite, const char *table, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(sqlite3_stmt) indexes = mc_sqlite_prepare(
        sqlite, error, INDEXES " AND (%Q IS NULL OR tbl_name = %Q COLLATE NOCASE)", table, table);
    if (!indexes)
        return false;
    while (sqlite3_step(indexes) == SQLITE_ROW)
        g_ptr_array_add(names, mc_str_dup(mc_sqlite_str(indexes, 0)));
    sqlite3_reset(indexes);
    bool has_settings = names->len && mc_sqlite_integer(sqlite, 0, "SELECT 1 FROM " SETTINGS);
    for (guint i = 0; i < names->len; i++) {
        const char *name = names->pdata[i];
        if (!mc_sqlite_exec(
                sqlite, error,
                "SAVEPOINT libsql; DROP INDEX \"%w\"; DROP TABLE IF EXISTS \"%w_shadow\"", name,
                name) ||
            (has_settings &&
             !mc_sqlite_exec(sqlite, error, "DELETE FROM " SETTINGS " WHERE name = %Q", name)) ||
            !mc_sqlite_exec(sqlite, error, "RELEASE libsql"))
            return false;
    }
    return true;
}
