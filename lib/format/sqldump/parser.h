/* What the parts of the dump reader share. Private to format/sqldump. */
#pragma once
#include "format/pgdump/archive.h"
#include "format/sqldump/token.h"

/* SQLite allows no more, and the others fewer. */
enum { MC_SQL_MOST_COLUMNS = 32767 };

/* One that a script has connected to. */
typedef struct {
    const char *name;
    mc_str prefix; /* of its tables' names */
} mc_sql_database;

/* Statements, one after another, that hold rows of one table. */
typedef struct {
    uint64_t start, last; /* of the first, and of the last */
    mc_sql_database database;
    mc_sql_spelling spelling;
} mc_sql_run;

/* A CHECK or a unique key. */
typedef struct mc_sql_constraint {
    mc_value *columns; /* an object, for its names */
    bool is_key;
    uint64_t least;   /* characters */
    bool needs_value; /* it may forbid NULL */
    bool wants_json;
    bool says_more; /* than those two tell */
    const struct mc_sql_constraint *next;
} mc_sql_constraint;

typedef struct {
    mc_column column;
    mc_sql_constraint check; /* all of its own in one */
} mc_sql_domain;

/* An mc_table.own. */
typedef struct {
    const mc_sql_constraint *constraints;
    GArray *runs;
    mc_table *content_of; /* the full-text table whose rows it holds, or NULL */
    mc_table *terms_of;   /* the one that makes its rows anew when it is rebuilt, or NULL */
    const char *module;   /* of a virtual table */
    const char *database;
    mc_value *computed; /* MySQL's generated columns, each with its place among all; or NULL */
} mc_sql_table;

struct mc_sql_dump {
    int fd;                 /* of the script */
    mc_pg_archive *archive; /* or NULL */
    const char *unprefixed; /* a database, or NULL */
    mc_schema *schema;
    mc_schema *apart; /* the tables of the rows that are not MC_SQL_DATA */
    GPtrArray *routines;
    bool has_statistics;
    GPtrArray *tables;   /* owns each mc_sql_table */
    GHashTable *domains; /* of mc_sql_domain, by name */
    GError *damage;
};

typedef struct {
    mc_sql_dump *dump;
    mc_sql_lexer lexer;
    mc_arena *arena; /* for one statement or row */
    mc_sql_database database;
} mc_sql_parser;

static inline mc_str mc_sql_text(const mc_sql_parser *p)
{
    return mc_str_of_string(p->lexer.text);
}

bool mc_sql_at_word(const mc_sql_parser *p, const char *word);
/* `words` ends with NULL. */
bool mc_sql_at_one_of(const mc_sql_parser *p, const char *const *words);
bool mc_sql_at_symbol(const mc_sql_parser *p, char symbol);
bool mc_sql_at_name(const mc_sql_parser *p);
bool mc_sql_at_statement_end(const mc_sql_parser *p);
/* At that, or at the comma or bracket that ends an item of a list. */
bool mc_sql_at_item_end(const mc_sql_parser *p);
bool mc_sql_take_word(mc_sql_parser *p, const char *word);
bool mc_sql_take_symbol(mc_sql_parser *p, char symbol);
/* Steps over each of `words`, which are parted by spaces, that comes in its turn. */
void mc_sql_skip_words(mc_sql_parser *p, const char *words);
/* Steps over a token, or over a whole group in brackets. */
void mc_sql_skip_term(mc_sql_parser *p);
void mc_sql_skip_item(mc_sql_parser *p);
/* Stops at the semicolon, since after a COPY's the next bytes are no tokens. */
void mc_sql_skip_statement(mc_sql_parser *p);

/* Reads a name with its schema, as a table's is spelled in an mc_schema. */
mc_str mc_sql_take_name(mc_sql_parser *p, mc_str *base);
/* The table of this name, which is added if it is new. */
mc_table *mc_sql_table_named(mc_sql_dump *dump, mc_str name, mc_str base);
mc_table *mc_sql_take_table(mc_sql_parser *p);
mc_column *mc_sql_add_column(mc_sql_parser *p, mc_table *table, mc_str name);

/* A literal, in the type that it is written in. */
mc_value *mc_sql_take_value(mc_sql_parser *p);
mc_str mc_sql_unescaped(mc_str text, mc_arena *arena);

/* Each reads the rest of a statement of that kind into the schema, as far as it matters. */
void mc_sql_declare_create(mc_sql_parser *p);
void mc_sql_declare_alter(mc_sql_parser *p);
/* These start after the word CHECK or UNIQUE. */
void mc_sql_declare_check(mc_sql_parser *p, const mc_table *table);
void mc_sql_declare_domain_check(mc_sql_parser *p, mc_sql_constraint *sum);
void mc_sql_declare_unique(mc_sql_parser *p, const mc_table *table);
/* Adds a constraint on one column. */
void mc_sql_constrain(const mc_sql_parser *p, const mc_table *table, const mc_column *column,
                      mc_sql_constraint like);
/* sqlite3 declares a virtual table by a row of sqlite_schema. */
void mc_sql_declare_virtual(mc_sql_dump *dump, const mc_value *row);
/* Steps over the body of a trigger, function or rule, if the CREATE is of one. Adds to `routines`,
 * which may be NULL. */
bool mc_sql_skip_routine(mc_sql_parser *p, GPtrArray *routines);

/* The first pass over a dump, which fills its schema and meets any damage. */
void mc_sql_dump_learn(mc_sql_dump *dump);
