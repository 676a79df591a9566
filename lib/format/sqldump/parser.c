/* The steps of which statements are made: words, names and literals. */
#include "format/sqldump/parser.h"

bool mc_sql_at_word(const mc_sql_parser *p, const char *word)
{
    return p->lexer.token == MC_SQL_WORD && !g_ascii_strcasecmp(p->lexer.text->str, word);
}

bool mc_sql_at_one_of(const mc_sql_parser *p, const char *const *words)
{
    while (*words && !mc_sql_at_word(p, *words))
        words++;
    return *words;
}

bool mc_sql_at_symbol(const mc_sql_parser *p, char symbol)
{
    return p->lexer.token == MC_SQL_SYMBOL && p->lexer.text->len == 1 &&
           p->lexer.text->str[0] == symbol;
}

/* SQLite takes a string for a name, and writes its own tables' names so. */
bool mc_sql_at_name(const mc_sql_parser *p)
{
    mc_sql_token token = p->lexer.token;
    return token == MC_SQL_WORD || token == MC_SQL_NAME || token == MC_SQL_STRING;
}

bool mc_sql_at_statement_end(const mc_sql_parser *p)
{
    return p->lexer.token == MC_SQL_END || mc_sql_at_symbol(p, ';');
}

bool mc_sql_at_item_end(const mc_sql_parser *p)
{
    return mc_sql_at_statement_end(p) || mc_sql_at_symbol(p, ',') || mc_sql_at_symbol(p, ')');
}

bool mc_sql_take_word(mc_sql_parser *p, const char *word)
{
    return mc_sql_at_word(p, word) && (mc_sql_advance(&p->lexer), true);
}

bool mc_sql_take_symbol(mc_sql_parser *p, char symbol)
{
    return mc_sql_at_symbol(p, symbol) && (mc_sql_advance(&p->lexer), true);
}

void mc_sql_skip_words(mc_sql_parser *p, const char *words)
{
    for (mc_str rest = mc_str_of(words), word; mc_str_next(&rest, ' ', &word);) {
        if (p->lexer.token == MC_SQL_WORD && p->lexer.text->len == word.len &&
            g_ascii_strncasecmp(p->lexer.text->str, word.ptr, word.len) == 0)
            mc_sql_advance(&p->lexer);
    }
}

void mc_sql_skip_term(mc_sql_parser *p)
{
    size_t depth = 0;
    do {
        if (mc_sql_at_symbol(p, '(') || mc_sql_at_symbol(p, '['))
            depth++;
        else if (depth && (mc_sql_at_symbol(p, ')') || mc_sql_at_symbol(p, ']')))
            depth--;
        mc_sql_advance(&p->lexer);
    } while (depth && !mc_sql_at_statement_end(p));
}

void mc_sql_skip_item(mc_sql_parser *p)
{
    while (!mc_sql_at_item_end(p))
        mc_sql_skip_term(p);
}

void mc_sql_skip_statement(mc_sql_parser *p)
{
    while (!mc_sql_at_statement_end(p))
        mc_sql_advance(&p->lexer);
    if (p->lexer.token == MC_SQL_END)
        mc_sql_stop(&p->lexer, MC_ERROR_CORRUPT, "the dump ends inside a statement");
}

static void note_routine(mc_sql_parser *p, GPtrArray *routines)
{
    GString *routine = g_string_ascii_up(g_string_new(p->lexer.text->str));
    mc_sql_advance(&p->lexer);
    mc_sql_skip_words(p, "IF NOT EXISTS");
    g_string_append_c(routine, ' ');
    while (mc_sql_at_name(p)) {
        g_string_append(routine, p->lexer.text->str);
        mc_sql_advance(&p->lexer);
        if (!mc_sql_take_symbol(p, '.'))
            break;
        g_string_append_c(routine, '.');
    }
    if (routines)
        g_ptr_array_add(routines, g_strdup(routine->str));
    g_string_free(routine, TRUE);
}

