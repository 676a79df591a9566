#include "format/sqlite/triggers.h"

typedef struct {
    mc_str text; /* without its quotes */
    char quote;  /* or 0 */
} token;

typedef struct {
    mc_sqlite *sqlite;
    mc_schema *schema;
    GArray *tokens;
    mc_table *table; /* that the trigger is on */
} parsing;

static bool is_word_byte(char byte)
{
    return g_ascii_isalnum(byte) || byte == '_' || byte == '$' || byte & 0x80;
}

static const char *past(const char *at, const char *mark)
{
    const char *found = strstr(at, mark);
    return found ? found + strlen(mark) : at + strlen(at);
}

static const char *take_quoted(const char *at, token *taken, mc_arena *arena)
{
    char closing = *at == '[' ? ']' : *at;
    g_autoptr(GString) text = g_string_new(NULL);
    for (taken->quote = *at++; *at; at++) {
        if (*at == closing && (*++at != closing || closing == ']'))
            break;
        g_string_append_c(text, *at);
    }
    taken->text = mc_arena_copy(arena, mc_str_of_string(text));
    return at;
}

static GArray *tokens_of(const char *at, mc_arena *arena)
{
    GArray *tokens = g_array_new(FALSE, FALSE, sizeof(token));
    while (*at) {
        token next = {{at, 1}, 0};
        if (g_ascii_isspace(*at)) {
            at++;
        } else if (g_str_has_prefix(at, "--") || g_str_has_prefix(at, "/*")) {
            at = past(at + 2, *at == '-' ? "\n" : "*/");
        } else if (strchr("'\"`[", *at)) {
            at = take_quoted(at, &next, arena);
            g_array_append_val(tokens, next);
        } else {
            while (is_word_byte(*at) && is_word_byte(at[next.text.len]))
                next.text.len++;
            at += next.text.len;
            g_array_append_val(tokens, next);
        }
    }
    return tokens;
}

static mc_str text_at(const parsing *p, guint at)
{
    return at < p->tokens->len ? g_array_index(p->tokens, token, at).text : MC_STR("");
}

static bool is(const parsing *p, guint at, const char *word)
{
    mc_str text = text_at(p, at);
    return text.len == strlen(word) && !g_array_index(p->tokens, token, at).quote &&
           g_ascii_strncasecmp(text.ptr, word, text.len) == 0;
}

/* The place of the next `word`, or `end`. */
static guint find(const parsing *p, guint at, guint end, const char *word)
{
    while (at < end && !is(p, at, word))
        at++;
    return MIN(at, end);
}

static mc_table *table_named(const parsing *p, mc_str name)
{
    const mc_sqlite_table *own = mc_sqlite_table_named(p->sqlite, name, NULL);
    return own ? mc_schema_table(p->schema, mc_str_of(own->name)) : NULL;
}

static bool take_verb(const parsing *p, guint at, mc_row_event *event)
{
    *event = is(p, at, "DELETE")   ? MC_ROW_DELETE
             : is(p, at, "UPDATE") ? MC_ROW_UPDATE
                                   : MC_ROW_INSERT;
    return *event != MC_ROW_INSERT || is(p, at, "INSERT") || is(p, at, "REPLACE");
}

/* The column of the trigger's own table, if "old.x" or "new.x" is all of a value at `at`. */
static mc_column *own_column(const parsing *p, guint at)
{
    bool ends =
        is(p, at + 3, ";") || is(p, at + 3, ",") || is(p, at + 3, ")") || is(p, at + 3, "AND");
    if (!ends || !(is(p, at, "old") || is(p, at, "new")) || !is(p, at + 1, "."))
        return NULL;
    return mc_table_column(p->table, text_at(p, at + 2))
               ?: is(p, at + 2, "rowid") ? p->table->position
                                         : NULL;
}

/* From "WHERE key = old.x", or from "(key, ...) VALUES (new.x, ...)". `at` follows the table. */
static mc_column *key_source(const parsing *p, const mc_table *target, guint at, guint end)
{
    if (target->key->len != 1)
        return NULL;
    const mc_column *key = target->key->pdata[0];
    if (is(p, at, "(") && mc_table_column(target, text_at(p, at + 1)) == key) {
        guint values = find(p, at, end, ")") + 1;
        return own_column(p, values + (is(p, values, "VALUES") ? 2 : 1));
    }
    at = find(p, at, end, "WHERE");
    return at < end && mc_table_column(target, text_at(p, at + 1)) == key && is(p, at + 2, "=")
               ? own_column(p, at + 3)
               : NULL;
}

static void take_statement(const parsing *p, mc_trigger_write write, guint at, guint end)
{
    if (!take_verb(p, at++, &write.does))
        return;
    at += is(p, at, "OR") ? 2 : 0;
    at += write.does != MC_ROW_UPDATE;
    if (!(write.target = table_named(p, text_at(p, at))))
        return;
    write.key_source = key_source(p, write.target, at + 1, end);
    mc_trigger_write *kept = mc_arena_alloc(p->schema->arena, sizeof *kept);
    *kept = write;
    kept->next = p->table->trigger_writes;
    p->table->trigger_writes = kept;
}

/* Those after UPDATE OF, which lie from `at` to `end`. */
static const mc_column **watched_columns(const parsing *p, guint at, guint end)
{
    const mc_column **columns = mc_arena_alloc(p->schema->arena, (end - at + 1) * sizeof *columns);
    size_t count = 0;
    for (; at < end; at += 2) {
        if ((columns[count] = mc_table_column(p->table, text_at(p, at))))
            count++;
    }
    columns[count] = NULL;
    return columns;
}

static void take_trigger(const parsing *p, mc_str name)
{
    mc_trigger_write write = {.trigger = mc_arena_copy(p->schema->arena, name)};
    guint count = p->tokens->len, on = find(p, 0, count, "ON"), at = on;
    while (at > 0 && !take_verb(p, at, &write.on))
        at--;
    if (is(p, at + 1, "OF") && at + 2 < on)
        write.watched = watched_columns(p, at + 2, on);
    at = find(p, on, count, "BEGIN");
    while (at < count && is(p, at - 1, "."))
        at = find(p, at + 1, count, "BEGIN");
    for (guint end; at < count; at = end) {
        end = find(p, at + 1, count, ";");
        take_statement(p, write, at + 1, end);
    }
}

void mc_sqlite_describe_triggers(mc_sqlite *sqlite, mc_schema *schema)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    g_autoptr(sqlite3_stmt) rows = mc_sqlite_prepare(
        sqlite, NULL,
        "SELECT name, tbl_name, sql FROM sqlite_schema WHERE type = 'trigger' AND sql NOTNULL "
        "AND name NOT GLOB '" MC_FREEZE_TRIGGER "*' ORDER BY name DESC");
    for (; rows && sqlite3_step(rows) == SQLITE_ROW; mc_arena_reset(arena)) {
        g_autoptr(GArray) tokens = tokens_of((const char *)sqlite3_column_text(rows, 2), arena);
        parsing p = {sqlite, schema, tokens, NULL};
        if ((p.table = table_named(&p, mc_sqlite_str(rows, 1))))
            take_trigger(&p, mc_sqlite_str(rows, 0));
    }
}
