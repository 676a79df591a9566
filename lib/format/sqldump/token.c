#include "format/sqldump/token.h"

#include "base/limits.h"
#include "format/sqldump/encoding.h"
#include "os/file.h"
#include <inttypes.h>
#include <stdio.h>

enum { BUFFER_SIZE = 16384 };

/* Hex doubles a value's size. */
#define MAX_TOKEN_SIZE (2 * MC_MAX_RECORD_SIZE)

void mc_sql_stop(mc_sql_lexer *lexer, mc_error_code code, const char *why)
{
    if (!lexer->error)
        mc_fail(&lexer->error, code, "%s at byte %" PRIu64, why, lexer->offset);
    lexer->ahead = EOF;
    lexer->token = MC_SQL_END;
}

/* The byte at `offset`, or EOF. */
static int next_byte(mc_sql_lexer *lexer)
{
    if (!lexer->rest.len && lexer->fd >= 0) {
        ssize_t got = mc_read_at(lexer->fd, lexer->buffer, BUFFER_SIZE, lexer->offset);
        if (got < 0 && !lexer->error)
            mc_fail_errno(&lexer->error, "cannot read");
        lexer->rest = (mc_str){lexer->buffer, (size_t)MAX(got, 0)};
    }
    if (!lexer->rest.len)
        return EOF;
    lexer->rest.len--;
    return (uint8_t)*lexer->rest.ptr++;
}

static int take(mc_sql_lexer *lexer)
{
    int byte = lexer->ahead;
    if (byte == EOF)
        return EOF;
    lexer->offset++;
    lexer->ahead = next_byte(lexer);
    return byte;
}

static bool take_if(mc_sql_lexer *lexer, int byte)
{
    return lexer->ahead == byte && take(lexer) != EOF;
}

static void keep(mc_sql_lexer *lexer, int byte)
{
    if (lexer->text->len < MAX_TOKEN_SIZE)
        g_string_append_c(lexer->text, (char)byte);
    else
        mc_sql_stop(lexer, MC_ERROR_LIMIT, "a value is larger than the limit of 64 MiB");
}

void mc_sql_lexer_of_file(mc_sql_lexer *lexer, int fd, uint64_t offset, mc_dialect dialect)
{
    *lexer = (mc_sql_lexer){.fd = fd,
                            .buffer = g_malloc(BUFFER_SIZE),
                            .dialect = dialect,
                            .offset = offset,
                            .text = g_string_new(NULL)};
    lexer->ahead = next_byte(lexer);
    if (!offset && take_if(lexer, 0xef) && take_if(lexer, 0xbb))
        take_if(lexer, 0xbf);
}

void mc_sql_lexer_of_text(mc_sql_lexer *lexer, mc_str text)
{
    *lexer = (mc_sql_lexer){.fd = -1, .rest = text, .text = g_string_new(NULL)};
    lexer->ahead = next_byte(lexer);
}

void mc_sql_lexer_clear(mc_sql_lexer *lexer)
{
    g_free(lexer->buffer);
    g_string_free(lexer->text, TRUE);
    g_clear_error(&lexer->error);
}

bool mc_sql_take_line(mc_sql_lexer *lexer)
{
    GString *line = g_string_truncate(lexer->text, 0);
    lexer->start = lexer->offset;
    while (lexer->ahead != '\n' && lexer->ahead != EOF) {
        /* All that the buffer has of the line goes at once, but for its last byte. */
        const char *end = lexer->rest.len ? memchr(lexer->rest.ptr, '\n', lexer->rest.len) : NULL;
        size_t len = end ? (size_t)(end - lexer->rest.ptr) : lexer->rest.len;
        if (len && line->len + len < MAX_TOKEN_SIZE) {
            mc_str_append(g_string_append_c(line, (char)lexer->ahead),
                          (mc_str){lexer->rest.ptr, len - 1});
            lexer->ahead = (uint8_t)lexer->rest.ptr[len - 1];
            lexer->rest = mc_str_skip(lexer->rest, len);
            lexer->offset += len;
        }
        keep(lexer, take(lexer));
    }
    if (line->len && line->str[line->len - 1] == '\r')
        g_string_truncate(line, line->len - 1);
    return take_if(lexer, '\n');
}

/* The tools say in comments whose dump this is, and that they got to its end. */
static void read_line_comment(mc_sql_lexer *lexer)
{
    mc_sql_take_line(lexer);
    const char *comment = lexer->text->str;
    if (g_str_has_prefix(comment, " PostgreSQL database ")) {
        lexer->dialect = MC_DIALECT_POSTGRES;
        lexer->unfinished += g_str_has_suffix(comment, " complete") ? -1 : 1;
    } else if (g_str_has_prefix(comment, " MySQL dump") ||
               g_str_has_prefix(comment, " MariaDB dump")) {
        lexer->dialect = MC_DIALECT_MYSQL;
        lexer->unfinished++;
    } else if (g_str_has_prefix(comment, " Dump completed")) {
        lexer->unfinished--;
    }
}

