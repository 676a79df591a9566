/* What tables a database has. */
#include "format/sqlite/libsql.h"
#include "format/sqlite/state.h"

static void table_free(void *data)
{
    mc_sqlite_table *table = data;
    g_free(table->name);
    g_free(table->module);
    g_free(table->fts_content);
    g_free(table->fts_rowid);
    g_free(table->fts_tokenizer);
    g_free(table->fts_detail);
    g_ptr_array_unref(table->columns);
    g_ptr_array_unref(table->key);
    g_free(table);
}

static gboolean same_name(gconstpointer a, gconstpointer b)
{
    return g_ascii_strcasecmp(a, b) == 0;
}

static bool has_name(GPtrArray *names, const char *name)
{
    return g_ptr_array_find_with_equal_func(names, name, same_name, NULL);
}

/* The first group of `pattern` in `sql`, without its quotes; NULL if it is not there. */
static char *declared(const char *sql, const char *pattern)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(regex, sql, 0, &match))
        return NULL;
    g_autofree char *found = g_match_info_fetch(match, 1);
    return strchr("'\"`[", *found) ? g_strndup(found + 1, strlen(found) - 2) : g_strdup(found);
}

#define NAME "('[^']*'|\"[^\"]*\"|`[^`]*`|\\[[^]]*]|[^\\s,()'\"`[]+)"

static void read_declaration(mc_sqlite_table *table, const char *sql)
{
    g_autofree char *module = declared(sql, "\\sUSING\\s+" NAME);
    table->module = g_ascii_strdown(module ? module : "", -1);
    table->is_fts = g_strv_contains((const char *[]){"fts3", "fts4", "fts5", NULL}, table->module);
    if (!table->is_fts)
        return;
    table->fts_content = declared(sql, "[(,]\\s*content\\s*=\\s*" NAME);
    table->fts_rowid = declared(sql, "[(,]\\s*content_rowid\\s*=\\s*" NAME);
    table->fts_tokenizer = declared(sql, "[(,]\\s*tokenize\\s*=\\s*" NAME);
    table->fts_detail = declared(sql, "[(,]\\s*detail\\s*=\\s*" NAME);
    if (!table->fts_rowid)
        table->fts_rowid = g_strdup("rowid");
}

static void add_names(mc_sqlite *sqlite, GPtrArray *names, const char *table, const char *clause)
{
    g_autoptr(sqlite3_stmt) rows = mc_sqlite_prepare(
        sqlite, NULL, "SELECT name FROM pragma_table_xinfo(%Q) WHERE %s", table, clause);
    while (rows && sqlite3_step(rows) == SQLITE_ROW)
        g_ptr_array_add(names, mc_str_dup(mc_sqlite_str(rows, 0)));
}

static void read_columns(mc_sqlite *sqlite, mc_sqlite_table *table)
{
    add_names(sqlite, table->columns, table->name, "hidden = 0");
    add_names(sqlite, table->key, table->name, "pk > 0 ORDER BY pk");
    g_autoptr(GPtrArray) generated = g_ptr_array_new_with_free_func(g_free);
    add_names(sqlite, generated, table->name, "hidden > 1");
    static const char *const aliases[] = {"rowid", "_rowid_", "oid"};
    for (size_t i = 0; !table->rowid && i < G_N_ELEMENTS(aliases); i++) {
        if (!has_name(table->columns, aliases[i]) && !has_name(generated, aliases[i]))
            table->rowid = aliases[i];
    }
    g_autoptr(sqlite3_stmt) trial = mc_sqlite_prepare(
        sqlite, NULL, "SELECT %s FROM \"%w\"", table->rowid ? table->rowid : "1", table->name);
    if (!trial)
        table->rowid = NULL;
    table->key_is_rowid =
        table->rowid && table->key->len == 1 &&
        !mc_sqlite_integer(sqlite, 0, "SELECT 1 FROM pragma_index_list(%Q) WHERE origin = 'pk'",
                           table->name);
    if ((table->is_vec0 = table->columns->len && g_strcmp0(table->module, "vec0") == 0))
        g_ptr_array_add(table->key, g_strdup(table->columns->pdata[0]));
}

static bool holds_texts_of(const mc_sqlite_table *table, const mc_sqlite_table *owner)
{
    return strcmp(owner->module, "vec0") == 0 && g_str_has_prefix(table->name, owner->name) &&
           g_regex_match_simple("^_(auxiliary|metadatatext\\d+)$",
                                table->name + strlen(owner->name), G_REGEX_RAW, 0);
}

/* The tables that each module keeps, but for those in which sqlite-vec keeps text. A name that is
 * only like them is the application's, as is the content of an index that was told where it is. */
