#include "format/column_type.h"
#include "format/json.h"
#include "format/sql_array.h"

void mc_column_set_type(mc_column *column, const char *type, mc_dialect dialect)
{
    static const struct {
        const char *names;
        mc_column_holds holds;
    } types[] = {
        {" text character char varchar nchar nvarchar bpchar citext name clob string tinytext "
         "mediumtext longtext ",
         MC_HOLDS_TEXT},
        {" json jsonb ", MC_HOLDS_JSON},
        {" date datetime timestamp timestamptz ", MC_HOLDS_DATE},
        {" inet cidr ", MC_HOLDS_ADDRESS},
        {" bytea blob tinyblob mediumblob longblob binary varbinary xml hstore tsvector ",
         MC_HOLDS_ENCODED},
    };
    g_autofree char *lower = g_ascii_strdown(type ?: "", -1);
    const char *name = g_str_has_prefix(lower, "public.") ? lower + strlen("public.") : lower;
    g_autofree char *word = g_strdup_printf(" %.*s ", (int)strcspn(name, " (["), name);
    column->holds = *name ? MC_HOLDS_OTHER : MC_HOLDS_TEXT;
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
        if (strstr(types[i].names, word))
            column->holds = types[i].holds;
    }
    const char *size = column->holds == MC_HOLDS_TEXT ? strchr(name, '(') : NULL;
    column->most_chars = size ? (uint32_t)g_ascii_strtoull(size + 1, NULL, 10) : 0;
    column->is_padded =
        size && dialect == MC_DIALECT_POSTGRES && !strstr(name, "var") && strstr(name, "char");
}

static bool is_short_enough(const mc_column *column, mc_str text)
{
    size_t chars = 0;
    while (text.len && text.ptr[text.len - 1] == ' ')
        text.len--;
    for (size_t i = 0; i < text.len; i++)
        chars += (text.ptr[i] & 0xc0) != 0x80;
    return !column->most_chars || chars <= column->most_chars;
}

static bool accepts_text(const mc_column *column, mc_str text, mc_arena *arena)
{
    if (column->holds == MC_HOLDS_TEXT)
        return is_short_enough(column, text);
    if (column->holds == MC_HOLDS_JSON)
        return mc_json_parse(text, arena, NULL);
    return column->holds == MC_HOLDS_ENCODED;
}

bool mc_column_accepts(const mc_column *column, mc_dialect dialect, const mc_value *cell)
{
    if (dialect == MC_DIALECT_SQLITE || cell->type != MC_VALUE_STRING)
        return true;
    g_autoptr(mc_arena) arena = mc_arena_new();
    if (!column->is_array)
        return accepts_text(column, cell->text, arena) ||
               mc_value_same(cell, mc_column_nothing(column, arena)) ||
               mc_value_same(cell, mc_column_default(column, dialect, arena));
    mc_str json = mc_sql_array_to_json(cell->text, false, arena);
    /* One of several dimensions is not taken apart. */
    if (!json.ptr)
        return mc_str_has_prefix(cell->text, MC_STR("{{")) && column->holds == MC_HOLDS_TEXT &&
               !column->most_chars;
    mc_value_each (element, mc_json_parse(json, arena, NULL)) {
        if (element->type == MC_VALUE_STRING && !accepts_text(column, element->text, arena))
            return false;
    }
    return true;
}

const mc_value *mc_column_nothing(const mc_column *column, mc_arena *arena)
{
    if (column->is_array || (column->holds != MC_HOLDS_DATE && column->holds != MC_HOLDS_ADDRESS))
        return NULL;
    if (!column->not_null)
        return mc_value_new(arena, MC_VALUE_NULL);
    return mc_value_new_string(
        arena, mc_str_of(column->holds == MC_HOLDS_DATE ? MC_ZERO_DATE : MC_ZERO_ADDRESS));
}