static void read_block_comment(mc_sql_lexer *lexer)
{
    if (lexer->ahead == '!')
        lexer->dialect = MC_DIALECT_MYSQL;
    for (int byte; (byte = take(lexer)) != '*' || !take_if(lexer, '/');) {
        if (byte == EOF) {
            mc_sql_stop(lexer, MC_ERROR_CORRUPT, "the dump ends inside a comment");
            return;
        }
    }
}

static int mysql_escape(int byte)
{
    static const char letters[] = "0bnrtZ", meanings[] = "\0\b\n\r\t\x1a";
    const char *found = byte > 0 ? strchr(letters, byte) : NULL;
    return found ? meanings[found - letters] : byte;
}

typedef enum { BACKSLASH_PLAIN, BACKSLASH_MYSQL, BACKSLASH_KEPT } backslash_rule;

static void read_quoted(mc_sql_lexer *lexer, int quote, backslash_rule rule)
{
    g_string_truncate(lexer->text, 0);
    for (int byte; (byte = take(lexer)) != quote || take_if(lexer, quote);) {
        if (byte == EOF) {
            mc_sql_stop(lexer, MC_ERROR_CORRUPT, "the dump ends inside quoted text");
            return;
        }
        if (byte == '\\' && rule == BACKSLASH_KEPT)
            keep(lexer, byte);
        if (byte == '\\' && rule != BACKSLASH_PLAIN)
            byte = rule == BACKSLASH_MYSQL ? mysql_escape(take(lexer)) : take(lexer);
        keep(lexer, byte);
    }
}

static bool is_word_byte(int byte)
{
    return byte >= 0x80 || byte == '_' || (byte != EOF && g_ascii_isalnum(byte));
}

/* $tag$ ... $tag$, in which PostgreSQL writes the bodies of functions. */
static mc_sql_token read_dollar_quoted(mc_sql_lexer *lexer)
{
    GString *text = lexer->text;
    while (is_word_byte(lexer->ahead))
        keep(lexer, take(lexer));
    if (!take_if(lexer, '$'))
        return MC_SQL_WORD;
    keep(lexer, '$');
    size_t tag = text->len;
    /* A tag has no dollar inside, so a comparison stops at the next one and the whole is linear. */
    for (int byte; (byte = take(lexer)) != EOF;) {
        keep(lexer, byte);
        if (byte == '$' && text->len >= 2 * tag &&
            !memcmp(text->str + text->len - tag, text->str, tag)) {
            g_string_erase(g_string_truncate(text, text->len - tag), 0, (gssize)tag);
            return MC_SQL_STRING;
        }
    }
    mc_sql_stop(lexer, MC_ERROR_CORRUPT, "the dump ends inside quoted text");
    return MC_SQL_END;
}

/* Replaces the token's text by what `skip` bytes into it stand for. */
static mc_sql_token decode(mc_sql_lexer *lexer, mc_sql_token token, size_t skip)
{
    g_autoptr(GString) coded = g_steal_pointer(&lexer->text);
    mc_str text = mc_str_skip(mc_str_of_string(coded), skip);
    lexer->text = g_string_sized_new(text.len);
    if (token == MC_SQL_STRING)
        mc_sql_unescape(lexer->text, text);
    else if (!mc_sql_unhex(lexer->text, text))
        return MC_SQL_SYMBOL;
    return token;
}

static mc_sql_token read_word(mc_sql_lexer *lexer)
{
    while (is_word_byte(lexer->ahead) || lexer->ahead == '$')
        keep(lexer, take(lexer));
    char prefix = lexer->text->len == 1 ? g_ascii_toupper(lexer->text->str[0]) : 0;
    if ((prefix != 'X' && prefix != 'E') || !take_if(lexer, '\''))
        return MC_SQL_WORD;
    read_quoted(lexer, '\'', prefix == 'E' ? BACKSLASH_KEPT : BACKSLASH_PLAIN);
    return decode(lexer, prefix == 'E' ? MC_SQL_STRING : MC_SQL_BLOB, 0);
}

