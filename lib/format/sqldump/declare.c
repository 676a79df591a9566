/* The statements of a dump that declare its schema. */
#include "base/hash.h"
#include "format/column_type.h"
#include "format/sqldump/parser.h"

static mc_str keep_text(const mc_sql_parser *p)
{
    return mc_arena_copy(p->dump->schema->arena, mc_sql_text(p));
}

/* Reads "(a, b DESC)" into `names` (mc_str), if that comes next. */
static void take_names(mc_sql_parser *p, GArray *names)
{
    if (!mc_sql_take_symbol(p, '('))
        return;
    do {
        mc_str name = keep_text(p);
        g_array_append_val(names, name);
        mc_sql_skip_item(p);
    } while (mc_sql_take_symbol(p, ','));
    mc_sql_take_symbol(p, ')');
}

/* From after REFERENCES. */
static void take_reference(mc_sql_parser *p, mc_declared_key *key)
{
    mc_str base;
    key->parent = mc_arena_copy(p->dump->schema->arena, mc_sql_take_name(p, &base));
    take_names(p, key->parent_columns);
    for (;;) {
        if (mc_sql_take_word(p, "MATCH"))
            mc_sql_skip_term(p);
        if (!mc_sql_take_word(p, "ON"))
            return;
        bool deletes = mc_sql_at_word(p, "DELETE");
        mc_sql_skip_term(p);
        bool sets = mc_sql_take_word(p, "SET");
        mc_sql_take_word(p, "NO");
        mc_on_delete action = mc_sql_at_word(p, "CASCADE") ? MC_ON_DELETE_CASCADE
                              : !sets                      ? MC_ON_DELETE_RESTRICT
                              : mc_sql_at_word(p, "NULL")  ? MC_ON_DELETE_SET_NULL
                                                           : MC_ON_DELETE_SET_DEFAULT;
        if (!mc_sql_at_item_end(p))
            mc_sql_skip_term(p);
        if (deletes) {
            key->on_delete = action;
            take_names(p, key->cleared);
        }
    }
}

static void take_primary_key(mc_sql_parser *p, mc_table *table)
{
    g_autoptr(GArray) names = g_array_new(FALSE, FALSE, sizeof(mc_str));
    take_names(p, names);
    g_ptr_array_set_size(table->key, 0);
    for (guint i = 0; i < names->len; i++)
        g_ptr_array_add(table->key, mc_sql_add_column(p, table, g_array_index(names, mc_str, i)));
}

static void take_constraint(mc_sql_parser *p, mc_table *table)
{
    while (!mc_sql_at_item_end(p)) {
        bool at_name = mc_sql_take_word(p, "CONSTRAINT");
        if (!at_name && mc_sql_take_word(p, "PRIMARY") && mc_sql_take_word(p, "KEY")) {
            take_primary_key(p, table);
        } else if (!at_name && mc_sql_take_word(p, "FOREIGN") && mc_sql_take_word(p, "KEY")) {
            mc_declared_key *key = mc_schema_declare_key(p->dump->schema, table);
            take_names(p, key->columns);
            if (mc_sql_take_word(p, "REFERENCES"))
                take_reference(p, key);
        } else if (!at_name && mc_sql_take_word(p, "CHECK")) {
            mc_sql_declare_check(p, table);
        } else if (!at_name && mc_sql_take_word(p, "UNIQUE")) {
            mc_sql_declare_unique(p, table);
        } else if (!mc_sql_at_item_end(p)) {
            mc_sql_skip_term(p);
        }
    }
}

static bool at_column_constraint(const mc_sql_parser *p)
{
    return mc_sql_at_one_of(p, (const char *const[]){"CONSTRAINT", "PRIMARY", "NOT", "NULL",
                                                     "UNIQUE", "CHECK", "DEFAULT", "COLLATE",
                                                     "REFERENCES", "GENERATED", "AS", NULL});
}

/* Keeps a constant as SQL, and anything else as what is no constant. */
static void take_default(mc_sql_parser *p, mc_column *column)
{
    g_autoptr(GString) sql = g_string_new(NULL);
    int depth = 0;
    while (!mc_sql_at_statement_end(p) &&
           (depth || !(mc_sql_at_item_end(p) || (sql->len && at_column_constraint(p))))) {
        depth += mc_sql_at_symbol(p, '(') + mc_sql_at_symbol(p, '[');
        depth -= depth && (mc_sql_at_symbol(p, ')') || mc_sql_at_symbol(p, ']'));
        g_autoptr(GString) token = mc_str_append(g_string_new(NULL), mc_sql_text(p));
        bool string = p->lexer.token == MC_SQL_STRING;
        if (string)
            g_string_replace(token, "'", "''", 0);
        g_string_append_printf(sql, string ? "'%s'" : "%s", token->str);
        mc_sql_advance(&p->lexer);
    }
    column->default_sql = mc_arena_copy(p->dump->schema->arena, mc_str_of_string(sql)).ptr;
}

