#include "format/sqldump/dump.h"

#include "base/limits.h"
#include "format/sqldump/token.h"

/* SQLite allows no more, and the others fewer. */
enum { MAX_COLUMNS = 32767 };

typedef enum { BETWEEN_STATEMENTS, IN_COPY, IN_INSERT } place;

struct mc_sql_dump {
    mc_sql_lexer lexer;
    bool learning; /* in the first pass */
    bool in_transaction;
    GHashTable *tables;
    mc_arena *names, *arena; /* for the whole dump; for one statement or row */
    mc_str database;
    place place;
    GArray *listed; /* the columns that this statement names, if it does */
    mc_arena *listed_names;
    mc_sql_row row;
};

static mc_str token_text(const mc_sql_dump *dump)
{
    return mc_str_of_string(dump->lexer.text);
}

static void advance(mc_sql_dump *dump)
{
    mc_sql_advance(&dump->lexer);
}

static bool at_word(const mc_sql_dump *dump, const char *word)
{
    return dump->lexer.token == MC_SQL_WORD && !g_ascii_strcasecmp(dump->lexer.text->str, word);
}

static bool at_symbol(const mc_sql_dump *dump, char symbol)
{
    return dump->lexer.token == MC_SQL_SYMBOL && dump->lexer.text->len == 1 &&
           dump->lexer.text->str[0] == symbol;
}

static bool at_statement_end(const mc_sql_dump *dump)
{
    return dump->lexer.token == MC_SQL_END || at_symbol(dump, ';');
}

/* SQLite takes a string for a name, and writes its own tables' names so. */
static bool at_name(const mc_sql_dump *dump)
{
    mc_sql_token token = dump->lexer.token;
    return token == MC_SQL_WORD || token == MC_SQL_NAME || token == MC_SQL_STRING;
}

static bool take_word(mc_sql_dump *dump, const char *word)
{
    return at_word(dump, word) && (advance(dump), true);
}

static bool take_symbol(mc_sql_dump *dump, char symbol)
{
    return at_symbol(dump, symbol) && (advance(dump), true);
}

static void skip_words(mc_sql_dump *dump, const char *const *words)
{
    for (; *words; words++)
        take_word(dump, *words);
}

/* Steps over a token, or over a whole group in brackets. */
static void skip_term(mc_sql_dump *dump)
{
    size_t depth = 0;
    do {
        if (at_symbol(dump, '(') || at_symbol(dump, '['))
            depth++;
        else if (depth && (at_symbol(dump, ')') || at_symbol(dump, ']')))
            depth--;
        advance(dump);
    } while (depth && !at_statement_end(dump));
}

static bool at_item_end(const mc_sql_dump *dump)
{
    return at_statement_end(dump) || at_symbol(dump, ',') || at_symbol(dump, ')');
}

static void skip_item(mc_sql_dump *dump)
{
    while (!at_item_end(dump))
        skip_term(dump);
}

/* Stops at the semicolon, since after a COPY's the next bytes are no tokens. */
static void skip_statement(mc_sql_dump *dump)
{
    while (!at_statement_end(dump))
        advance(dump);
    if (dump->lexer.token == MC_SQL_END)
        mc_sql_stop(&dump->lexer, MC_ERROR_CORRUPT, "the dump ends inside a statement");
}

static void free_table(void *table)
{
    g_array_unref(((mc_sql_table *)table)->columns);
    g_free(table);
}

static mc_sql_table *table_named(mc_sql_dump *dump, mc_str name)
{
    mc_sql_table *table = g_hash_table_lookup(dump->tables, &name);
    if (!table) {
        mc_str *key = mc_str_key(name);
        table = g_new(mc_sql_table, 1);
        *table = (mc_sql_table){*key, g_array_new(FALSE, FALSE, sizeof(mc_sql_column)), false};
        g_hash_table_insert(dump->tables, key, table);
    }
    return table;
}

static mc_sql_table *take_table(mc_sql_dump *dump)
{
    mc_str schema = MC_STR_NONE, name = MC_STR("");
    for (bool more = true; more && at_name(dump); more = take_symbol(dump, '.')) {
        schema = mc_str_is(name, "public") || mc_str_is(name, "main") ? MC_STR_NONE : name;
        name = mc_arena_copy(dump->arena, token_text(dump));
        advance(dump);
    }
    mc_str prefix = mc_arena_join(dump->arena, dump->database, '.', schema);
    return table_named(dump, mc_arena_join(dump->arena, prefix, '.', name));
}

