/* The tables of a database, from its catalogue. */
#include "format/column_type.h"
#include "modules.h"
#ifdef MC_HAVE_libpq
#include "base/error.h"
#include "importers/postgres/postgres.h"
#include "store/table/links.h"

#define NAME_OF(schema, table)                                                                     \
    "CASE " schema ".nspname WHEN 'public' THEN '' ELSE " schema ".nspname || '.' END || " table   \
    ".relname"

/* A foreign table is read only where a partitioned one would otherwise look complete. */
#define NAMED                                                                                      \
    "WITH named AS (SELECT c.oid, c.relkind, c.relispopulated, n.nspname, c.relname, " NAME_OF(    \
        "n",                                                                                       \
        "c") " AS name FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace"              \
             " WHERE (c.relkind IN ('r', 'p', 'm') OR (c.relkind = 'f' AND c.relispartition))"     \
             " AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema') "

static const char tables_sql[] =
    NAMED "SELECT name, relname, format('%I.%I', nspname, relname), quote_ident(nspname), relkind,"
          " NOT relispopulated OR oid IN (SELECT objid FROM pg_depend"
          "  WHERE deptype = 'e' AND classid = 'pg_class'::regclass) FROM named";

static const char parents_sql[] =
    NAMED "SELECT c.name, p.name FROM pg_inherits JOIN named c ON c.oid = inhrelid"
          " JOIN named p ON p.oid = inhparent WHERE inhseqno = 1";

/* `e` is the type of the values, or of an array's elements, below any domain. An index is of use
 * only if its "=" is one of the server's own, which alone are on our search path. */
static const char columns_sql[] = NAMED
    "SELECT t.name, a.attname, format_type(atttypid, atttypmod),"
    " CASE WHEN e.typoutput = 'byteaout'::regproc THEN 'Y' ELSE e.typcategory END,"
    " y.typcategory = 'A', a.attnotnull OR y.typnotnull, e.typname = 'citext',"
    " (y.typnamespace = 'pg_catalog'::regnamespace OR y.typtype = 'e') AND EXISTS (SELECT"
    "  FROM pg_index i JOIN pg_class x ON x.oid = i.indexrelid JOIN pg_am m ON m.oid = x.relam"
    "  WHERE indrelid = t.oid AND indkey[0] = a.attnum AND indpred IS NULL"
    "  AND amname IN ('btree', 'hash')),"
    " pg_get_expr(d.adbin, d.adrelid),"
    " format_type(CASE b.typcategory WHEN 'A' THEN e.oid ELSE b.oid END,"
    "  CASE y.typtype WHEN 'd' THEN y.typtypmod ELSE atttypmod END) "
    "FROM named t JOIN pg_attribute a"
    " ON a.attrelid = t.oid AND a.attnum > 0 AND NOT a.attisdropped AND a.attgenerated = '' "
    "JOIN pg_type y ON y.oid = a.atttypid "
    "JOIN pg_type b ON b.oid = CASE y.typbasetype WHEN 0 THEN y.oid ELSE y.typbasetype END "
    "JOIN pg_type e ON e.oid = CASE b.typcategory WHEN 'A' THEN b.typelem ELSE y.oid END "
    "LEFT JOIN pg_attrdef d ON d.adrelid = t.oid AND d.adnum = a.attnum "
    "ORDER BY t.oid, a.attnum";

/* A row for each column of each key. The server repeats a foreign key for every partition at either
 * end. Before version 15, SET NULL could name no columns. */
static const char keys_sql[] = NAMED
    "SELECT c.name, a.attname, k.place, p.name, b.attname, f.confdeltype,"
    " coalesce(to_jsonb(f) -> 'confdelsetcols' @> to_jsonb(k.ours), false) "
    "FROM pg_constraint f JOIN named c ON c.oid = f.conrelid "
    "LEFT JOIN named p ON p.oid = f.confrelid "
    "CROSS JOIN unnest(f.conkey, f.confkey) WITH ORDINALITY AS k (ours, theirs, place) "
    "JOIN pg_attribute a ON a.attrelid = f.conrelid AND a.attnum = k.ours "
    "LEFT JOIN pg_attribute b ON b.attrelid = f.confrelid AND b.attnum = k.theirs "
    "WHERE f.contype = 'p' OR (f.contype = 'f' AND f.conparentid = 0) ORDER BY f.oid, k.place";

typedef struct {
    mc_schema *schema;
    const PGresult *result;
    int row;
    mc_declared_key *key; /* the last */
} catalogue;

static mc_str text_at(const catalogue *c, int column)
{
    return PQgetisnull(c->result, c->row, column)
               ? MC_STR_NONE
               : mc_arena_copy(c->schema->arena, mc_str_of(PQgetvalue(c->result, c->row, column)));
}

static char letter_at(const catalogue *c, int column)
{
    return *PQgetvalue(c->result, c->row, column);
}

static mc_table *table_at(const catalogue *c, int column)
{
    return mc_schema_table(c->schema, mc_str_of(PQgetvalue(c->result, c->row, column)));
}

static void add_table(catalogue *c)
{
    mc_table *table = mc_schema_add_table(c->schema, text_at(c, 0), text_at(c, 1));
    mc_pg_table *own = table->own = mc_arena_alloc(c->schema->arena, sizeof *own);
    *own = (mc_pg_table){text_at(c, 2).ptr, text_at(c, 3).ptr};
    table->is_partitioned = letter_at(c, 4) == 'p';
    table->unread = letter_at(c, 4) == 'f' ? "is a foreign table, and was not read" : NULL;
    table->kind = letter_at(c, 5) == 't'   ? MC_TABLE_INTERNAL
                  : letter_at(c, 4) == 'm' ? MC_TABLE_VIEW
                                           : MC_TABLE_ORDINARY;
}