/* Steps to the end of a type's arguments, and appends the first. */
static void take_size(mc_sql_parser *p, GString *type)
{
    g_string_append_printf(type, "(%s)", p->lexer.text->str);
    do
        mc_sql_skip_item(p);
    while (mc_sql_take_symbol(p, ','));
    mc_sql_take_symbol(p, ')');
}

/* Returns its domain, or NULL. */
static const mc_sql_domain *take_type(mc_sql_parser *p, mc_column *column)
{
    if (mc_sql_at_item_end(p) || at_column_constraint(p))
        return NULL;
    mc_str base, name = mc_sql_take_name(p, &base);
    const mc_sql_domain *domain = g_hash_table_lookup(p->dump->domains, &name);
    column->type = mc_arena_copy(p->dump->schema->arena, base).ptr;
    column->kind = domain ? domain->column.kind : mc_column_kind_of(column->type, p->lexer.dialect);
    column->is_array = domain && domain->column.is_array;
    column->caseless = mc_str_is(base, "citext");
    g_autoptr(GString) type = g_string_new(column->type);
    while (!mc_sql_at_item_end(p) && !at_column_constraint(p)) {
        column->is_array |= mc_sql_at_symbol(p, '[');
        if (mc_sql_at_word(p, "VARYING"))
            g_string_append(type, " varying");
        if (mc_sql_take_symbol(p, '('))
            take_size(p, type);
        else
            mc_sql_skip_term(p);
    }
    mc_column_set_type(column, type->str, p->lexer.dialect);
    if (domain) {
        column->holds = domain->column.holds;
        column->most_chars = domain->column.most_chars;
        column->is_padded = domain->column.is_padded;
    }
    return domain;
}

/* MariaDB's JSON is a text with such a check. */
static void take_as_json(const mc_sql_parser *p, const mc_table *table, mc_column *column)
{
    if (p->lexer.dialect == MC_DIALECT_MYSQL && column->kind == MC_COLUMN_TEXT &&
        ((const mc_sql_table *)table->own)->constraints->wants_json) {
        column->type = "json";
        column->holds = MC_HOLDS_JSON;
    }
}

static void note_computed(const mc_sql_parser *p, const mc_table *table, const mc_column *column)
{
    mc_sql_table *own = table->own;
    mc_arena *arena = p->dump->schema->arena;
    own->computed = own->computed ?: mc_value_new(arena, MC_VALUE_OBJECT);
    mc_value *place = mc_value_new(arena, MC_VALUE_INTEGER);
    place->integer = table->columns->len + own->computed->count;
    mc_value_add(own->computed, column->name, place);
}

static void take_column(mc_sql_parser *p, mc_table *table)
{
    guint known = table->columns->len;
    mc_column *column = mc_sql_add_column(p, table, mc_sql_text(p));
    bool computed = false;
    mc_sql_advance(&p->lexer);
    const mc_sql_domain *domain = take_type(p, column);
    if (domain)
        mc_sql_constrain(p, table, column, domain->check);
    while (!mc_sql_at_item_end(p)) {
        if (mc_sql_take_word(p, "PRIMARY")) {
            g_ptr_array_add(table->key, column);
        } else if (mc_sql_take_word(p, "UNIQUE")) {
            mc_sql_constrain(p, table, column, (mc_sql_constraint){.is_key = true});
        } else if (mc_sql_take_word(p, "CHECK")) {
            mc_sql_declare_check(p, table);
            take_as_json(p, table, column);
        } else if (mc_sql_take_word(p, "NOT")) {
            column->not_null |= mc_sql_take_word(p, "NULL");
        } else if (mc_sql_take_word(p, "BY")) {
            mc_sql_take_word(p, "DEFAULT");
        } else if (mc_sql_take_word(p, "DEFAULT")) {
            take_default(p, column);
        } else if (mc_sql_take_word(p, "COLLATE")) {
            column->caseless |= g_ascii_strcasecmp(p->lexer.text->str, "nocase") == 0;
        } else if (mc_sql_take_word(p, "REFERENCES")) {
            mc_declared_key *key = mc_schema_declare_key(p->dump->schema, table);
            g_array_append_val(key->columns, column->name);
            take_reference(p, key);
        } else if (mc_sql_take_word(p, "AS")) {
            computed = mc_sql_at_symbol(p, '(');
        } else {
            mc_sql_skip_term(p);
        }
    }
    /* Dumps hold no values for those, but for MariaDB's, whose values are passed over. */
    if (computed && table->columns->len > known) {
        g_ptr_array_remove_index(table->columns, known);
        g_ptr_array_remove(table->key, column);
        if (p->lexer.dialect == MC_DIALECT_MYSQL)
            note_computed(p, table, column);
    }
}

