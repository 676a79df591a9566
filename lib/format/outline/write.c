#include "format/outline/write.h"

static bool needs_escape(gunichar code)
{
    return g_unichar_iscntrl(code) || code == 0x2028 || code == 0x2029 || code == 0xfeff ||
           code == 0xfffe || code == 0xffff;
}

static bool is_one_line(mc_str text)
{
    for (const char *at = text.ptr; at < mc_str_end(text); at = g_utf8_next_char(at)) {
        if (needs_escape(g_utf8_get_char(at)))
            return false;
    }
    return true;
}

/* As both YAML and TOML read it. */
static void write_escaped(mc_str text, GString *out)
{
    g_string_append_c(out, '"');
    for (const char *at = text.ptr; at < mc_str_end(text); at = g_utf8_next_char(at)) {
        gunichar code = g_utf8_get_char(at);
        if (code == '"' || code == '\\' || code == '\n')
            g_string_append_printf(out, "\\%c", code == '\n' ? 'n' : *at);
        else if (needs_escape(code))
            g_string_append_printf(out, "\\u%04X", code);
        else
            g_string_append_unichar(out, code);
    }
    g_string_append_c(out, '"');
}

/* Words that start with a letter are no number, date or truth value. */
static bool may_be_plain(const mc_node *node, mc_str text)
{
    mc_str around = node->parent->span;
    bool may_be_in_flow = around.len && strchr("]}", around.ptr[around.len - 1]);
    return !may_be_in_flow && text.len && g_unichar_isalpha(g_utf8_get_char(text.ptr)) &&
           mc_str_find(text, MC_STR(" ")) && !mc_str_find(text, MC_STR(": ")) &&
           !mc_str_find(text, MC_STR(" #")) && !strchr(": ", text.ptr[text.len - 1]);
}

void mc_outline_write(const mc_outline *outline, const mc_node *node, mc_str value, GString *out)
{
    g_autofree char *valid = g_utf8_make_valid(value.ptr ?: "", (gssize)value.len);
    g_autoptr(GString) text =
        mc_str_append(g_string_new(NULL),
                      g_utf8_validate_len(value.ptr, value.len, NULL) ? value : mc_str_of(valid));
    value = mc_str_of_string(text);
    bool is_simple = outline->syntax == MC_SYNTAX_YAML && is_one_line(value);
    if (outline->syntax == MC_SYNTAX_XML && node->style == '|') {
        g_string_replace(text, "]]>", "]]]]><![CDATA[>", 0);
        mc_str_append(out, mc_str_of_string(text));
    } else if (outline->syntax == MC_SYNTAX_XML) {
        g_autofree char *escaped = g_markup_escape_text(valid, -1);
        g_string_append(out, escaped);
    } else if (is_simple && !node->style && may_be_plain(node, value)) {
        mc_str_append(out, value);
    } else if (is_simple && node->style == '\'') {
        g_string_replace(text, "'", "''", 0);
        g_string_append_printf(out, "'%s'", text->str);
    } else {
        write_escaped(value, out);
    }
}

static bool is_blank(char c)
{
    return c == ' ' || c == '\t';
}

/* An element among unlike ones may be known by its place, as a property list's values are. */
static bool is_item(const mc_node *element)
{
    const mc_node *before = NULL, *after = element->next;
    while (after && after->kind == MC_NODE_SCALAR)
        after = after->next;
    if (after && mc_str_equal(after->name, element->name))
        return true;
    for (const mc_node *node = element->parent->first; node != element; node = node->next)
        before = node->kind == MC_NODE_SCALAR ? before : node;
    return before ? mc_str_equal(before->name, element->name) : !after;
}

mc_str mc_outline_own_lines(const mc_outline *outline, const mc_node *node)
{
    const mc_node *parent = node->parent;
    bool is_alone = parent->first == parent->last && parent->depth > 1 && parent->span.ptr;
    if (outline->syntax == MC_SYNTAX_XML && (!is_alone || node->name.len || !is_item(parent)))
        return MC_STR_NONE;
    if (is_alone && (outline->syntax == MC_SYNTAX_XML || parent->span.ptr == node->span.ptr))
        node = parent;
    const char *first = outline->text.ptr, *last = mc_str_end(outline->text);
    const char *start = node->span.ptr, *end = mc_str_end(node->span);
    bool has_dash = outline->syntax == MC_SYNTAX_YAML && node->parent->kind == MC_NODE_LIST;
    for (; start > first && (is_blank(start[-1]) || (has_dash && start[-1] == '-')); start--)
        has_dash &= start[-1] != '-';
    while (end < last && (is_blank(*end) || (*end == ',' && outline->syntax != MC_SYNTAX_XML)))
        end++;
    return (start == first || start[-1] == '\n') && (end == last || *end == '\n' || *end == '\r')
               ? mc_str_between(start, end)
               : MC_STR_NONE;
}