static mc_sql_token read_number(mc_sql_lexer *lexer)
{
    for (;;) {
        bool after_exponent = g_ascii_toupper(lexer->text->str[lexer->text->len - 1]) == 'E';
        bool sign = lexer->ahead == '+' || lexer->ahead == '-';
        if (!is_word_byte(lexer->ahead) && lexer->ahead != '.' && !(after_exponent && sign))
            break;
        keep(lexer, take(lexer));
    }
    return g_str_has_prefix(lexer->text->str, "0x") ? decode(lexer, MC_SQL_BLOB, 2) : MC_SQL_NUMBER;
}

static mc_sql_token read_token(mc_sql_lexer *lexer, int first)
{
    bool postgres = lexer->dialect == MC_DIALECT_POSTGRES,
         mysql = lexer->dialect == MC_DIALECT_MYSQL;
    g_string_append_c(g_string_truncate(lexer->text, 0), (char)first);
    if (first == '\'' && lexer->spelling.has_escapes) {
        read_quoted(lexer, first, BACKSLASH_KEPT);
        return decode(lexer, MC_SQL_STRING, 0);
    }
    if (first == '\'') {
        read_quoted(lexer, first, mysql ? BACKSLASH_MYSQL : BACKSLASH_PLAIN);
        return MC_SQL_STRING;
    }
    if (first == '"' || first == '`' || (first == '[' && !postgres && is_word_byte(lexer->ahead))) {
        read_quoted(lexer, first == '[' ? ']' : first, BACKSLASH_PLAIN);
        return MC_SQL_NAME;
    }
    if (first == '$' && postgres)
        return read_dollar_quoted(lexer);
    if (g_ascii_isdigit(first) ||
        (first == '-' && lexer->ahead != EOF && g_ascii_isdigit(lexer->ahead)))
        return read_number(lexer);
    return is_word_byte(first) ? read_word(lexer) : MC_SQL_SYMBOL;
}

void mc_sql_advance(mc_sql_lexer *lexer)
{
    mc_sql_token token = MC_SQL_END;
    for (int byte;
         token == MC_SQL_END && (lexer->start = lexer->offset, byte = take(lexer)) != EOF;) {
        if (byte == '-' && take_if(lexer, '-'))
            read_line_comment(lexer);
        else if (byte == '/' && take_if(lexer, '*'))
            read_block_comment(lexer);
        else if (!g_ascii_isspace(byte))
            token = read_token(lexer, byte);
    }
    lexer->token = lexer->error ? MC_SQL_END : token;
    if (token != MC_SQL_BLOB && !mc_sql_to_utf8(lexer->text, lexer->spelling.encoding))
        lexer->undecoded = true;
    if (lexer->strings && lexer->token == MC_SQL_STRING)
        mc_value_add(lexer->strings, MC_STR_NONE,
                     mc_value_new_string(
                         lexer->arena, mc_arena_copy(lexer->arena, mc_str_of_string(lexer->text))));
}

/* Takes up to `most` digits off `text`. */
static gunichar take_digits(mc_str *text, int base, size_t most)
{
    gunichar number = 0;
    for (int digit; most-- && text->len; *text = mc_str_skip(*text, 1)) {
        if ((digit = g_ascii_xdigit_value(text->ptr[0])) < 0 || digit >= base)
            break;
        number = number * (gunichar)base + (gunichar)digit;
    }
    return number;
}

static void append_escape(GString *out, mc_str *text)
{
    static const char letters[] = "bfnrtv", meanings[] = "\b\f\n\r\t\v";
    char letter = text->ptr[0];
    if (letter >= '0' && letter <= '7') {
        g_string_append_c(out, (char)take_digits(text, 8, 3));
        return;
    }
    *text = mc_str_skip(*text, 1);
    const char *named = letter ? strchr(letters, letter) : NULL;
    if (letter == 'x')
        g_string_append_c(out, (char)take_digits(text, 16, 2));
    else if (letter == 'u' || letter == 'U')
        g_string_append_unichar(out, take_digits(text, 16, letter == 'u' ? 4 : 8) & 0x1fffff);
    else
        g_string_append_c(out, named ? meanings[named - letters] : letter);
}

void mc_sql_unescape(GString *out, mc_str text)
{
    for (const char *slash; text.len > 1 && (slash = memchr(text.ptr, '\\', text.len - 1));) {
        mc_str_append(out, mc_str_between(text.ptr, slash));
        text = mc_str_between(slash + 1, mc_str_end(text));
        append_escape(out, &text);
    }
    mc_str_append(out, text);
}

bool mc_sql_unhex(GString *out, mc_str hex)
{
    for (; hex.len >= 2 && g_ascii_isxdigit(hex.ptr[0]) && g_ascii_isxdigit(hex.ptr[1]);)
        g_string_append_c(out, (char)take_digits(&hex, 16, 2));
    return hex.len == 0;
}