static mc_sql_column *column_named(const mc_sql_table *table, mc_str name)
{
    for (guint i = 0; i < table->columns->len; i++) {
        mc_sql_column *column = &g_array_index(table->columns, mc_sql_column, i);
        if (mc_str_equal(column->name, name))
            return column;
    }
    return NULL;
}

static void add_column(mc_sql_dump *dump, GArray *columns, mc_sql_column column)
{
    if (columns->len == MAX_COLUMNS)
        mc_sql_stop(&dump->lexer, MC_ERROR_LIMIT, "a table has more than 32,767 columns");
    else
        g_array_append_val(columns, column);
}

/* Reads a constraint, for the primary key that it may declare. */
static void read_constraint(mc_sql_dump *dump, const mc_sql_table *table)
{
    while (!at_item_end(dump) && !at_word(dump, "PRIMARY"))
        skip_term(dump);
    if (take_word(dump, "PRIMARY") && take_word(dump, "KEY") && take_symbol(dump, '(')) {
        do {
            mc_sql_column *column = column_named(table, token_text(dump));
            if (column)
                column->is_key = true;
            skip_item(dump);
        } while (take_symbol(dump, ','));
        take_symbol(dump, ')');
    }
    skip_item(dump);
}

static bool at_constraint(const mc_sql_dump *dump)
{
    static const char *const everywhere[] = {"CONSTRAINT", "PRIMARY", "UNIQUE", "FOREIGN", "CHECK"};
    for (size_t i = 0; i < G_N_ELEMENTS(everywhere); i++) {
        if (at_word(dump, everywhere[i]))
            return true;
    }
    /* mysqldump quotes every column, so a bare word starts an index. */
    return dump->lexer.dialect == MC_SQL_MYSQL && dump->lexer.token == MC_SQL_WORD;
}

static void read_column(mc_sql_dump *dump, const mc_sql_table *table)
{
    mc_sql_column column = {.name = mc_arena_copy(dump->names, token_text(dump))};
    bool computed = false;
    advance(dump);
    column.is_bytea = at_word(dump, "bytea");
    while (!at_item_end(dump)) {
        column.is_key |= at_word(dump, "PRIMARY");
        if (take_word(dump, "AS"))
            computed = at_symbol(dump, '(');
        else
            skip_term(dump);
    }
    if (!computed) /* dumps hold no values for those */
        add_column(dump, table->columns, column);
}

static void read_table_definition(mc_sql_dump *dump)
{
    skip_words(dump, (const char *const[]){"IF", "NOT", "EXISTS", NULL});
    mc_sql_table *table = take_table(dump);
    if (table->columns->len || !take_symbol(dump, '('))
        return;
    do {
        if (at_constraint(dump) || !at_name(dump))
            read_constraint(dump, table);
        else
            read_column(dump, table);
    } while (take_symbol(dump, ','));
}

/* The body of a trigger or function has statements of its own, which insert nothing yet. */
static void skip_routine(mc_sql_dump *dump)
{
    size_t depth = 0;
    for (; dump->lexer.token != MC_SQL_END && (depth || !at_symbol(dump, ';')); advance(dump)) {
        if (at_word(dump, "BEGIN") || at_word(dump, "CASE"))
            depth++;
        else if (depth && at_word(dump, "END"))
            depth--;
    }
}

static void read_create(mc_sql_dump *dump)
{
    skip_words(dump, (const char *const[]){"OR", "REPLACE", "UNLOGGED", "TEMP", "TEMPORARY", NULL});
    if (at_word(dump, "TRIGGER") || at_word(dump, "FUNCTION") || at_word(dump, "PROCEDURE"))
        skip_routine(dump);
    else if (dump->learning && take_word(dump, "TABLE"))
        read_table_definition(dump);
}

static void read_alter(mc_sql_dump *dump)
{
    skip_words(dump, (const char *const[]){"TABLE", "IF", "EXISTS", "ONLY", NULL});
    read_constraint(dump, take_table(dump));
}

/* Reads the table that a COPY or INSERT names, and the columns if it lists them. */
static void read_target(mc_sql_dump *dump)
{
    const mc_sql_table *table = dump->row.table = take_table(dump);
    g_array_set_size(dump->listed, 0);
    mc_arena_reset(dump->listed_names);
    if (!take_symbol(dump, '('))
        return;
    do {
        const mc_sql_column *known = column_named(table, token_text(dump));
        mc_sql_column column = {.name = mc_arena_copy(dump->listed_names, token_text(dump))};
        add_column(dump, dump->listed, known ? *known : column);
        skip_item(dump);
    } while (take_symbol(dump, ','));
    take_symbol(dump, ')');
}

