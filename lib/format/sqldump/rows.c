/* The statements of a dump that hold rows. */
#include "base/error.h"
#include "base/hash.h"
#include "base/limits.h"
#include "format/sqldump/encoding.h"
#include "format/sqldump/mysql.h"
#include "format/sqldump/parser.h"

#define UNDECODED "a text is not in the encoding that the dump names"

typedef enum { BETWEEN_STATEMENTS, IN_COPY, IN_INSERT, IN_LARGE_OBJECT } place;

/* One pass over some of the file. */
typedef struct {
    mc_sql_parser parser;
    bool learning; /* it is the first, which fills the schema */
    bool in_transaction;
    bool gives_definitions;
    uint64_t last; /* no statement that starts later is read */
    place place;
    mc_table *table;   /* that the statement names */
    GPtrArray *listed; /* the mc_column of each value */
    GArray *computed;  /* the places (guint) of the values that are not among those */
    GArray *cells, *computed_cells;
    mc_sql_row row;
    const mc_table *previous; /* that the last statement with rows named */
    bool names_columns;       /* the statement lists them itself */
} pass;

static void pass_clear(pass *s)
{
    mc_sql_lexer_clear(&s->parser.lexer);
    g_ptr_array_unref(s->listed);
    g_array_unref(s->computed);
    g_array_unref(s->cells);
    g_array_unref(s->computed_cells);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(pass, pass_clear)

static pass pass_over(const mc_sql_dump *dump, mc_sql_run run, mc_arena *arena)
{
    pass s = {.parser = {.dump = (mc_sql_dump *)dump, .arena = arena, .database = run.database},
              .last = run.last,
              .listed = g_ptr_array_new(),
              .computed = g_array_new(FALSE, FALSE, sizeof(guint)),
              .computed_cells = g_array_new(FALSE, FALSE, sizeof(mc_sql_span)),
              .cells = g_array_new(FALSE, FALSE, sizeof(mc_sql_span))};
    mc_sql_lexer_of_file(&s.parser.lexer, dump->fd, run.start, dump->schema->dialect);
    s.parser.lexer.spelling = run.spelling;
    s.parser.lexer.arena = arena;
    return s;
}

static void note_run(pass *s)
{
    const mc_sql_table *own = s->table->own;
    GArray *runs = ((mc_sql_table *)(own->content_of ?: s->table)->own)->runs;
    mc_sql_run run = {s->row.statement, s->row.statement, s->parser.database,
                      s->parser.lexer.spelling};
    if (s->previous == s->table && runs->len)
        g_array_index(runs, mc_sql_run, runs->len - 1).last = run.last;
    else
        g_array_append_val(runs, run);
    s->previous = s->table;
}

/* Reads the table that a COPY or INSERT names, and the columns if it lists them. */
static void take_target(pass *s)
{
    mc_sql_parser *p = &s->parser;
    s->table = mc_sql_take_table(p);
    const mc_value *computed = ((const mc_sql_table *)s->table->own)->computed;
    g_ptr_array_set_size(s->listed, 0);
    g_array_set_size(s->computed, 0);
    for (bool more = mc_sql_take_symbol(p, '('); more; more = mc_sql_take_symbol(p, ',')) {
        if (mc_value_find(computed, mc_sql_text(p))) {
            g_array_append_vals(s->computed, &(guint){s->listed->len + s->computed->len}, 1);
            mc_sql_skip_item(p);
            continue;
        }
        /* A column named as its full-text table takes a command, and is no column of it. */
        bool is_command =
            ((mc_sql_table *)s->table->own)->module && mc_str_equal(mc_sql_text(p), s->table->name);
        g_ptr_array_add(s->listed,
                        is_command ? NULL : mc_sql_add_column(p, s->table, mc_sql_text(p)));
        mc_sql_skip_item(p);
    }
    s->names_columns = mc_sql_take_symbol(p, ')');
    if (s->names_columns)
        return;
    g_ptr_array_extend(s->listed, s->table->columns, NULL, NULL);
    mc_value_each (column, computed)
        g_array_append_vals(s->computed, &(guint){(guint)column->integer}, 1);
}

static void take_copy(pass *s)
{
    mc_sql_parser *p = &s->parser;
    take_target(s);
    if (!mc_sql_take_word(p, "FROM") || !mc_sql_take_word(p, "stdin"))
        return;
    mc_sql_skip_statement(p);
    mc_sql_take_line(&p->lexer);
    s->place = IN_COPY;
}

static void take_insert(pass *s)
{
    mc_sql_parser *p = &s->parser;
    while (p->lexer.token == MC_SQL_WORD && !mc_sql_take_word(p, "INTO"))
        mc_sql_advance(&p->lexer);
    take_target(s);
    mc_sql_skip_words(p, "OVERRIDING SYSTEM VALUE");
    if (mc_sql_take_word(p, "VALUES"))
        s->place = IN_INSERT;
}

/* An unusual name is given as: -reuse-previous=on "dbname='NAME'" */
static const char *database_in(mc_str words, mc_arena *arena)
{
    const mc_str opening = MC_STR("dbname='");
    const char *found = mc_str_find(words, opening);
    if (found)
        words = mc_str_between(found + opening.len, mc_str_end(words));
    g_autoptr(GString) name = g_string_new(NULL);
    for (const char *at = words.ptr; at < mc_str_end(words) && !(found && *at == '\''); at++) {
        at += (*at == '\\' || *at == '"') && at + 1 < mc_str_end(words);
        if (found || *at != '"')
            g_string_append_c(name, *at);
    }
    return mc_arena_copy(arena, mc_str_of_string(name)).ptr;
}

/* A line for psql. pg_dumpall says with one which database the next tables are in. */
static void take_meta_command(pass *s)
{
    mc_sql_parser *p = &s->parser;
    mc_arena *lasting = p->dump->schema->arena;
    mc_sql_take_line(&p->lexer);
    mc_str line = mc_sql_text(p);
    if (!mc_str_has_prefix(line, MC_STR("connect ")))
        return;
    mc_str words = mc_arena_copy(lasting, mc_str_trim(mc_str_skip(line, strlen("connect "))));
    p->database.name = database_in(words, lasting);
    p->database.prefix = g_strcmp0(p->database.name, p->dump->unprefixed) ? words : MC_STR_NONE;
    s->previous = NULL;
}

/* mysqldump says so which database the next tables are in. Those of the first have no prefix. */
static void take_use(pass *s)
{
    mc_sql_parser *p = &s->parser;
    mc_str name = mc_arena_copy(p->dump->schema->arena, mc_sql_text(p));
    if (!p->dump->unprefixed && !mc_mysql_is_servers_own(name.ptr))
        p->dump->unprefixed = name.ptr;
    p->database.name = name.ptr;
    p->database.prefix = g_strcmp0(name.ptr, p->dump->unprefixed) ? name : MC_STR_NONE;
    s->previous = NULL;
}

static void note_trigger(const mc_sql_parser *p, mc_str line)
{
    const char *start = mc_str_find(line, MC_STR("/*!50003 TRIGGER "));
    if (!start)
        return;
    start += strlen("/*!50003 TRIGGER ");
    start += *start == '`';
    g_ptr_array_add(p->dump->routines,
                    g_strdup_printf("TRIGGER %s%s%.*s", p->database.name ?: "",
                                    p->database.name ? "." : "", (int)strcspn(start, "` "), start));
}

/* Under another delimiter than the usual lie triggers and routines, which insert nothing yet. */
static void skip_delimited(pass *s)
{
    mc_sql_parser *p = &s->parser;
    mc_sql_take_line(&p->lexer);
    for (bool more = !mc_str_is(mc_str_trim(mc_sql_text(p)), ";"); more;) {
        bool whole = mc_sql_take_line(&p->lexer);
        more = !mc_str_is(mc_str_trim(mc_sql_text(p)), "DELIMITER ;");
        if (more && !whole) {
            mc_sql_stop(&p->lexer, MC_ERROR_CORRUPT, "the dump ends inside a routine");
            return;
        }
        if (s->learning)
            note_trigger(p, mc_sql_text(p));
    }
}

static void take_setting(pass *s)
{
    mc_sql_parser *p = &s->parser;
    if (mc_sql_at_word(p, "statement_timeout"))
        p->lexer.dialect = MC_DIALECT_POSTGRES;
    else if (mc_sql_take_word(p, "client_encoding") && mc_sql_take_symbol(p, '='))
        p->lexer.spelling.encoding = mc_sql_encoding_named(p->lexer.text->str);
    else if (mc_sql_take_word(p, "standard_conforming_strings") && mc_sql_take_symbol(p, '='))
        p->lexer.spelling.has_escapes = mc_str_is(mc_sql_text(p), "off");
}

/* Reads a SELECT as far as the arguments of the function that it calls, and gives its name. */
static mc_str take_call(mc_sql_parser *p)
{
    mc_str base;
    if (mc_sql_take_symbol(p, '*'))
        mc_sql_take_word(p, "FROM");
    mc_sql_take_name(p, &base);
    return mc_sql_take_symbol(p, '(') ? base : MC_STR_NONE;
}

static void take_select(pass *s)
{
    mc_sql_parser *p = &s->parser;
    mc_str function = take_call(p);
    if (mc_str_is(function, "pg_restore_attribute_stats")) {
        s->row.kind = MC_SQL_STATISTICS;
        p->dump->has_statistics = true;
    }
    if (!mc_str_is(function, "lo_open"))
        return;
    const mc_str base = MC_STR(MC_SQL_LARGE_OBJECTS);
    s->table =
        mc_sql_table_named(p->dump, mc_arena_join(p->arena, p->database.prefix, '.', base), base);
    ((mc_sql_table *)s->table->own)->database = p->database.name;
    if (!s->table->columns->len) {
        p->dump->schema->dialect = p->lexer.dialect;
        mc_column *oid = mc_sql_add_column(p, s->table, MC_STR("oid"));
        oid->kind = MC_COLUMN_NUMBER;
        g_ptr_array_add(s->table->key, oid);
        mc_sql_add_column(p, s->table, MC_STR("data"))->kind = MC_COLUMN_BYTES;
    }
    g_ptr_array_set_size(s->listed, 0);
    g_ptr_array_extend(s->listed, s->table->columns, NULL, NULL);
    s->place = IN_LARGE_OBJECT;
}

/* Reads a statement, or as far as its first row. */
static void take_statement(pass *s)
{
    mc_sql_parser *p = &s->parser;
    s->row.statement = p->lexer.start;
    s->row.kind = MC_SQL_DEFINITION;
    if (mc_sql_at_symbol(p, '\\')) {
        take_meta_command(s);
        return;
    }
    bool is_mysql = p->lexer.dialect == MC_DIALECT_MYSQL;
    if (is_mysql && mc_sql_at_word(p, "DELIMITER")) {
        skip_delimited(s);
        return;
    }
    if (mc_sql_take_word(p, "COPY"))
        take_copy(s);
    else if (is_mysql && mc_sql_take_word(p, "USE"))
        take_use(s);
    else if (mc_sql_take_word(p, "INSERT") || mc_sql_take_word(p, "REPLACE"))
        take_insert(s);
    else if (mc_sql_take_word(p, "CREATE") &&
             !mc_sql_skip_routine(p, s->learning ? p->dump->routines : NULL) && s->learning)
        mc_sql_declare_create(p);
    else if (s->learning && mc_sql_take_word(p, "ALTER"))
        mc_sql_declare_alter(p);
    else if (mc_sql_take_word(p, "SET"))
        take_setting(s);
    else if (p->lexer.dialect == MC_DIALECT_POSTGRES && mc_sql_take_word(p, "SELECT"))
        take_select(s);
    else if (mc_sql_at_word(p, "BEGIN") || mc_sql_at_word(p, "COMMIT"))
        s->in_transaction = mc_sql_at_word(p, "BEGIN") && p->lexer.dialect != MC_DIALECT_MYSQL;

    if (s->place == BETWEEN_STATEMENTS)
        mc_sql_skip_statement(p);
    else if (s->learning)
        note_run(s);
}

/* Whether the statement has made a row of its strings. */
static bool take_any_statement(pass *s)
{
    mc_sql_parser *p = &s->parser;
    bool collects = s->gives_definitions && p->lexer.dialect == MC_DIALECT_POSTGRES;
    mc_value *strings = p->lexer.strings = collects ? mc_value_new(p->arena, MC_VALUE_ARRAY) : NULL;
    p->lexer.undecoded = false;
    take_statement(s);
    p->lexer.strings = NULL;
    if (s->place != BETWEEN_STATEMENTS || !mc_value_first(strings) || p->lexer.error)
        return false;
    mc_sql_row *row = &s->row;
    mc_str name =
        row->kind == MC_SQL_STATISTICS ? MC_STR(MC_SQL_STATISTICS_TABLE) : MC_STR("schema");
    row->table = mc_schema_add_table(p->dump->apart, name, name);
    row->values = mc_value_new(p->arena, MC_VALUE_OBJECT);
    mc_value_add(row->values, MC_STR("strings"), strings);
    row->cells = g_array_set_size(s->cells, 0);
    row->computed = g_array_set_size(s->computed_cells, 0);
    row->damage = p->lexer.undecoded ? UNDECODED : NULL;
    row->start = row->statement;
    row->statement_end = row->end = p->lexer.offset;
    return true;
}

/* PostgreSQL gives all but bytes as text, however its dump writes them. */
static void as_postgres_gives(mc_value *value, const mc_column *column, mc_arena *arena)
{
    if (value->type == MC_VALUE_BOOL)
        *value = *mc_value_new_string(arena, value->integer ? MC_STR("t") : MC_STR("f"));
    else if (value->type == MC_VALUE_NUMBER)
        value->type = MC_VALUE_STRING;
    bool may_be_bytes = column->kind == MC_COLUMN_BYTES || column->kind == MC_COLUMN_UNKNOWN;
    if (!may_be_bytes || value->type != MC_VALUE_STRING)
        return;
    if (!mc_str_has_prefix(value->text, MC_STR("\\x"))) {
        /* So a server writes bytes whose bytea_output is "escape". */
        if (column->kind == MC_COLUMN_BYTES && !column->is_array)
            *value =
                (mc_value){.type = MC_VALUE_BYTES, .text = mc_sql_unescaped(value->text, arena)};
        return;
    }
    g_autoptr(GString) bytes = g_string_new(NULL);
    if (mc_sql_unhex(bytes, mc_str_skip(value->text, 2)))
        *value = (mc_value){.type = MC_VALUE_BYTES,
                            .text = mc_arena_copy(arena, mc_str_of_string(bytes))};
}

static void as_sqlite_gives(mc_value *value)
{
    mc_value typed = {.type = MC_VALUE_INTEGER};
    if (value->type == MC_VALUE_BOOL)
        value->type = MC_VALUE_INTEGER;
    else if (value->type != MC_VALUE_NUMBER)
        return;
    else if (!strpbrk(value->text.ptr, ".eE") && mc_value_integer(value, &typed.integer))
        *value = typed;
    else if (mc_value_real(value, &typed.real))
        *value = (mc_value){.type = MC_VALUE_REAL, .real = typed.real};
}

/* Only the elements of a list of one dimension, in hex, are opened later. */
static bool hides_bytes(const mc_value *value, const mc_column *column)
{
    mc_str text = value->text;
    if (!column->is_array || column->kind != MC_COLUMN_BYTES || !text.len ||
        !memchr(text.ptr, '\\', text.len))
        return false;
    return text.ptr[0] != '{' || mc_str_has_prefix(text, MC_STR("{{")) ||
           !mc_str_find(text, MC_STR("\"\\\\x"));
}

static void add_value(pass *s, mc_value *value, uint64_t start, uint64_t end)
{
    mc_sql_parser *p = &s->parser;
    guint index = s->row.values->count;
    if (index == MC_SQL_MOST_COLUMNS)
        mc_sql_stop(&p->lexer, MC_ERROR_LIMIT, "a row has more than 32,767 values");
    mc_column nameless = {0};
    const mc_column *column = index < s->listed->len ? s->listed->pdata[index] : NULL;
    if (!column) {
        nameless.name = mc_arena_printf(p->arena, "column%u", index + 1);
        column = &nameless;
    }
    if (hides_bytes(value, column))
        s->row.damage = "an array of bytea is not in hex, or has several dimensions";
    if (p->lexer.dialect == MC_DIALECT_POSTGRES || s->row.in_copy)
        as_postgres_gives(value, column, p->arena);
    else if (p->lexer.dialect == MC_DIALECT_MYSQL && column->type)
        mc_mysql_give_type(value, column);
    else
        as_sqlite_gives(value);
    mc_value_add(s->row.values, column->name, value);
    g_array_append_vals(s->cells, &(mc_sql_span){start, end}, 1);
}

/* In some encodings a backslash's byte may end another character, so this comes before escapes. */
static mc_str in_utf8(mc_sql_parser *p, mc_str field)
{
    if (!p->lexer.spelling.encoding)
        return field;
    g_autoptr(GString) text = mc_str_append(g_string_new(NULL), field);
    p->lexer.undecoded |= !mc_sql_to_utf8(text, p->lexer.spelling.encoding);
    return mc_arena_copy(p->arena, mc_str_of_string(text));
}

static bool take_copy_row(pass *s)
{
    mc_sql_parser *p = &s->parser;
    bool whole = mc_sql_take_line(&p->lexer);
    mc_str line = mc_sql_text(p);
    if (mc_str_is(line, "\\.") || !whole) {
        if (!mc_str_is(line, "\\."))
            mc_sql_stop(&p->lexer, MC_ERROR_CORRUPT, "the dump ends inside a table");
        s->place = BETWEEN_STATEMENTS;
        return false;
    }
    uint64_t at = s->row.statement = s->row.start = p->lexer.start;
    s->row.statement_end = s->row.end = p->lexer.offset;
    for (bool more = !s->learning; more && !p->lexer.error;) {
        const char *tab = memchr(line.ptr, '\t', line.len);
        mc_str field = tab ? mc_str_between(line.ptr, tab) : line;
        mc_str text =
            mc_str_is(field, "\\N") ? MC_STR_NONE : mc_sql_unescaped(in_utf8(p, field), p->arena);
        add_value(s, mc_value_new_string(p->arena, text), at, at + field.len);
        line = mc_str_skip(line, field.len + 1);
        at += field.len + 1;
        more = tab;
    }
    return true;
}

static bool take_insert_row(pass *s)
{
    mc_sql_parser *p = &s->parser;
    mc_sql_row *row = &s->row;
    row->start = p->lexer.start;
    guint at = 0, computed = 0;
    for (bool more = mc_sql_take_symbol(p, '('); more; more = mc_sql_take_symbol(p, ',')) {
        if (s->computed->len > computed && g_array_index(s->computed, guint, computed) == at++) {
            computed++;
            uint64_t start = p->lexer.start;
            mc_sql_skip_item(p);
            g_array_append_vals(s->computed_cells, &(mc_sql_span){start, p->lexer.start}, 1);
            continue;
        }
        /* So pg_dump fills the place of a generated column. */
        if (!s->names_columns && p->lexer.dialect == MC_DIALECT_POSTGRES &&
            mc_sql_take_word(p, "DEFAULT"))
            continue;
        uint64_t start = p->lexer.start;
        mc_value *value = mc_sql_take_value(p);
        mc_sql_skip_item(p); /* a cast */
        add_value(s, value, start, p->lexer.start);
    }
    row->end = p->lexer.offset;
    row->statement_end = 0;
    if (!mc_sql_take_symbol(p, ')'))
        row->damage = "an INSERT is damaged";
    if (row->damage || !mc_sql_take_symbol(p, ',')) {
        mc_sql_skip_statement(p);
        row->statement_end = p->lexer.offset + (p->lexer.ahead == '\n');
        s->place = BETWEEN_STATEMENTS;
    }
    return !p->lexer.error;
}

/* From within lo_open() to the end of lo_close(). The cell reaches from the first of the literals
 * that lowrite() is given to the last. */
static bool take_large_object(pass *s)
{
    mc_sql_parser *p = &s->parser;
    mc_sql_row *row = &s->row;
    row->start = row->statement;
    add_value(s, mc_sql_take_value(p), row->start, row->start);
    g_autoptr(GString) bytes = g_string_new(NULL);
    mc_sql_span cell = {0};
    for (mc_str function = MC_STR("lo_open"); !mc_str_is(function, "lo_close");) {
        mc_sql_skip_statement(p);
        mc_sql_advance(&p->lexer);
        function = mc_sql_take_word(p, "SELECT") ? take_call(p) : MC_STR_NONE;
        if (!mc_str_is(function, "lowrite") && !mc_str_is(function, "lo_close")) {
            mc_sql_stop(&p->lexer, MC_ERROR_CORRUPT, "a large object is cut short");
            return false;
        }
        mc_sql_skip_item(p);
        if (!mc_sql_take_symbol(p, ','))
            continue;
        cell = (mc_sql_span){cell.start ?: p->lexer.start, p->lexer.offset};
        mc_str literal = mc_sql_text(p);
        if (bytes->len > MC_MAX_RECORD_SIZE)
            row->damage = "a large object is larger than the limit of 64 MiB";
        else if (!mc_str_has_prefix(literal, MC_STR("\\x")))
            mc_sql_unescape(bytes, literal);
        else if (!s->learning && !mc_sql_unhex(bytes, mc_str_skip(literal, 2)))
            row->damage = "a large object is damaged";
    }
    mc_sql_skip_statement(p);
    row->statement_end = row->end = p->lexer.offset;
    mc_value *data = mc_value_new(p->arena, cell.start ? MC_VALUE_BYTES : MC_VALUE_NULL);
    data->text = cell.start ? mc_arena_copy(p->arena, mc_str_of_string(bytes)) : MC_STR_NONE;
    add_value(s, data, cell.start, cell.end);
    s->place = BETWEEN_STATEMENTS;
    return !p->lexer.error;
}

/* SQLite keeps the content of a full-text table as its rowid and then c0, c1 and so on. */
static void show_as_full_text(pass *s, const mc_table *table)
{
    mc_value *row = s->row.values, *rowid = row->first;
    if (row->count < 2 || row->count != table->columns->len)
        return;
    row->first = rowid->next;
    row->last = row->last->next = rowid;
    rowid->next = NULL;
    mc_sql_span first = g_array_index(s->cells, mc_sql_span, 0);
    g_array_append_val(g_array_remove_index(s->cells, 0), first);
    guint i = 0;
    for (mc_value *cell = row->first; cell; cell = cell->next)
        cell->name = ((const mc_column *)table->columns->pdata[i++])->name;
    s->row.table = table;
}

static void finish_row(pass *s)
{
    const mc_sql_table *own = s->table->own;
    s->row.kind = MC_SQL_DATA;
    s->row.table = s->table;
    s->row.spelling = s->parser.lexer.spelling;
    if (s->parser.lexer.undecoded)
        s->row.damage = UNDECODED;
    /* The rowid of a full-text table may be left out. */
    guint optional = s->table->kind == MC_TABLE_FULL_TEXT, count = s->row.values->count;
    if (s->listed->len && (count > s->listed->len || count + optional < s->listed->len))
        s->row.damage = "a row has the wrong number of values";
    if (own->content_of)
        show_as_full_text(s, own->content_of);
    else if (s->listed->len && !s->listed->pdata[0])
        s->row.table = NULL;
}

/* NULL at the end. A command to a full-text table is a row of no table. */
static const mc_sql_row *next_row(pass *s)
{
    mc_sql_parser *p = &s->parser;
    while (!p->lexer.error) {
        mc_arena_reset(p->arena);
        if (s->place == BETWEEN_STATEMENTS) {
            mc_sql_advance(&p->lexer);
            if (p->lexer.token == MC_SQL_END || p->lexer.start > s->last)
                break;
            if (take_any_statement(s))
                return &s->row;
            continue;
        }
        s->row.values = mc_value_new(p->arena, MC_VALUE_OBJECT);
        s->row.cells = g_array_set_size(s->cells, 0);
        s->row.computed = g_array_set_size(s->computed_cells, 0);
        s->row.damage = NULL;
        s->row.in_copy = s->place == IN_COPY;
        p->lexer.undecoded = false;
        if (s->row.in_copy          ? take_copy_row(s)
            : s->place == IN_INSERT ? take_insert_row(s)
                                    : take_large_object(s)) {
            finish_row(s);
            return &s->row;
        }
    }
    return NULL;
}

static bool take_run(const mc_sql_dump *dump, mc_sql_run run, const mc_table *table,
                     mc_arena *arena, mc_sql_row_fn take, void *data, GError **error)
{
    g_auto(pass) s = pass_over(dump, run, arena);
    s.gives_definitions = !table;
    for (const mc_sql_row *row; (row = next_row(&s));) {
        if ((!table || row->table == table) && !take(row, data, error))
            return false;
    }
    /* Damage is the dump's, which the first pass has met. */
    GError *failure = s.parser.lexer.error;
    return !failure || failure->code != MC_ERROR_IO ||
           mc_fail(error, MC_ERROR_IO, "%s", failure->message);
}

bool mc_sql_dump_rows(const mc_sql_dump *dump, const mc_table *table, mc_arena *arena,
                      mc_sql_row_fn take, void *data, GError **error)
{
    if (!table)
        return take_run(dump, (mc_sql_run){.last = UINT64_MAX}, NULL, arena, take, data, error);
    const GArray *runs = ((const mc_sql_table *)table->own)->runs;
    for (guint i = 0; i < runs->len; i++) {
        if (!take_run(dump, g_array_index(runs, mc_sql_run, i), table, arena, take, data, error))
            return false;
    }
    return true;
}

void mc_sql_dump_learn(mc_sql_dump *dump)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    g_auto(pass) s = pass_over(dump, (mc_sql_run){.last = UINT64_MAX}, arena);
    mc_sql_lexer *lexer = &s.parser.lexer;
    s.learning = true;
    for (const mc_sql_row *row; (row = next_row(&s));) {
        if (mc_str_is(s.table->name, "sqlite_schema") || mc_str_is(s.table->name, "sqlite_master"))
            mc_sql_declare_virtual(dump, row->values);
    }
    if (s.in_transaction || lexer->unfinished > 0)
        mc_sql_stop(lexer, MC_ERROR_CORRUPT, "the dump is unfinished: it stops");
    if (!dump->damage)
        dump->damage = g_steal_pointer(&lexer->error);
}