/* PostgreSQL has a rule's statements in brackets, and a function's after BEGIN ATOMIC. Its BEGIN
 * alone may be the name of an argument. */
static void skip_postgres_routine(mc_sql_parser *p)
{
    for (size_t depth = 0; p->lexer.token != MC_SQL_END && (depth || !mc_sql_at_symbol(p, ';'));) {
        if (mc_sql_take_word(p, "BEGIN")) {
            depth += mc_sql_at_word(p, "ATOMIC");
            continue;
        }
        if (mc_sql_at_word(p, "CASE") || mc_sql_at_symbol(p, '('))
            depth++;
        else if (depth && (mc_sql_at_word(p, "END") || mc_sql_at_symbol(p, ')')))
            depth--;
        mc_sql_advance(&p->lexer);
    }
}

/* The body has statements of its own, which insert nothing yet. */
bool mc_sql_skip_routine(mc_sql_parser *p, GPtrArray *routines)
{
    mc_sql_skip_words(p, "OR REPLACE UNLOGGED TEMP TEMPORARY");
    if (!mc_sql_at_word(p, "TRIGGER") && !mc_sql_at_word(p, "FUNCTION") &&
        !mc_sql_at_word(p, "PROCEDURE") && !mc_sql_at_word(p, "RULE"))
        return false;
    note_routine(p, routines);
    if (p->lexer.dialect == MC_DIALECT_POSTGRES) {
        skip_postgres_routine(p);
        return true;
    }
    for (size_t depth = 0; p->lexer.token != MC_SQL_END && (depth || !mc_sql_at_symbol(p, ';'));
         mc_sql_advance(&p->lexer)) {
        if (mc_sql_at_word(p, "BEGIN") || mc_sql_at_word(p, "CASE"))
            depth++;
        else if (depth && mc_sql_at_word(p, "END"))
            depth--;
    }
    return true;
}

mc_str mc_sql_take_name(mc_sql_parser *p, mc_str *base)
{
    mc_str schema = MC_STR_NONE;
    const char *usual = p->lexer.dialect == MC_DIALECT_POSTGRES ? "public" : "main";
    *base = MC_STR("");
    for (bool more = true; more && mc_sql_at_name(p); more = mc_sql_take_symbol(p, '.')) {
        schema = mc_str_is(*base, usual) || mc_str_is(*base, "public") ? MC_STR_NONE : *base;
        *base = mc_arena_copy(p->arena, mc_sql_text(p));
        mc_sql_advance(&p->lexer);
    }
    return mc_arena_join(p->arena, mc_arena_join(p->arena, p->database.prefix, '.', schema), '.',
                         *base);
}

mc_table *mc_sql_table_named(mc_sql_dump *dump, mc_str name, mc_str base)
{
    mc_table *table = mc_schema_add_table(dump->schema, name, base);
    if (!table->own) {
        mc_sql_table *own = table->own = g_new0(mc_sql_table, 1);
        own->runs = g_array_new(FALSE, FALSE, sizeof(mc_sql_run));
        g_ptr_array_add(dump->tables, own);
        if (mc_str_has_prefix(name, MC_STR("sqlite_")))
            table->kind = MC_TABLE_INTERNAL;
    }
    return table;
}

mc_table *mc_sql_take_table(mc_sql_parser *p)
{
    mc_str base, name = mc_sql_take_name(p, &base);
    /* The banner that tells the dialect comes before any table. */
    if (!p->dump->schema->tables->len)
        p->dump->schema->dialect = p->lexer.dialect;
    mc_table *table = mc_sql_table_named(p->dump, name, base);
    ((mc_sql_table *)table->own)->database = p->database.name;
    return table;
}

mc_column *mc_sql_add_column(mc_sql_parser *p, mc_table *table, mc_str name)
{
    if (table->columns->len < MC_SQL_MOST_COLUMNS)
        return mc_table_add_column(p->dump->schema, table, name);
    mc_sql_stop(&p->lexer, MC_ERROR_LIMIT, "a table has more than 32,767 columns");
    return table->columns->pdata[0];
}