static bool at_constraint(const mc_sql_parser *p)
{
    /* mysqldump quotes every column, so a bare word starts an index. */
    return !mc_sql_at_name(p) ||
           mc_sql_at_one_of(p, (const char *const[]){"CONSTRAINT", "PRIMARY", "UNIQUE", "FOREIGN",
                                                     "CHECK", NULL}) ||
           (p->lexer.dialect == MC_DIALECT_POSTGRES && mc_sql_at_word(p, "NOT")) ||
           (p->lexer.dialect == MC_DIALECT_MYSQL && p->lexer.token == MC_SQL_WORD);
}

/* Inherited columns come first, as in the table's rows. */
static void inherit(mc_sql_parser *p, mc_table *table, mc_table *parent)
{
    if (table == parent)
        return;
    g_autoptr(GPtrArray) own = g_ptr_array_copy(table->columns, NULL, NULL);
    g_ptr_array_set_size(table->columns, 0);
    for (guint i = 0; i < parent->columns->len; i++) {
        const mc_column *inherited = parent->columns->pdata[i];
        *mc_sql_add_column(p, table, inherited->name) = *inherited;
    }
    for (guint i = 0; i < own->len; i++) {
        if (!mc_table_column(parent, ((const mc_column *)own->pdata[i])->name))
            g_ptr_array_add(table->columns, own->pdata[i]);
    }
    mc_table_set_parent(table, parent);
}

static void take_table(mc_sql_parser *p)
{
    mc_sql_skip_words(p, "IF NOT EXISTS");
    mc_table *table = mc_sql_take_table(p);
    if (table->columns->len)
        return;
    if (mc_sql_take_word(p, "PARTITION") && mc_sql_take_word(p, "OF"))
        inherit(p, table, mc_sql_take_table(p));
    if (mc_sql_take_symbol(p, '(')) {
        do {
            (at_constraint(p) ? take_constraint : take_column)(p, table);
        } while (mc_sql_take_symbol(p, ','));
        mc_sql_take_symbol(p, ')');
    }
    if (mc_sql_take_word(p, "INHERITS") && mc_sql_take_symbol(p, '('))
        inherit(p, table, mc_sql_take_table(p));
    for (; !mc_sql_at_statement_end(p); mc_sql_skip_term(p))
        table->is_partitioned |=
            p->lexer.dialect == MC_DIALECT_POSTGRES && mc_sql_at_word(p, "PARTITION");
}

static void take_domain(mc_sql_parser *p)
{
    mc_str base, name = mc_sql_take_name(p, &base);
    mc_sql_domain *domain = mc_arena_alloc(p->dump->schema->arena, sizeof *domain);
    *domain = (mc_sql_domain){0};
    mc_sql_take_word(p, "AS");
    const mc_sql_domain *under = take_type(p, &domain->column);
    domain->check = under ? under->check : domain->check;
    while (!mc_sql_at_statement_end(p)) {
        if (mc_sql_take_word(p, "CHECK"))
            mc_sql_declare_domain_check(p, &domain->check);
        else
            mc_sql_skip_term(p);
    }
    g_hash_table_insert(p->dump->domains, mc_str_key(name), domain);
}

static mc_sql_table *shadow_of(mc_sql_dump *dump, const mc_table *table, const char *ending)
{
    g_autofree char *name = g_strconcat(table->name.ptr, ending, NULL);
    mc_table *shadow = mc_sql_table_named(dump, mc_str_of(name), mc_str_of(name));
    shadow->kind = MC_TABLE_INTERNAL;
    return shadow->own;
}

/* Reads its columns, and gives the value of its option `content`, or unknown. */
static mc_str take_arguments(mc_sql_parser *p, mc_table *table)
{
    mc_str content = MC_STR_NONE;
    for (bool more = mc_sql_take_symbol(p, '('); more; more = mc_sql_take_symbol(p, ',')) {
        mc_str name = keep_text(p);
        if (!mc_sql_at_item_end(p))
            mc_sql_advance(&p->lexer);
        bool is_option = mc_sql_take_symbol(p, '=') || mc_str_is(name, "tokenize");
        if (!is_option)
            mc_sql_add_column(p, table, name);
        else if (g_ascii_strcasecmp(name.ptr, "content") == 0)
            content = keep_text(p);
        mc_sql_skip_item(p);
    }
    return content;
}