static bool is_shadow_of(const mc_sqlite_table *table, const mc_sqlite_table *owner)
{
    static const struct {
        const char *module, *endings;
    } kept[] = {
        {"fts5", "^_(data|idx|content|docsize|config)$"},
        {"fts", "^_(content|segments|segdir|docsize|stat)$"},
        {"rtree", "^_(node|parent|rowid)$"},
        {"vec0", "^_(info|rowids|(vector_|metadata)?chunks\\d*)$"},
    };
    if (!g_str_has_prefix(table->name, owner->name))
        return false;
    const char *ending = table->name + strlen(owner->name);
    if (*ending != '_' || (owner->fts_content && strcmp(ending, "_content") == 0))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(kept); i++) {
        if (g_str_has_prefix(owner->module, kept[i].module))
            return g_regex_match_simple(kept[i].endings, ending, G_REGEX_RAW, 0);
    }
    return false;
}

/* libSQL keeps the settings of its vector indexes in one table, and each one's graph in another. */
static void mark_vector_shadows(mc_sqlite *sqlite, const GPtrArray *tables)
{
    g_autoptr(GHashTable) names = mc_libsql_shadow_tables(sqlite);
    for (guint i = 0; i < tables->len; i++) {
        mc_sqlite_table *table = tables->pdata[i];
        table->is_shadow |= g_hash_table_contains(names, table->name);
    }
}

static void mark_shadows(GPtrArray *tables)
{
    for (guint i = 0; i < tables->len; i++) {
        const mc_sqlite_table *owner = tables->pdata[i];
        for (guint j = 0; owner->is_virtual && j < tables->len; j++) {
            mc_sqlite_table *table = tables->pdata[j];
            if (table->is_virtual)
                continue;
            if (holds_texts_of(table, owner))
                table->texts_of = owner;
            table->is_shadow |=
                table->texts_of == owner ? owner->is_vec0 : is_shadow_of(table, owner);
        }
    }
}

const GPtrArray *mc_sqlite_tables(mc_sqlite *sqlite, GError **error)
{
    if (sqlite->state->tables)
        return sqlite->state->tables;
    g_autoptr(sqlite3_stmt) rows =
        mc_sqlite_prepare(sqlite, error,
                          "SELECT name, sql, rootpage FROM sqlite_schema WHERE type = 'table' "
                          "AND name NOT GLOB 'sqlite_stat[1-4]' AND sql NOTNULL AND name NOT IN "
                          "('sqlite_sequence', '" MC_FREEZE_TRIGGER "blocked') ORDER BY 1");
    if (!rows)
        return NULL;
    g_autoptr(GPtrArray) tables = g_ptr_array_new_with_free_func(table_free);
    g_autoptr(GError) failure = NULL;
    while (mc_sqlite_step(sqlite, rows, &failure)) {
        mc_sqlite_table *table = g_new0(mc_sqlite_table, 1);
        table->name = mc_str_dup(mc_sqlite_str(rows, 0));
        table->columns = g_ptr_array_new_with_free_func(g_free);
        table->key = g_ptr_array_new_with_free_func(g_free);
        table->is_virtual = sqlite3_column_int64(rows, 2) == 0;
        if (table->is_virtual)
            read_declaration(table, (const char *)sqlite3_column_text(rows, 1));
        read_columns(sqlite, table);
        g_ptr_array_add(tables, table);
    }
    if (failure) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return NULL;
    }
    mark_shadows(tables);
    mark_vector_shadows(sqlite, tables);
    sqlite->state->table_names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < tables->len; i++)
        g_hash_table_insert(sqlite->state->table_names,
                            g_ascii_strdown(((mc_sqlite_table *)tables->pdata[i])->name, -1),
                            tables->pdata[i]);
    return sqlite->state->tables = g_steal_pointer(&tables);
}

const mc_sqlite_table *mc_sqlite_table_named(mc_sqlite *sqlite, mc_str name, GError **error)
{
    if (!mc_sqlite_tables(sqlite, error))
        return NULL;
    g_autofree char *lower = g_ascii_strdown(name.ptr ?: "", (gssize)name.len);
    const mc_sqlite_table *table =
        strlen(lower) == name.len ? g_hash_table_lookup(sqlite->state->table_names, lower) : NULL;
    if (!table)
        mc_fail(error, MC_ERROR_NOT_FOUND, "%s: no table %.*s", sqlite->path, MC_STR_ARG(name));
    return table;
}

bool mc_sqlite_has_table(mc_sqlite *sqlite, const char *table)
{
    return mc_sqlite_table_named(sqlite, mc_str_of(table), NULL);
}

bool mc_sqlite_has_column(mc_sqlite *sqlite, const char *table, const char *column)
{
    const mc_sqlite_table *found = mc_sqlite_table_named(sqlite, mc_str_of(table), NULL);
    return found && has_name(found->columns, column);
}

sqlite3_stmt *mc_sqlite_select(mc_sqlite *sqlite, const char *table, const char *clause,
                               GError **error)
{
    const mc_sqlite_table *found = mc_sqlite_table_named(sqlite, mc_str_of(table), error);
    if (!found)
        return NULL;
    g_autoptr(GString) columns = g_string_new(found->rowid ? found->rowid : "-1");
    mc_sqlite_append_names(columns, found->columns, ",\"%w\"", "");
    return mc_sqlite_prepare(sqlite, error, "SELECT %s FROM \"%w\" %s", columns->str, found->name,
                             clause);
}