static void read_copy(mc_sql_dump *dump)
{
    read_target(dump);
    if (!take_word(dump, "FROM") || !take_word(dump, "stdin"))
        return;
    skip_statement(dump);
    mc_sql_take_line(&dump->lexer);
    dump->place = IN_COPY;
}

static void read_insert(mc_sql_dump *dump)
{
    while (dump->lexer.token == MC_SQL_WORD && !take_word(dump, "INTO"))
        advance(dump);
    read_target(dump);
    skip_words(dump, (const char *const[]){"OVERRIDING", "SYSTEM", "VALUE", NULL});
    if (take_word(dump, "VALUES"))
        dump->place = IN_INSERT;
}

/* A line for psql. pg_dumpall says with one which database the next tables are in. */
static void read_meta_command(mc_sql_dump *dump)
{
    mc_sql_take_line(&dump->lexer);
    mc_str line = token_text(dump);
    if (mc_str_has_prefix(line, MC_STR("connect ")))
        dump->database =
            mc_arena_copy(dump->names, mc_str_trim(mc_str_skip(line, strlen("connect "))));
}

/* Reads a statement, or as far as its first row. */
static void read_statement(mc_sql_dump *dump)
{
    dump->row.statement = dump->lexer.start;
    if (at_symbol(dump, '\\')) {
        read_meta_command(dump);
        return;
    }
    if (take_word(dump, "COPY"))
        read_copy(dump);
    else if (take_word(dump, "INSERT") || take_word(dump, "REPLACE"))
        read_insert(dump);
    else if (take_word(dump, "CREATE"))
        read_create(dump);
    else if (dump->learning && take_word(dump, "ALTER"))
        read_alter(dump);
    else if (at_word(dump, "BEGIN") || at_word(dump, "COMMIT"))
        dump->in_transaction = at_word(dump, "BEGIN") && dump->lexer.dialect != MC_SQL_MYSQL;
    if (dump->place == BETWEEN_STATEMENTS)
        skip_statement(dump);
}

static const GArray *row_columns(const mc_sql_dump *dump)
{
    return dump->listed->len ? dump->listed : dump->row.table->columns;
}

static void add_value(mc_sql_dump *dump, mc_value *row, mc_value *value)
{
    const GArray *columns = row_columns(dump);
    if (row->count == MAX_COLUMNS)
        mc_sql_stop(&dump->lexer, MC_ERROR_LIMIT, "a row has more than 32,767 values");
    if (row->count >= columns->len) {
        mc_value_add(row, mc_arena_printf(dump->arena, "column%u", row->count + 1), value);
        return;
    }
    const mc_sql_column *column = &g_array_index(columns, mc_sql_column, row->count);
    if (column->is_bytea && mc_str_has_prefix(value->text, MC_STR("\\x"))) {
        g_autoptr(GString) bytes = g_string_new(NULL);
        if (mc_sql_unhex(bytes, mc_str_skip(value->text, 2)))
            *value = (mc_value){.type = MC_VALUE_BYTES,
                                .text = mc_arena_copy(dump->arena, mc_str_of_string(bytes))};
    }
    mc_value_add(row, column->name, value);
}

static mc_str unescaped(mc_sql_dump *dump, mc_str text)
{
    if (!text.len || !memchr(text.ptr, '\\', text.len))
        return text;
    g_autoptr(GString) plain = g_string_sized_new(text.len);
    mc_sql_unescape(plain, text);
    return mc_arena_copy(dump->arena, mc_str_of_string(plain));
}

static bool read_copy_row(mc_sql_dump *dump, mc_value *values)
{
    bool whole = mc_sql_take_line(&dump->lexer);
    mc_str line = token_text(dump);
    if (mc_str_is(line, "\\.") || !whole) {
        if (!mc_str_is(line, "\\."))
            mc_sql_stop(&dump->lexer, MC_ERROR_CORRUPT, "the dump ends inside a table");
        dump->place = BETWEEN_STATEMENTS;
        return false;
    }
    for (bool more = !dump->learning; more && !dump->lexer.error;) {
        const char *tab = memchr(line.ptr, '\t', line.len);
        mc_str field = tab ? mc_str_between(line.ptr, tab) : line;
        mc_str text = mc_str_is(field, "\\N") ? MC_STR_NONE : unescaped(dump, field);
        add_value(dump, values, mc_value_new_string(dump->arena, text));
        line = mc_str_skip(line, field.len + 1);
        more = tab;
    }
    dump->row.statement = dump->row.start = dump->lexer.start;
    dump->row.statement_end = dump->row.end = dump->lexer.offset;
    return true;
}

