#include "format/schema.h"
#include "base/hash.h"

static void free_key(void *data)
{
    mc_foreign_key *key = data;
    g_ptr_array_unref(key->columns);
    g_ptr_array_unref(key->parent_columns);
    g_ptr_array_unref(key->cleared);
    g_free(key);
}

static void free_table(void *data)
{
    mc_table *table = data;
    GPtrArray *arrays[] = {table->columns, table->key, table->references, table->referrers,
                           table->parts};
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        g_ptr_array_unref(arrays[i]);
    g_free(table);
}

static void free_declared(void *data)
{
    mc_declared_key *key = data;
    g_array_unref(key->columns);
    g_array_unref(key->parent_columns);
    g_array_unref(key->cleared);
    g_free(key);
}

mc_schema *mc_schema_new(mc_dialect dialect)
{
    mc_schema *schema = g_new(mc_schema, 1);
    *schema = (mc_schema){.dialect = dialect,
                          .tables = g_ptr_array_new_with_free_func(free_table),
                          .arena = mc_arena_new(),
                          .by_name = mc_str_table_new(NULL),
                          .declared = g_ptr_array_new_with_free_func(free_declared)};
    return schema;
}

void mc_schema_free(mc_schema *schema)
{
    if (!schema)
        return;
    g_ptr_array_unref(schema->declared);
    g_ptr_array_unref(schema->tables);
    g_hash_table_unref(schema->by_name);
    mc_arena_free(schema->arena);
    g_free(schema);
}

static mc_str *name_key(const mc_schema *schema, mc_str name)
{
    mc_str *key = mc_str_key(name);
    for (size_t i = 0; schema->dialect == MC_DIALECT_SQLITE && i < key->len; i++)
        ((char *)key->ptr)[i] = g_ascii_tolower(key->ptr[i]);
    return key;
}

mc_table *mc_schema_table(const mc_schema *schema, mc_str name)
{
    g_autofree mc_str *key = name_key(schema, name);
    return g_hash_table_lookup(schema->by_name, key);
}

mc_table *mc_schema_add_table(mc_schema *schema, mc_str name, mc_str base)
{
    mc_table *table = mc_schema_table(schema, name);
    if (table)
        return table;
    name = mc_arena_copy(schema->arena, name.ptr ? name : MC_STR(""));
    table = g_new(mc_table, 1);
    *table = (mc_table){.name = name,
                        .base = mc_str_skip(name, name.len - base.len),
                        .columns = g_ptr_array_new(),
                        .key = g_ptr_array_new(),
                        .references = g_ptr_array_new_with_free_func(free_key),
                        .referrers = g_ptr_array_new(),
                        .parts = g_ptr_array_new()};
    g_ptr_array_add(schema->tables, table);
    g_hash_table_insert(schema->by_name, name_key(schema, name), table);
    return table;
}

static mc_column *column_named(const mc_table *table, mc_str name, bool exactly)
{
    for (guint i = 0; i < table->columns->len; i++) {
        mc_column *column = table->columns->pdata[i];
        if (exactly ? mc_str_equal(column->name, name)
                    : name.len && column->name.len == name.len &&
                          g_ascii_strncasecmp(column->name.ptr, name.ptr, name.len) == 0)
            return column;
    }
    return NULL;
}

mc_column *mc_table_column(const mc_table *table, mc_str name)
{
    return column_named(table, name, true) ?: column_named(table, name, false);
}

mc_column *mc_table_add_column(mc_schema *schema, mc_table *table, mc_str name)
{
    mc_column *column =
        schema->dialect == MC_DIALECT_POSTGRES || schema->dialect == MC_DIALECT_DOCUMENTS
            ? column_named(table, name, true)
            : mc_table_column(table, name);
    if (column)
        return column;
    column = mc_arena_alloc(schema->arena, sizeof *column);
    *column = (mc_column){.name = mc_arena_copy(schema->arena, name)};
    g_ptr_array_add(table->columns, column);
    return column;
}