mc_str mc_sql_unescaped(mc_str text, mc_arena *arena)
{
    if (!text.len || !memchr(text.ptr, '\\', text.len))
        return text;
    g_autoptr(GString) plain = g_string_sized_new(text.len);
    mc_sql_unescape(plain, text);
    return mc_arena_copy(arena, mc_str_of_string(plain));
}

static mc_str replaced(mc_str text, mc_str from, mc_str to, mc_arena *arena)
{
    /* sqlite3 replaces a longer placeholder by one character; nothing else is honest. */
    if (!from.len || to.len > from.len)
        return text;
    g_autoptr(GString) out = g_string_sized_new(text.len);
    for (const char *found; (found = mc_str_find(text, from));) {
        mc_str_append(mc_str_append(out, mc_str_between(text.ptr, found)), to);
        text = mc_str_between(found + from.len, mc_str_end(text));
    }
    return mc_arena_copy(arena, mc_str_of_string(mc_str_append(out, text)));
}

static mc_value *take_value(mc_sql_parser *p, int depth);

/* sqlite3 writes control characters as replace('a\nb', '\n', char(10)), or with unistr(). Any other
 * call stands for its first argument. */
static mc_value *take_call(mc_sql_parser *p, mc_str function, int depth)
{
    mc_value *arguments[3] = {0};
    size_t count = 0;
    do {
        if (count < G_N_ELEMENTS(arguments))
            arguments[count++] = take_value(p, depth + 1);
        mc_sql_skip_item(p);
    } while (mc_sql_take_symbol(p, ','));
    mc_sql_take_symbol(p, ')');

    mc_value *result = arguments[0];
    int64_t code;
    if (mc_str_is(function, "replace") && count == 3)
        result->text = replaced(result->text, arguments[1]->text, arguments[2]->text, p->arena);
    else if (mc_str_is(function, "CAST") && result->type == MC_VALUE_BYTES)
        result->type = MC_VALUE_STRING; /* as a rewritten dump has text with a NUL in it */
    else if (mc_str_is(function, "unistr"))
        result->text = mc_sql_unescaped(result->text, p->arena);
    else if (mc_str_is(function, "char") && mc_value_integer(result, &code))
        result = mc_value_new_string(p->arena, mc_arena_printf(p->arena, "%c", (char)code));
    return result;
}

static mc_value *take_value(mc_sql_parser *p, int depth)
{
    enum { MAX_CALL_DEPTH = 8 };
    mc_sql_token token = p->lexer.token;
    mc_value *value = mc_value_new(p->arena, MC_VALUE_NULL);
    if (mc_sql_at_item_end(p) || token == MC_SQL_SYMBOL || depth > MAX_CALL_DEPTH ||
        mc_sql_take_word(p, "NULL"))
        return value;
    if (mc_sql_at_word(p, "true") || mc_sql_at_word(p, "false")) {
        *value = (mc_value){.type = MC_VALUE_BOOL, .integer = mc_sql_at_word(p, "true")};
        mc_sql_advance(&p->lexer);
        return value;
    }
    mc_str text = mc_arena_copy(p->arena, mc_sql_text(p));
    mc_sql_advance(&p->lexer);
    if (token == MC_SQL_WORD && mc_sql_take_symbol(p, '('))
        return take_call(p, text, depth);
    if (token == MC_SQL_WORD) /* it introduces a literal, as in MySQL's _binary '...' */
        return take_value(p, depth + 1);
    value->type = token == MC_SQL_NUMBER ? MC_VALUE_NUMBER
                  : token == MC_SQL_BLOB ? MC_VALUE_BYTES
                                         : MC_VALUE_STRING;
    value->text = text;
    return value;
}

mc_value *mc_sql_take_value(mc_sql_parser *p)
{
    return take_value(p, 0);
}