static mc_value *read_value(mc_sql_dump *dump, int depth);

static mc_str replaced(mc_sql_dump *dump, mc_str text, mc_str from, mc_str to)
{
    /* sqlite3 replaces a longer placeholder by one character; nothing else is honest. */
    if (!from.len || to.len > from.len)
        return text;
    g_autoptr(GString) out = g_string_sized_new(text.len);
    for (const char *found; (found = mc_str_find(text, from));) {
        mc_str_append(mc_str_append(out, mc_str_between(text.ptr, found)), to);
        text = mc_str_between(found + from.len, mc_str_end(text));
    }
    return mc_arena_copy(dump->arena, mc_str_of_string(mc_str_append(out, text)));
}

/* sqlite3 writes control characters as replace('a\nb', '\n', char(10)), or with unistr(). Any other
 * call stands for its first argument. */
static mc_value *read_call(mc_sql_dump *dump, mc_str function, int depth)
{
    mc_value *arguments[3] = {0};
    size_t count = 0;
    do {
        if (count < G_N_ELEMENTS(arguments))
            arguments[count++] = read_value(dump, depth + 1);
        skip_item(dump);
    } while (take_symbol(dump, ','));
    take_symbol(dump, ')');
    mc_value *result = arguments[0];
    int64_t code;
    if (mc_str_is(function, "replace") && count == 3)
        result->text = replaced(dump, result->text, arguments[1]->text, arguments[2]->text);
    else if (mc_str_is(function, "unistr"))
        result->text = unescaped(dump, result->text);
    else if (mc_str_is(function, "char") && mc_value_integer(result, &code))
        result = mc_value_new_string(dump->arena, mc_arena_printf(dump->arena, "%c", (char)code));
    return result;
}

static mc_value *read_value(mc_sql_dump *dump, int depth)
{
    enum { MAX_CALL_DEPTH = 8 };
    mc_sql_token token = dump->lexer.token;
    mc_value *value = mc_value_new(dump->arena, MC_VALUE_NULL);
    if (at_item_end(dump) || token == MC_SQL_SYMBOL || depth > MAX_CALL_DEPTH ||
        take_word(dump, "NULL"))
        return value;
    if (at_word(dump, "true") || at_word(dump, "false")) {
        *value = (mc_value){.type = MC_VALUE_BOOL, .integer = at_word(dump, "true")};
        advance(dump);
        return value;
    }
    mc_str text = mc_arena_copy(dump->arena, token_text(dump));
    advance(dump);
    if (token == MC_SQL_WORD && take_symbol(dump, '('))
        return read_call(dump, text, depth);
    if (token == MC_SQL_WORD) /* it introduces a literal, as in MySQL's _binary '...' */
        return read_value(dump, depth + 1);
    value->type = token == MC_SQL_NUMBER ? MC_VALUE_NUMBER
                  : token == MC_SQL_BLOB ? MC_VALUE_BYTES
                                         : MC_VALUE_STRING;
    value->text = text;
    return value;
}

/* sqlite3 declares a virtual table by a row of sqlite_schema. */
static void learn_virtual_table(mc_sql_dump *dump, const mc_value *row)
{
    static const char *const shadows[] = {"",        "_data",     "_idx",    "_content", "_docsize",
                                          "_config", "_segments", "_segdir", "_stat"};
    mc_str name = mc_value_get_str(row, "name");
    for (size_t i = 0; name.ptr && i < G_N_ELEMENTS(shadows); i++)
        table_named(dump, mc_arena_printf(dump->arena, "%s%s", name.ptr, shadows[i]))->is_index =
            true;
}