static void add_parent(catalogue *c)
{
    if (table_at(c, 1))
        mc_table_set_parent(table_at(c, 0), table_at(c, 1));
}

static mc_column_kind kind_of(char category)
{
    switch (category) {
    case 'N':
        return MC_COLUMN_NUMBER;
    case 'B':
        return MC_COLUMN_BOOL;
    case 'D':
    case 'T':
        return MC_COLUMN_TIME;
    case 'Y':
        return MC_COLUMN_BYTES;
    default:
        return MC_COLUMN_TEXT;
    }
}

static void add_column(catalogue *c)
{
    mc_column *column = mc_table_add_column(c->schema, table_at(c, 0), text_at(c, 1));
    column->type = text_at(c, 2).ptr;
    column->kind = kind_of(letter_at(c, 3));
    column->is_array = letter_at(c, 4) == 't';
    column->not_null = letter_at(c, 5) == 't';
    column->caseless = letter_at(c, 6) == 't';
    column->indexed = letter_at(c, 7) == 't';
    column->default_sql = text_at(c, 8).ptr;
    mc_column_set_type(column, text_at(c, 9).ptr, MC_DIALECT_POSTGRES);
}

static void add_key_column(catalogue *c)
{
    mc_table *table = table_at(c, 0);
    mc_str ours = text_at(c, 1), theirs = text_at(c, 4);
    if (!theirs.ptr) {
        if (mc_table_column(table, ours))
            g_ptr_array_add(table->key, mc_table_column(table, ours));
        table->unique_key = table->key->len == 1 && mc_str_is(text_at(c, 2), "1");
        return;
    }
    if (mc_str_is(text_at(c, 2), "1") || !c->key)
        c->key = mc_schema_declare_key(c->schema, table);
    char action = letter_at(c, 5);
    c->key->parent = text_at(c, 3);
    c->key->on_delete = action == 'c'   ? MC_ON_DELETE_CASCADE
                        : action == 'n' ? MC_ON_DELETE_SET_NULL
                        : action == 'd' ? MC_ON_DELETE_SET_DEFAULT
                                        : MC_ON_DELETE_RESTRICT;
    g_array_append_val(c->key->columns, ours);
    g_array_append_val(c->key->parent_columns, theirs);
    if (letter_at(c, 6) == 't')
        g_array_append_val(c->key->cleared, ours);
}

/* Outside a transaction, a table may have been made since they were listed. */
static bool each_row(mc_pg *pg, const char *sql, void (*add)(catalogue *c), GError **error)
{
    g_autoptr(PGresult) result = mc_pg_query(pg, sql, NULL, error);
    catalogue c = {.schema = pg->base.schema, .result = result};
    for (; result && c.row < PQntuples(result); c.row++) {
        if (add == add_table || table_at(&c, 0))
            add(&c);
    }
    return result;
}

static void take_in(mc_table *table)
{
    table->left_out = false;
    for (guint i = 0; i < table->parts->len; i++)
        take_in(table->parts->pdata[i]);
}

static bool narrow(mc_schema *schema, const char *names, GError **error)
{
    for (guint i = 0; i < schema->tables->len; i++)
        ((mc_table *)schema->tables->pdata[i])->left_out = true;
    g_auto(GStrv) wanted = g_strsplit(names, ",", -1);
    for (char **name = wanted; *name; name++) {
        const char *usual = g_str_has_prefix(*name, "public.") ? *name + strlen("public.") : *name;
        mc_table *table = mc_schema_table(schema, mc_str_of(usual));
        if (!table || table->kind == MC_TABLE_INTERNAL || !mc_table_may_hold_text(table))
            return mc_fail(error, MC_ERROR_NOT_FOUND, "it has no table %s that could hold text",
                           *name);
        take_in(table);
    }
    return *wanted || mc_fail(error, MC_ERROR_USAGE, "name a table after the #, or leave that out");
}

static void close_database(mc_database *database)
{
    mc_pg_close((mc_pg *)database);
}

mc_pg *mc_pg_open(const mc_store *store, const char *begin, GError **error)
{
    static const mc_engine engine = {.rows = mc_pg_rows,
                                     .can_change = mc_pg_can_change,
                                     .change = mc_pg_change,
                                     .close = close_database,
                                     .remote = true};
    g_autoptr(mc_pg) pg = mc_pg_connect(store, begin, error);
    if (!pg)
        return NULL;
    pg->base = (mc_database){.engine = &engine,
                             .schema = mc_schema_new(MC_DIALECT_POSTGRES),
                             .products = &mc_all_products};
    if (!each_row(pg, tables_sql, add_table, error) ||
        !each_row(pg, parents_sql, add_parent, error) ||
        !each_row(pg, columns_sql, add_column, error) ||
        !each_row(pg, keys_sql, add_key_column, error))
        return NULL;
    mc_schema_finish(pg->base.schema);
    const char *fragment = strchr(store->location, '#');
    pg->narrowed = fragment;
    return !fragment || narrow(pg->base.schema, fragment + 1, error) ? g_steal_pointer(&pg) : NULL;
}

GPtrArray *mc_pg_memory_tables(const mc_pg *pg)
{
    const GPtrArray *all = pg->base.schema->tables;
    g_autofree bool *housekeeping = mc_layout_housekeeping(&pg->base);
    GPtrArray *tables = g_ptr_array_new();
    for (guint i = 0; i < all->len; i++) {
        mc_table *table = all->pdata[i];
        if (!table->left_out && !table->unread && table->kind != MC_TABLE_INTERNAL &&
            !housekeeping[i] && mc_table_may_hold_text(table))
            g_ptr_array_add(tables, table);
    }
    return tables;
}

#endif
