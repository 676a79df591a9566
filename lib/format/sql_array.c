#include "format/sql_array.h"
#include "format/json.h"
#include "format/json_out.h"

/* Takes one element off `rest`, which has lost its opening brace. */
static bool take_element(mc_str *rest, GString *element, bool *quoted)
{
    g_string_truncate(element, 0);
    *quoted = rest->len && rest->ptr[0] == '"';
    for (size_t i = *quoted; i < rest->len; i++) {
        char c = rest->ptr[i];
        if (*quoted ? c == '"' : c == ',' || c == '}') {
            *rest = mc_str_skip(*rest, i + *quoted);
            return rest->len && (*quoted || element->len);
        }
        if (!*quoted && (c == '{' || c == '"' || g_ascii_isspace(c)))
            return false;
        i += c == '\\' && i + 1 < rest->len;
        g_string_append_c(element, rest->ptr[i]);
    }
    return false;
}

mc_str mc_sql_array_to_json(mc_str text, bool numbers, mc_arena *arena)
{
    if (mc_str_is(text, "{}"))
        return MC_STR("[]");
    g_autoptr(GString) json = g_string_new("["), element = g_string_new(NULL);
    for (char before = '{'; text.len && text.ptr[0] == before; before = ',') {
        bool quoted;
        text = mc_str_skip(text, 1);
        if (!take_element(&text, element, &quoted))
            return MC_STR_NONE;
        if (!quoted && strcmp(element->str, "NULL") == 0)
            mc_json_put_str(json, NULL, MC_STR_NONE);
        else if (numbers && !quoted)
            mc_json_put_raw(json, NULL, mc_str_of_string(element));
        else
            mc_json_put_str(json, NULL, mc_str_of_string(element));
    }
    if (json->len == 1 || !mc_str_is(text, "}"))
        return MC_STR_NONE;
    return mc_arena_copy(arena, mc_str_of_string(g_string_append_c(json, ']')));
}

static bool needs_quotes(mc_str text)
{
    for (size_t i = 0; i < text.len; i++) {
        if (g_ascii_isspace(text.ptr[i]) || text.ptr[i] == '\v' || strchr("{},\"\\", text.ptr[i]))
            return true;
    }
    return !text.len || (text.len == 4 && g_ascii_strncasecmp(text.ptr, "null", 4) == 0);
}

static void append_element(GString *out, mc_str text)
{
    if (!needs_quotes(text)) {
        mc_str_append(out, text);
        return;
    }
    g_string_append_c(out, '"');
    for (size_t i = 0; i < text.len; i++) {
        if (text.ptr[i] == '"' || text.ptr[i] == '\\')
            g_string_append_c(out, '\\');
        g_string_append_c(out, text.ptr[i]);
    }
    g_string_append_c(out, '"');
}

bool mc_sql_array_from_json(mc_str json, GString *out)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    const mc_value *array = mc_json_parse(json, arena, NULL);
    if (!mc_value_is(array, MC_VALUE_ARRAY))
        return false;
    g_string_append_c(out, '{');
    mc_value_each (element, array) {
        mc_str text = mc_value_text(element, arena);
        if (!text.ptr && element->type != MC_VALUE_NULL)
            return false;
        if (element != array->first)
            g_string_append_c(out, ',');
        if (text.ptr)
            append_element(out, text);
        else
            g_string_append(out, "NULL");
    }
    g_string_append_c(out, '}');
    return true;
}