bool mc_table_has_columns(const mc_table *table, const char *names)
{
    for (mc_str rest = mc_str_of(names), name; table && mc_str_next(&rest, ' ', &name);) {
        if (!column_named(table, name, true))
            return false;
    }
    return table;
}

const mc_table *mc_table_root(const mc_table *table)
{
    while (table->parent)
        table = table->parent;
    return table;
}

void mc_table_set_parent(mc_table *table, mc_table *parent)
{
    /* A forged dump could declare a circle, or a chain that is too long to recurse through. */
    enum { DEEPEST = 32 };
    int depth = 0;
    for (const mc_table *above = parent; above; above = above->parent) {
        if (above == table || ++depth > DEEPEST)
            return;
    }
    if (table->parent || (table->parts->len && !table->is_partitioned))
        return;
    table->parent = parent;
    g_ptr_array_add(parent->parts, table);
}

mc_declared_key *mc_schema_declare_key(mc_schema *schema, mc_table *child)
{
    mc_declared_key *key = g_new(mc_declared_key, 1);
    *key = (mc_declared_key){.child = child,
                             .columns = g_array_new(FALSE, FALSE, sizeof(mc_str)),
                             .parent_columns = g_array_new(FALSE, FALSE, sizeof(mc_str)),
                             .cleared = g_array_new(FALSE, FALSE, sizeof(mc_str))};
    g_ptr_array_add(schema->declared, key);
    return key;
}

/* Those of `otherwise` if there are no names; empty if a name is not that of a column. */
static GPtrArray *columns_named(const mc_table *table, const GArray *names,
                                const GPtrArray *otherwise)
{
    GPtrArray *columns = g_ptr_array_new();
    if (!names->len && otherwise)
        g_ptr_array_extend(columns, (GPtrArray *)otherwise, NULL, NULL);
    for (guint i = 0; i < names->len; i++)
        g_ptr_array_add(columns, mc_table_column(table, g_array_index(names, mc_str, i)));
    if (g_ptr_array_find(columns, NULL, NULL))
        g_ptr_array_set_size(columns, 0);
    return columns;
}

static void resolve(const mc_schema *schema, const mc_declared_key *declared)
{
    mc_table *parent = mc_schema_table(schema, declared->parent);
    if (!parent)
        return;
    mc_foreign_key *key = g_new(mc_foreign_key, 1);
    *key = (mc_foreign_key){.child = declared->child,
                            .parent = parent,
                            .columns = columns_named(declared->child, declared->columns, NULL),
                            .parent_columns =
                                columns_named(parent, declared->parent_columns, parent->key),
                            .on_delete = declared->on_delete};
    key->cleared = columns_named(declared->child, declared->cleared, key->columns);
    if (!key->columns->len || key->columns->len != key->parent_columns->len) {
        free_key(key);
        return;
    }
    g_ptr_array_add(declared->child->references, key);
    g_ptr_array_add(parent->referrers, key);
}

static int compare_tables(gconstpointer a, gconstpointer b)
{
    return mc_str_compare((*(mc_table *const *)a)->name, (*(mc_table *const *)b)->name);
}

/* Engines list a table's foreign keys in different orders. */
static int compare_keys(gconstpointer a, gconstpointer b)
{
    const mc_foreign_key *left = *(mc_foreign_key *const *)a, *right = *(mc_foreign_key *const *)b;
    const mc_column *first = left->columns->pdata[0], *second = right->columns->pdata[0];
    return mc_str_compare(left->child->name, right->child->name)
               ?: mc_str_compare(first->name, second->name);
}

void mc_schema_finish(mc_schema *schema)
{
    for (guint i = 0; i < schema->declared->len; i++)
        resolve(schema, schema->declared->pdata[i]);
    g_ptr_array_set_size(schema->declared, 0);
    g_ptr_array_sort(schema->tables, compare_tables);
    for (guint i = 0; i < schema->tables->len; i++) {
        mc_table *table = schema->tables->pdata[i];
        table->number = i;
        g_ptr_array_sort(table->references, compare_keys);
        g_ptr_array_sort(table->referrers, compare_keys);
        g_ptr_array_sort(table->parts, compare_tables);
    }
}