static bool read_insert_row(mc_sql_dump *dump, mc_value *values)
{
    mc_sql_row *row = &dump->row;
    row->start = dump->lexer.start;
    if (take_symbol(dump, '(')) {
        do {
            add_value(dump, values, read_value(dump, 0));
            skip_item(dump); /* a cast */
        } while (take_symbol(dump, ','));
    }
    row->end = dump->lexer.offset;
    row->statement_end = 0;
    if (!take_symbol(dump, ')'))
        row->damage = "an INSERT is damaged";
    if (row->damage || !take_symbol(dump, ',')) {
        skip_statement(dump);
        row->statement_end = dump->lexer.offset + (dump->lexer.ahead == '\n');
        dump->place = BETWEEN_STATEMENTS;
    }
    if (mc_str_is(row->table->name, "sqlite_schema") ||
        mc_str_is(row->table->name, "sqlite_master"))
        learn_virtual_table(dump, values);
    return !dump->lexer.error;
}

const mc_sql_row *mc_sql_dump_next(mc_sql_dump *dump, GError **error)
{
    while (!dump->lexer.error) {
        mc_arena_reset(dump->arena);
        if (dump->place == BETWEEN_STATEMENTS) {
            advance(dump);
            if (dump->lexer.token == MC_SQL_END)
                break;
            read_statement(dump);
            continue;
        }
        mc_value *values = mc_value_new(dump->arena, MC_VALUE_OBJECT);
        dump->row.values = values;
        dump->row.damage = NULL;
        if (!(dump->place == IN_COPY ? read_copy_row : read_insert_row)(dump, values))
            continue;
        if (row_columns(dump)->len && values->count != row_columns(dump)->len)
            dump->row.damage = "a row has the wrong number of values";
        return &dump->row;
    }
    if (dump->in_transaction || dump->lexer.unfinished > 0)
        mc_sql_stop(&dump->lexer, MC_ERROR_CORRUPT, "the dump is unfinished: it stops");
    if (dump->lexer.error)
        g_propagate_error(error, g_error_copy(dump->lexer.error));
    return NULL;
}

bool mc_sql_dump_sniff(mc_str head)
{
    static const char *const banners[] = {"-- PostgreSQL database ", "-- MySQL dump",
                                          "-- MariaDB dump"};
    static const char *const openings[] = {
        "PRAGMA ",     "BEGIN TRANSACTION;",   "BEGIN;", "CREATE TABLE ", "INSERT INTO ",
        "DROP TABLE ", "SET statement_timeout"};
    if (mc_str_has_prefix(head, MC_STR("\xef\xbb\xbf")))
        head = mc_str_skip(head, 3);
    /* Only comments may come first, so that notes which quote some SQL are not taken for a dump. */
    for (mc_str line; mc_str_next(&head, '\n', &line);) {
        line = mc_str_trim(line);
        for (size_t i = 0; i < G_N_ELEMENTS(banners); i++) {
            if (mc_str_has_prefix(line, mc_str_of(banners[i])))
                return true;
        }
        if (!line.len || mc_str_has_prefix(line, MC_STR("--")) ||
            mc_str_has_prefix(line, MC_STR("/*")))
            continue;
        for (size_t i = 0; i < G_N_ELEMENTS(openings); i++) {
            if (mc_str_has_prefix(line, mc_str_of(openings[i])))
                return true;
        }
        break;
    }
    return false;
}

static void start_pass(mc_sql_dump *dump, FILE *file, bool learning)
{
    mc_sql_lexer_init(&dump->lexer, file);
    dump->learning = learning;
    dump->in_transaction = false;
    dump->database = MC_STR_NONE;
    dump->place = BETWEEN_STATEMENTS;
}

mc_sql_dump *mc_sql_dump_open(FILE *file)
{
    mc_sql_dump *dump = g_new(mc_sql_dump, 1);
    *dump = (mc_sql_dump){
        .tables = mc_str_table_new(free_table),
        .names = mc_arena_new(),
        .arena = mc_arena_new(),
        .listed = g_array_new(FALSE, FALSE, sizeof(mc_sql_column)),
        .listed_names = mc_arena_new(),
    };
    /* Whatever is wrong, the second pass meets it again, after the rows that come before. */
    start_pass(dump, file, true);
    while (mc_sql_dump_next(dump, NULL))
        continue;
    mc_sql_lexer_clear(&dump->lexer);
    start_pass(dump, file, false);
    return dump;
}

void mc_sql_dump_free(mc_sql_dump *dump)
{
    if (!dump)
        return;
    mc_sql_lexer_clear(&dump->lexer);
    g_hash_table_unref(dump->tables);
    mc_arena_free(dump->names);
    mc_arena_free(dump->arena);
    mc_arena_free(dump->listed_names);
    g_array_unref(dump->listed);
    g_free(dump);
}
