/* Splits a SQL text dump into tokens. Private to format/sqldump. */
#pragma once
#include "base/error.h"
#include "base/str.h"
#include "format/schema.h"
#include "format/sqldump/dump.h"

typedef enum {
    MC_SQL_END, /* of the file, or after an error */
    MC_SQL_WORD,
    MC_SQL_NAME, /* a quoted identifier */
    MC_SQL_NUMBER,
    MC_SQL_STRING,
    MC_SQL_BLOB,
    MC_SQL_SYMBOL,
} mc_sql_token;

typedef struct {
    int fd;       /* -1 for a text in memory */
    char *buffer; /* of the file */
    mc_str rest;  /* what has been read beyond `ahead` */
    mc_dialect dialect;
    mc_sql_spelling spelling;
    bool undecoded;  /* is set by a text that is not in the encoding of `spelling` */
    int ahead;       /* the next byte, or EOF */
    uint64_t offset; /* of that byte */
    mc_sql_token token;
    GString *text; /* of the token, with quotes and escapes undone */
    uint64_t start;
    int unfinished; /* dumps whose opening comment has been seen, but not their closing one */
    /* Optional: an array to which each string is added, in `arena`. */
    mc_value *strings;
    mc_arena *arena;
    GError *error;
} mc_sql_lexer;

/* Both start before the first token. */
void mc_sql_lexer_of_file(mc_sql_lexer *lexer, int fd, uint64_t offset, mc_dialect dialect);
void mc_sql_lexer_of_text(mc_sql_lexer *lexer, mc_str text);
void mc_sql_lexer_clear(mc_sql_lexer *lexer);

void mc_sql_advance(mc_sql_lexer *lexer);

/* Takes the rest of the line as `text`, without its ending. False if the file ends first. */
bool mc_sql_take_line(mc_sql_lexer *lexer);

void mc_sql_stop(mc_sql_lexer *lexer, mc_error_code code, const char *why);

/* Appends `text` with the backslash escapes of COPY, of E'' or of SQLite's unistr() undone. */
void mc_sql_unescape(GString *out, mc_str text);
/* Appends the bytes that hex digits stand for; false if they are not that. */
bool mc_sql_unhex(GString *out, mc_str hex);