mc_column_kind mc_column_kind_of(const char *type, mc_dialect dialect)
{
    static const struct {
        const char *names;
        mc_column_kind kind;
    } postgres[] = {
        {" text character varchar char citext json jsonb xml uuid name ", MC_COLUMN_TEXT},
        {" smallint integer bigint int int2 int4 int8 serial bigserial numeric decimal real double "
         "float float4 float8 money oid ",
         MC_COLUMN_NUMBER},
        {" boolean bool ", MC_COLUMN_BOOL},
        {" date time timestamp timestamptz interval ", MC_COLUMN_TIME},
        {" bytea ", MC_COLUMN_BYTES},
    };
    g_autofree char *lower = g_ascii_strdown(type, -1), *word = g_strconcat(" ", lower, " ", NULL);
    /* SQLite goes by parts of the name, and takes any value in any column all the same. */
    if (dialect != MC_DIALECT_POSTGRES)
        return strstr(lower, "int") ? MC_COLUMN_NUMBER
               : strstr(lower, "char") || strstr(lower, "clob") || strstr(lower, "text")
                   ? MC_COLUMN_TEXT
                   : MC_COLUMN_UNKNOWN;
    for (size_t i = 0; i < G_N_ELEMENTS(postgres); i++) {
        if (strstr(postgres[i].names, word))
            return postgres[i].kind;
    }
    return MC_COLUMN_UNKNOWN;
}

mc_value *mc_column_default(const mc_column *column, mc_dialect dialect, mc_arena *arena)
{
    g_autoptr(GRegex) constant = g_regex_new(
        "^[\\s(]*(?:(null)|(true|false)|'((?:[^']|'')*)'|([-+]?[\\d.]+))(?:[\\s)]*::[\\w .\"]+"
        "(?:\\([\\d, ]*\\))?)*[\\s)]*$",
        G_REGEX_RAW | G_REGEX_CASELESS, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(constant, column->default_sql ?: "null", 0, &match))
        return NULL;
    enum { IS_NULL = 1, IS_BOOL, IS_STRING };
    int group = g_match_info_get_match_count(match) - 1;
    g_autofree char *found = g_match_info_fetch(match, group);
    g_autoptr(GString) text = g_string_new(found);
    g_string_replace(text, "''", "'", 0);
    if (group == IS_BOOL) {
        bool truth = g_ascii_tolower(*found) == 't';
        g_string_assign(text,
                        dialect == MC_DIALECT_POSTGRES ? (truth ? "t" : "f") : (truth ? "1" : "0"));
    }
    mc_value *value = mc_value_new_string(
        arena, group == IS_NULL ? MC_STR_NONE : mc_arena_copy(arena, mc_str_of_string(text)));
    /* SQLite stores a constant as its column's type. */
    bool number = dialect != MC_DIALECT_POSTGRES && column->kind != MC_COLUMN_TEXT &&
                  (group != IS_STRING || column->kind == MC_COLUMN_NUMBER);
    mc_value typed = {.type = MC_VALUE_INTEGER};
    if (number && mc_value_integer(value, &typed.integer))
        *value = typed;
    else if (number && mc_value_real(value, &typed.real))
        *value = (mc_value){.type = MC_VALUE_REAL, .real = typed.real};
    return value;
}

mc_table *mc_schema_beside(const mc_schema *schema, const mc_table *table, const char *base)
{
    g_autofree char *name =
        g_strdup_printf("%.*s%s", (int)(table->name.len - table->base.len), table->name.ptr, base);
    return mc_schema_table(schema, mc_str_of(name));
}

GPtrArray *mc_table_columns(const mc_table *table, const char *names)
{
    GPtrArray *columns = g_ptr_array_new();
    for (mc_str rest = mc_str_of(names), name; mc_str_next(&rest, ' ', &name);) {
        if (mc_table_column(table, name))
            g_ptr_array_add(columns, mc_table_column(table, name));
    }
    return columns;
}