static void take_virtual_table(mc_sql_parser *p)
{
    static const char *const fts5_terms[] = {"_data", "_idx", "_docsize", NULL};
    static const char *const fts4_terms[] = {"_segdir", "_segments", "_docsize", "_stat", NULL};
    mc_sql_skip_words(p, "TABLE IF NOT EXISTS");
    mc_table *table = mc_sql_take_table(p);
    mc_sql_table *own = table->own;
    if (!mc_sql_take_word(p, "USING") || own->module)
        return;
    g_autofree char *module = g_ascii_strdown(p->lexer.text->str, -1);
    own->module = mc_arena_copy(p->dump->schema->arena, mc_str_of(module)).ptr;
    table->kind = MC_TABLE_INTERNAL;
    mc_sql_advance(&p->lexer);
    if (!g_str_has_prefix(module, "fts") || strlen(module) != strlen("fts5"))
        return;

    mc_str content = take_arguments(p, table);
    bool is_fts5 = strcmp(module, "fts5") == 0;
    if (is_fts5)
        shadow_of(p->dump, table, "_config");
    /* An index that has no content anywhere cannot be made again. */
    for (const char *const *ending = is_fts5 ? fts5_terms : fts4_terms; *ending; ending++)
        shadow_of(p->dump, table, *ending)->terms_of = content.ptr && !content.len ? NULL : table;
    /* Python's iterdump() also writes the rows that such an index shows of its content. */
    own->terms_of = content.len ? table : NULL;
    if (content.ptr)
        return;
    if (!table->columns->len)
        mc_sql_add_column(p, table, MC_STR("content"));
    mc_sql_add_column(p, table, MC_STR("rowid"));
    table->kind = MC_TABLE_FULL_TEXT;
    shadow_of(p->dump, table, "_content")->content_of = table;
}

static void take_unique_index(mc_sql_parser *p)
{
    while (!mc_sql_at_statement_end(p) && !mc_sql_take_word(p, "ON"))
        mc_sql_skip_term(p);
    mc_sql_take_word(p, "ONLY");
    mc_str base;
    const mc_table *table = mc_schema_table(p->dump->schema, mc_sql_take_name(p, &base));
    if (table)
        mc_sql_declare_unique(p, table);
}

void mc_sql_declare_create(mc_sql_parser *p)
{
    if (mc_sql_take_word(p, "TABLE"))
        take_table(p);
    else if (mc_sql_take_word(p, "DOMAIN"))
        take_domain(p);
    else if (mc_sql_take_word(p, "VIRTUAL"))
        take_virtual_table(p);
    else if (mc_sql_take_word(p, "UNIQUE"))
        take_unique_index(p);
}

void mc_sql_declare_virtual(mc_sql_dump *dump, const mc_value *row)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    mc_sql_parser p = {.dump = dump, .arena = arena};
    mc_sql_lexer_of_text(&p.lexer, mc_value_get_str(row, "sql"));
    mc_sql_advance(&p.lexer);
    if (mc_sql_take_word(&p, "CREATE") && mc_sql_take_word(&p, "VIRTUAL"))
        take_virtual_table(&p);
    mc_sql_lexer_clear(&p.lexer);
}

void mc_sql_declare_alter(mc_sql_parser *p)
{
    if (!mc_sql_take_word(p, "TABLE"))
        return;
    mc_sql_skip_words(p, "IF EXISTS ONLY");
    mc_table *table = mc_sql_take_table(p);
    do {
        if (mc_sql_take_word(p, "ADD")) {
            take_constraint(p, table);
        } else if (mc_sql_take_word(p, "ATTACH") && mc_sql_take_word(p, "PARTITION")) {
            table->is_partitioned = true;
            mc_table_set_parent(mc_sql_take_table(p), table);
        } else if (mc_sql_take_word(p, "ALTER") && mc_sql_take_word(p, "COLUMN")) {
            mc_column *column = mc_table_column(table, mc_sql_text(p));
            mc_sql_skip_term(p);
            if (column && mc_sql_take_word(p, "SET") && mc_sql_take_word(p, "DEFAULT"))
                take_default(p, column);
        }
        mc_sql_skip_item(p);
    } while (mc_sql_take_symbol(p, ','));
}
