/* The statements of a dump that hold rows. */
#include "base/error.h"
#include "base/hash.h"
#include "format/sqldump/parser.h"

typedef enum { BETWEEN_STATEMENTS, IN_COPY, IN_INSERT } place;

/* One pass over some of the file. */
typedef struct {
    mc_sql_parser parser;
    bool learning; /* it is the first, which fills the schema */
    bool in_transaction;
    uint64_t last; /* no statement that starts later is read */
    place place;
    mc_table *table;   /* that the statement names */
    GPtrArray *listed; /* the mc_column of each value */
    GArray *cells;
    mc_sql_row row;
    const mc_table *previous; /* that the last statement with rows named */
    bool names_columns;       /* the statement lists them itself */
} pass;

static void pass_clear(pass *s)
{
    mc_sql_lexer_clear(&s->parser.lexer);
    g_ptr_array_unref(s->listed);
    g_array_unref(s->cells);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(pass, pass_clear)

static pass pass_over(const mc_sql_dump *dump, mc_sql_run run, mc_arena *arena)
{
    pass s = {.parser = {.dump = (mc_sql_dump *)dump, .arena = arena, .database = run.database},
              .last = run.last,
              .listed = g_ptr_array_new(),
              .cells = g_array_new(FALSE, FALSE, sizeof(mc_sql_span))};
    mc_sql_lexer_of_file(&s.parser.lexer, dump->fd, run.start, dump->schema->dialect);
    return s;
}

static void note_run(pass *s)
{
    const mc_sql_table *own = s->table->own;
    GArray *runs = ((mc_sql_table *)(own->content_of ?: s->table)->own)->runs;
    mc_sql_run run = {s->row.statement, s->row.statement, s->parser.database};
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
    g_ptr_array_set_size(s->listed, 0);
    for (bool more = mc_sql_take_symbol(p, '('); more; more = mc_sql_take_symbol(p, ',')) {
        /* A column named as its full-text table takes a command, and is no column of it. */
        bool is_command =
            ((mc_sql_table *)s->table->own)->module && mc_str_equal(mc_sql_text(p), s->table->name);
        g_ptr_array_add(s->listed,
                        is_command ? NULL : mc_sql_add_column(p, s->table, mc_sql_text(p)));
        mc_sql_skip_item(p);
    }
    s->names_columns = mc_sql_take_symbol(p, ')');
    if (!s->names_columns)
        g_ptr_array_extend(s->listed, s->table->columns, NULL, NULL);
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

/* A line for psql. pg_dumpall says with one which database the next tables are in. */
static void take_meta_command(pass *s)
{
    mc_sql_parser *p = &s->parser;
    mc_sql_take_line(&p->lexer);
    mc_str line = mc_sql_text(p);
    if (!mc_str_has_prefix(line, MC_STR("connect ")))
        return;
    p->database =
        mc_arena_copy(p->dump->schema->arena, mc_str_trim(mc_str_skip(line, strlen("connect "))));
    s->previous = NULL;
}

/* Reads a statement, or as far as its first row. */
static void take_statement(pass *s)
{
    mc_sql_parser *p = &s->parser;
    s->row.statement = p->lexer.start;
    if (mc_sql_at_symbol(p, '\\')) {
        take_meta_command(s);
        return;
    }
    if (mc_sql_take_word(p, "COPY"))
        take_copy(s);
    else if (mc_sql_take_word(p, "INSERT") || mc_sql_take_word(p, "REPLACE"))
        take_insert(s);
    else if (mc_sql_take_word(p, "CREATE") && !mc_sql_skip_routine(p) && s->learning)
        mc_sql_declare_create(p);
    else if (s->learning && mc_sql_take_word(p, "ALTER"))
        mc_sql_declare_alter(p);
    else if (mc_sql_take_word(p, "SET") && mc_sql_at_word(p, "statement_timeout"))
        p->lexer.dialect = MC_DIALECT_POSTGRES;
    else if (mc_sql_at_word(p, "BEGIN") || mc_sql_at_word(p, "COMMIT"))
        s->in_transaction = mc_sql_at_word(p, "BEGIN") && p->lexer.dialect != MC_DIALECT_MYSQL;

    if (s->place == BETWEEN_STATEMENTS)
        mc_sql_skip_statement(p);
    else if (s->learning)
        note_run(s);
}

/* PostgreSQL gives all but bytes as text, however its dump writes them. */
static void as_postgres_gives(mc_value *value, const mc_column *column, mc_arena *arena)
{
    if (value->type == MC_VALUE_BOOL)
        *value = *mc_value_new_string(arena, value->integer ? MC_STR("t") : MC_STR("f"));
    else if (value->type == MC_VALUE_NUMBER)
        value->type = MC_VALUE_STRING;
    bool may_be_bytes = column->kind == MC_COLUMN_BYTES || column->kind == MC_COLUMN_UNKNOWN;
    if (!may_be_bytes || !mc_str_has_prefix(value->text, MC_STR("\\x")))
        return;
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
    if (p->lexer.dialect == MC_DIALECT_POSTGRES || s->row.in_copy)
        as_postgres_gives(value, column, p->arena);
    else
        as_sqlite_gives(value);
    mc_value_add(s->row.values, column->name, value);
    g_array_append_vals(s->cells, &(mc_sql_span){start, end}, 1);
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
        mc_str text = mc_str_is(field, "\\N") ? MC_STR_NONE : mc_sql_unescaped(field, p->arena);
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
    for (bool more = mc_sql_take_symbol(p, '('); more; more = mc_sql_take_symbol(p, ',')) {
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
    s->row.table = s->table;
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
            take_statement(s);
            continue;
        }
        s->row.values = mc_value_new(p->arena, MC_VALUE_OBJECT);
        s->row.cells = g_array_set_size(s->cells, 0);
        s->row.damage = NULL;
        s->row.in_copy = s->place == IN_COPY;
        if ((s->row.in_copy ? take_copy_row : take_insert_row)(s)) {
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

static void free_table(void *data)
{
    g_array_unref(((mc_sql_table *)data)->runs);
    g_free(data);
}

static void learn(mc_sql_dump *dump)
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
    dump->damage = g_steal_pointer(&lexer->error);
}

mc_sql_dump *mc_sql_dump_open(int fd)
{
    mc_sql_dump *dump = g_new(mc_sql_dump, 1);
    *dump = (mc_sql_dump){.fd = fd,
                          .schema = mc_schema_new(MC_DIALECT_SQLITE),
                          .tables = g_ptr_array_new_with_free_func(free_table),
                          .domains = mc_str_table_new(NULL)};
    learn(dump);
    mc_schema_finish(dump->schema);
    return dump;
}

void mc_sql_dump_free(mc_sql_dump *dump)
{
    if (!dump)
        return;
    mc_schema_free(dump->schema);
    g_ptr_array_unref(dump->tables);
    g_hash_table_unref(dump->domains);
    g_clear_error(&dump->damage);
    g_free(dump);
}

mc_schema *mc_sql_dump_schema(const mc_sql_dump *dump)
{
    return dump->schema;
}

bool mc_sql_dump_is_whole(const mc_sql_dump *dump, GError **error)
{
    if (dump->damage)
        g_propagate_error(error, g_error_copy(dump->damage));
    return !dump->damage;
}
