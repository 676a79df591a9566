/* GMarkup says whether the text is well formed, but not at which byte anything lies. */
#include "format/outline/entities.h"
#include "format/outline/syntax.h"

static void count_closed(GMarkupParseContext *context G_GNUC_UNUSED, const char *name G_GNUC_UNUSED,
                         void *count, GError **error G_GNUC_UNUSED)
{
    ++*(size_t *)count;
}

/* HTML leaves some elements open, and a scrap may be no more than a tag and some text. */
static bool is_start_of_document(mc_str text, const GSList *open, size_t closed)
{
    static const char *const html[] = {"html", "br", "hr", "img", "li", "p", NULL};
    if (mc_str_has_prefix(text, MC_STR("<?xml")))
        return true;
    for (; open; open = open->next) {
        if (g_strv_contains(html, open->data))
            return false;
    }
    return closed > 0;
}

static bool is_well_formed(mc_outline *outline)
{
    static const GMarkupParser parser = {.end_element = count_closed};
    mc_str text = outline->text;
    size_t closed = 0;
    g_autoptr(GMarkupParseContext) context = g_markup_parse_context_new(&parser, 0, &closed, NULL);
    /* An encoding of 8 bits is as good as UTF-8 here, and GMarkup knows no declared entities. */
    bool has_entities = outline->is_part || mc_str_find(text, MC_STR("<!DOCTYPE"));
    g_autofree char *ascii = g_malloc(text.len + 1);
    for (size_t i = 0; i < text.len; i++)
        ascii[i] = text.ptr[i] & 0x80 || (has_entities && text.ptr[i] == '&') ? 'x' : text.ptr[i];
    if (!g_markup_parse_context_parse(context, ascii, (gssize)text.len, NULL))
        return false;
    bool has_started =
        is_start_of_document(text, g_markup_parse_context_get_element_stack(context), closed);
    bool is_whole = g_markup_parse_context_end_parse(context, NULL);
    outline->ends_early = has_started && !is_whole;
    return is_whole;
}

static mc_str take_until(mc_str *rest, const char *stops)
{
    const char *start = rest->ptr;
    while (rest->len && !strchr(stops, *rest->ptr))
        *rest = mc_str_skip(*rest, 1);
    return mc_str_between(start, rest->ptr);
}

/* Gives what lies before `mark`, and passes that too. */
static mc_str take_through(mc_str *rest, mc_str mark)
{
    mc_str part = mc_str_between(rest->ptr, mc_str_find(*rest, mark) ?: mc_str_end(*rest));
    *rest = mc_str_skip(*rest, part.len + mark.len);
    return part;
}

static bool add_scalar(mc_outline *outline, mc_node *parent, mc_str name, mc_str inner, char style)
{
    mc_node *node = mc_outline_add(outline, parent, MC_NODE_SCALAR, name);
    if (!node)
        return false;
    node->span = node->raw = node->inner = node->value = inner;
    node->style = style;
    return true;
}

/* Gives the element that is open after the tag at which `rest` starts, or NULL. */
static mc_node *open_element(mc_outline *outline, mc_node *parent, mc_str *rest)
{
    const char *start = rest->ptr;
    *rest = mc_str_skip(*rest, 1);
    mc_node *node = mc_outline_add(outline, parent, MC_NODE_LIST, take_until(rest, " \t\r\n/>"));
    while (node) {
        mc_str name = mc_str_trim(take_until(rest, "=/>"));
        if (!rest->len || *rest->ptr != '=')
            break;
        take_until(rest, "\"'");
        if (!rest->len)
            return NULL;
        mc_str quote = {rest->ptr, 1};
        *rest = mc_str_skip(*rest, 1);
        if (!add_scalar(outline, node, name, take_through(rest, quote), *quote.ptr))
            return NULL;
    }
    if (!node)
        return NULL;
    bool is_empty = take_through(rest, MC_STR(">")).len;
    node->span = mc_str_between(start, rest->ptr);
    return is_empty ? parent : node;
}

/* Up to its end, or to the next one within it. An entity's text may hold tags. */
static void skip_declaration(mc_str *rest)
{
    *rest = mc_str_skip(*rest, 1);
    for (take_until(rest, "<>\"'"); rest->len && (*rest->ptr == '"' || *rest->ptr == '\'');
         take_until(rest, "<>\"'")) {
        mc_str quote = {rest->ptr, 1};
        *rest = mc_str_skip(*rest, 1);
        take_through(rest, quote);
    }
}

bool mc_outline_read_xml(mc_outline *outline)
{
    if (!is_well_formed(outline))
        return false;
    mc_node *open = outline->root;
    for (mc_str rest = outline->text; open && rest.len;) {
        if (*rest.ptr != '<') {
            mc_str text =
                mc_str_between(rest.ptr, mc_str_find(rest, MC_STR("<")) ?: mc_str_end(rest));
            rest = mc_str_skip(rest, text.len);
            text = mc_str_trim(text);
            if (text.len && open->parent && !add_scalar(outline, open, MC_STR_NONE, text, 0))
                return false;
        } else if (mc_str_has_prefix(rest, MC_STR("<![CDATA["))) {
            rest = mc_str_skip(rest, strlen("<![CDATA["));
            if (!add_scalar(outline, open, MC_STR_NONE, take_through(&rest, MC_STR("]]>")), '|'))
                return false;
        } else if (mc_str_has_prefix(rest, MC_STR("<!--"))) {
            const char *start = take_through(&rest, MC_STR("-->")).ptr;
            g_array_append_vals(outline->comments, &(mc_str){start, (size_t)(rest.ptr - start)}, 1);
        } else if (mc_str_has_prefix(rest, MC_STR("<?"))) {
            take_through(&rest, MC_STR("?>"));
        } else if (mc_str_has_prefix(rest, MC_STR("<!"))) {
            skip_declaration(&rest);
        } else if (mc_str_has_prefix(rest, MC_STR("</"))) {
            take_through(&rest, MC_STR(">"));
            if (open->parent)
                open->span = mc_str_between(open->span.ptr, rest.ptr);
            open = open->parent;
        } else {
            open = open_element(outline, open, &rest);
        }
    }
    if (open != outline->root || !open->first)
        return false;
    mc_outline_decode_xml(outline);
    return true;
}
