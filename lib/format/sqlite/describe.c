/* A database's tables as an mc_schema. */
#include "format/column_type.h"
#include "format/sqlite/triggers.h"

typedef struct {
    mc_sqlite *sqlite;
    mc_schema *schema;
} describing;

static mc_str keep(const describing *d, sqlite3_stmt *row, int column)
{
    return mc_arena_copy(d->schema->arena, mc_sqlite_str(row, column));
}

/* A query about `table` that stands before its first row; NULL, which steps to none, on failure. */
static sqlite3_stmt *about(const describing *d, const mc_table *table, const char *sql)
{
    sqlite3_stmt *rows = mc_sqlite_cached(d->sqlite, sql, NULL);
    if (rows) {
        sqlite3_reset(rows);
        mc_sqlite_bind_text(rows, 1, table->name);
    }
    return rows;
}

static void describe_columns(const describing *d, mc_table *table)
{
    sqlite3_stmt *rows =
        about(d, table, "SELECT name, type, \"notnull\", dflt_value FROM pragma_table_info(?)");
    while (sqlite3_step(rows) == SQLITE_ROW) {
        mc_column *column = mc_table_column(table, mc_sqlite_str(rows, 0));
        const char *collation = NULL;
        if (!column)
            continue;
        column->type = keep(d, rows, 1).ptr;
        column->kind = mc_column_kind_of(column->type ?: "", MC_DIALECT_SQLITE);
        mc_column_set_type(column, column->type, MC_DIALECT_SQLITE);
        column->not_null = sqlite3_column_int(rows, 2);
        column->default_sql = keep(d, rows, 3).ptr;
        sqlite3_table_column_metadata(d->sqlite->db, "main", table->name.ptr, column->name.ptr,
                                      NULL, &collation, NULL, NULL, NULL);
        column->caseless = collation && g_ascii_strcasecmp(collation, "nocase") == 0;
    }
}

/* In a column without a type, 1 and '1' are two values that we take for one. */
static bool is_typed(const mc_column *column)
{
    return column->type && *column->type;
}

static void describe_indexes(const describing *d, mc_table *table, const mc_sqlite_table *own)
{
    sqlite3_stmt *rows =
        about(d, table,
              "SELECT x.name FROM pragma_index_list(?) l, pragma_index_xinfo(l.name) "
              "x WHERE NOT l.partial AND x.seqno = 0 AND x.coll = 'BINARY'");
    while (sqlite3_step(rows) == SQLITE_ROW) {
        mc_column *column = mc_table_column(table, mc_sqlite_str(rows, 0));
        if (column)
            column->indexed = is_typed(column);
    }
    if (table->key->len != 1)
        return;
    mc_column *key = table->key->pdata[0];
    key->indexed |= own->key_is_rowid;
    table->unique_key = is_typed(key);
}

static void describe_references(const describing *d, mc_table *table)
{
    sqlite3_stmt *rows = about(d, table,
                               "SELECT seq, \"table\", \"from\", \"to\", on_delete "
                               "FROM pragma_foreign_key_list(?)");
    for (mc_declared_key *key = NULL; sqlite3_step(rows) == SQLITE_ROW;) {
        mc_str from = keep(d, rows, 2), to = keep(d, rows, 3), action = mc_sqlite_str(rows, 4);
        if (!key || sqlite3_column_int(rows, 0) == 0)
            key = mc_schema_declare_key(d->schema, table);
        key->parent = keep(d, rows, 1);
        key->on_delete = mc_str_is(action, "CASCADE")       ? MC_ON_DELETE_CASCADE
                         : mc_str_is(action, "SET NULL")    ? MC_ON_DELETE_SET_NULL
                         : mc_str_is(action, "SET DEFAULT") ? MC_ON_DELETE_SET_DEFAULT
                                                            : MC_ON_DELETE_RESTRICT;
        g_array_append_val(key->columns, from);
        if (to.ptr)
            g_array_append_val(key->parent_columns, to);
    }
}

static void describe_position(const describing *d, mc_table *table, const mc_sqlite_table *own)
{
    if (own->key_is_rowid) {
        table->position = table->key->pdata[0];
        return;
    }
    table->position = mc_arena_alloc(d->schema->arena, sizeof *table->position);
    *table->position =
        (mc_column){.name = mc_str_of(own->rowid), .kind = MC_COLUMN_NUMBER, .indexed = true};
}

static void describe_vectors(mc_table *table)
{
    table->is_for_vectors = ((mc_column *)table->key->pdata[0])->indexed = true;
    for (guint i = 0; i < table->columns->len; i++) {
        mc_column *column = table->columns->pdata[i];
        column->is_floats = g_strcmp0(column->type, MC_SQLITE_FLOATS) == 0;
        column->is_vector = column->is_floats || g_strcmp0(column->type, MC_SQLITE_QUANTISED) == 0;
    }
}

static void describe_table(const describing *d, const mc_sqlite_table *own)
{
    mc_table *table = mc_schema_add_table(d->schema, mc_str_of(own->name), mc_str_of(own->name));
    const char *module = own->module ?: "";
    table->own = (void *)own;
    if (own->is_shadow || own->fts_content || g_str_has_prefix(module, "rtree") ||
        (strcmp(module, "vec0") == 0 && !own->is_vec0) || strstr(module, "vocab"))
        table->kind = MC_TABLE_INTERNAL;
    else if (!own->columns->len || (own->is_virtual && !own->is_fts && !own->is_vec0))
        table->unread = "needs an extension of SQLite";
    else if (own->is_fts)
        table->kind = MC_TABLE_FULL_TEXT;

    for (guint i = 0; i < own->columns->len; i++)
        mc_table_add_column(d->schema, table, mc_str_of(own->columns->pdata[i]));
    for (guint i = 0; i < own->key->len; i++)
        g_ptr_array_add(table->key,
                        mc_table_add_column(d->schema, table, mc_str_of(own->key->pdata[i])));
    /* Its rows are saved with their rowid, which there is stable. */
    if (table->kind == MC_TABLE_FULL_TEXT && own->rowid)
        mc_table_add_column(d->schema, table, mc_str_of(own->rowid));
    if ((own->is_virtual && !own->is_vec0) || own->is_shadow)
        return;
    describe_columns(d, table);
    describe_indexes(d, table, own);
    describe_references(d, table);
    if (own->rowid)
        describe_position(d, table, own);
    if (own->is_vec0)
        describe_vectors(table);
}

mc_schema *mc_sqlite_schema(mc_sqlite *sqlite, GError **error)
{
    const GPtrArray *tables = mc_sqlite_tables(sqlite, error);
    if (!tables)
        return NULL;
    describing d = {sqlite, mc_schema_new(MC_DIALECT_SQLITE)};
    for (guint i = 0; i < tables->len; i++)
        describe_table(&d, tables->pdata[i]);
    mc_schema_finish(d.schema);
    for (guint i = 0; i < d.schema->tables->len; i++) {
        mc_table *table = d.schema->tables->pdata[i];
        const mc_sqlite_table *own = table->own;
        if (own->texts_of && own->is_shadow)
            table->texts_of = mc_schema_table(d.schema, mc_str_of(own->texts_of->name));
    }
    mc_sqlite_describe_triggers(sqlite, d.schema);
    return d.schema;
}

size_t mc_sqlite_dangling(mc_sqlite *sqlite, const char *table)
{
    return (size_t)mc_sqlite_integer(sqlite, 0, "SELECT count(*) FROM pragma_foreign_key_check(%Q)",
                                     table);
}
