/* XML as a tree of values. An element that holds only text is a string. Any other is a map of its
 * attributes, its elements and its texts, which are named "text"; or, if it holds items, a list in
 * which those have no name. */
#include "format/outline/values.h"

/* The leads of an attribute, and of anything else, which its indentation follows. */
#define ATTRIBUTE "a"
#define CONTENT "x"
#define CDATA_START "<![CDATA["

static bool is_attribute(const mc_node *node)
{
    return node->kind == MC_NODE_SCALAR && node->name.ptr;
}

static mc_str local_name(mc_str name)
{
    const char *colon = mc_str_find(name, MC_STR(":"));
    return colon ? mc_str_between(colon + 1, mc_str_end(name)) : name;
}

static void adopt(const mc_conversion *c, mc_outline_value *parent, mc_outline_value *child,
                  mc_str name)
{
    mc_str space = mc_space_before(c->outline->text, child->value.raw.ptr);
    const char *end = memrchr(space.ptr, '\n', space.len);
    if (!child->lead.ptr)
        child->lead = end ? mc_arena_printf(c->arena, CONTENT "%.*s",
                                            MC_STR_ARG(mc_str_between(end, mc_str_end(space))))
                          : MC_STR(CONTENT);
    mc_value_add(&parent->value, name, &child->value);
}

static void adopt_comments(mc_conversion *c, mc_outline_value *parent, const char *end)
{
    for (mc_str comment; (comment = mc_conversion_comment(c, end)).ptr;) {
        mc_str text = mc_str_skip(comment, strlen("<!--"));
        text = mc_str_trim((mc_str){text.ptr, text.len - MIN(text.len, strlen("-->"))});
        mc_outline_value *made = mc_outline_value_scalar(c->arena, comment, text, false);
        made->written = text;
        made->is_comment = true;
        adopt(c, parent, made, MC_STR_NONE);
    }
}

static mc_outline_value *convert_scalar(const mc_conversion *c, const mc_node *node)
{
    mc_str bytes = node->raw;
    if (is_attribute(node))
        bytes = mc_str_between(node->name.ptr, mc_str_end(bytes) + 1);
    else if (node->style == '|')
        bytes =
            mc_str_between(bytes.ptr - strlen(CDATA_START),
                           MIN(mc_str_end(bytes) + strlen("]]>"), mc_str_end(c->outline->text)));
    mc_outline_value *made = mc_outline_value_scalar(c->arena, bytes, node->value, true);
    made->written = node->raw;
    made->style = node->style;
    made->is_fixed = is_attribute(node);
    made->lead = is_attribute(node) ? MC_STR(ATTRIBUTE) : MC_STR_NONE;
    return made;
}

static bool has_words(const mc_node *node)
{
    for (const mc_node *child = node->first; child; child = child->next) {
        if (has_words(child))
            return true;
    }
    return node->value.len && (memchr(node->value.ptr, ' ', node->value.len) ||
                               (uint8_t)node->value.ptr[node->value.len - 1] >= 0x80);
}

/* Whether the one is named as a list of the other would be: memories and memory. */
static bool is_plural(mc_str list, mc_str item)
{
    list = local_name(list);
    item = local_name(item);
    return item.len > 1 && list.len > item.len &&
           g_ascii_strncasecmp(list.ptr, item.ptr, item.len - 1) == 0 &&
           g_ascii_tolower(list.ptr[list.len - 1]) == 's';
}

/* The names of the elements in `node` that are items: they are repeated or it is named for them,
 * and they hold words. NULL if there are none, as where it has a text of its own. */
static GHashTable *find_items(const mc_node *node)
{
    g_autoptr(GHashTable) seen = mc_str_table_new(NULL), wordy = mc_str_table_new(NULL);
    g_autoptr(GHashTable) items = mc_str_table_new(NULL);
    for (const mc_node *child = node->first; child; child = child->next) {
        if (child->kind == MC_NODE_SCALAR && !child->name.ptr && node->depth > 1)
            return NULL;
        if (child->kind == MC_NODE_SCALAR)
            continue;
        if (!g_hash_table_contains(wordy, &child->name) && has_words(child))
            g_hash_table_add(wordy, mc_str_key(child->name));
        bool is_listed = !g_hash_table_add(seen, mc_str_key(child->name)) ||
                         is_plural(node->name, child->name) ||
                         (node->depth == 1 && child->first != child->last);
        if (is_listed && g_hash_table_contains(wordy, &child->name))
            g_hash_table_add(items, mc_str_key(child->name));
    }
    return g_hash_table_size(items) ? g_steal_pointer(&items) : NULL;
}

static bool is_bare_text(const mc_conversion *c, const mc_node *node)
{
    mc_conversion ahead = *c;
    return node->depth > 1 && node->first && node->first == node->last &&
           node->first->kind == MC_NODE_SCALAR && !node->first->name.ptr &&
           !mc_conversion_comment(&ahead, mc_str_end(node->span)).ptr;
}

static mc_outline_value *convert(mc_conversion *c, const mc_node *node, mc_str bytes)
{
    if (is_bare_text(c, node)) {
        mc_outline_value *made = convert_scalar(c, node->first);
        made->value.raw = bytes;
        made->value.key = bytes.ptr;
        return made;
    }
    g_autoptr(GHashTable) items = node->parent ? find_items(node) : NULL;
    mc_outline_value *made =
        mc_outline_value_new(c->arena, items ? MC_VALUE_ARRAY : MC_VALUE_OBJECT, bytes);
    bool follows_key = false;
    for (const mc_node *child = node->first; child; child = child->next) {
        adopt_comments(c, made, child->span.ptr);
        bool is_element = child->kind != MC_NODE_SCALAR;
        mc_outline_value *inner =
            is_element ? convert(c, child, child->span) : convert_scalar(c, child);
        /* A file needs its root, and a property list pairs each key with the next element. */
        inner->is_fixed |= !node->parent || follows_key || mc_str_is(child->name, "key");
        follows_key = is_element && mc_str_is(child->name, "key");
        adopt(c, made, inner,
              is_element && items && g_hash_table_contains(items, &child->name) ? MC_STR_NONE
              : child->name.ptr ? local_name(child->name)
                                : MC_STR("text"));
    }
    adopt_comments(c, made, mc_str_end(bytes));
    return made;
}

static const mc_value *parse_text(mc_str text, bool is_part, mc_arena *arena, GError **damage)
{
    g_autoptr(mc_outline) outline = mc_outline_parse(MC_SYNTAX_XML, text, is_part);
    mc_conversion c = {.outline = outline, .arena = arena};
    if (!outline->parses || outline->lacks_entity)
        mc_fail(damage, MC_ERROR_CORRUPT, "%s",
                outline->parses ? MC_LACKS_ENTITY : "it is no well-formed XML");
    return outline->parses ? &convert(&c, outline->root, outline->text)->value : NULL;
}

static const mc_value *parse(mc_str text, mc_arena *arena, GError **damage)
{
    return parse_text(text, false, arena, damage);
}

static const mc_value *parse_part(mc_str lead, mc_str *bytes, mc_arena *arena)
{
    bool is_attribute = mc_str_is(lead, ATTRIBUTE);
    mc_str text = mc_part_within(mc_str_of(is_attribute ? "<r " : "<r>"), bytes,
                                 is_attribute ? "/>" : "</r>", arena);
    return mc_value_first(mc_value_first(parse_text(text, true, arena, NULL)));
}

/* Appends the part of `parent` from `reached` that comes before its content, and gives the rest. */
static mc_str open_tag(const mc_value *parent, const char *reached, GString *out, mc_arena *arena)
{
    mc_str rest = mc_str_between(reached, mc_str_end(parent->raw));
    const char *end = mc_str_find(rest, MC_STR(">"));
    if (end + 1 < mc_str_end(rest) || end[-1] != '/') {
        mc_str_append(out, mc_str_between(reached, end + 1));
        return mc_str_between(end + 1, mc_str_end(rest));
    }
    g_string_append_c(mc_str_append(out, mc_str_between(reached, end - 1)), '>');
    return mc_arena_printf(arena, "</%.*s>", (int)strcspn(parent->raw.ptr + 1, " \t\r\n/>"),
                           parent->raw.ptr + 1);
}

/* Each child has the white space before it, and takes that along when it goes. */
static void join(const mc_value *root, const mc_value *parent, const GArray *parts, GString *out)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    mc_str rest = parent->raw;
    bool is_open = parent == root;
    for (guint i = 0; i < parts->len; i++) {
        const mc_tree_part *part = &g_array_index(parts, mc_tree_part, i);
        if (!part->old) {
            rest = is_open ? rest : open_tag(parent, rest.ptr, out, arena);
            is_open = true;
            /* Nothing may come before the declaration. */
            const char *end =
                mc_str_has_prefix(rest, MC_STR("<?xml ")) ? mc_str_find(rest, MC_STR("?>")) : NULL;
            mc_str_append(out, mc_str_between(rest.ptr, end ? end + 2 : rest.ptr));
            rest = mc_str_between(end ? end + 2 : rest.ptr, mc_str_end(rest));
            if (part->lead.len > 1 || end)
                mc_str_append(g_string_append(out, mc_newline_of(root)),
                              mc_str_skip(part->lead, 2));
            mc_str_append(out, part->bytes);
            continue;
        }
        mc_str old = part->old->raw;
        const char *end = part->bytes.ptr ? old.ptr : mc_space_before(rest, old.ptr).ptr;
        mc_str_append(mc_str_append(out, mc_str_between(rest.ptr, end)), part->bytes);
        rest = mc_str_between(mc_str_end(old), mc_str_end(rest));
        is_open |= !mc_str_is(mc_outline_value_of(part->old)->lead, ATTRIBUTE);
    }
    mc_str_append(out, rest);
}

static bool is_wide_utf8(mc_str text)
{
    return g_utf8_validate_len(text.ptr, text.len, NULL) &&
           (size_t)g_utf8_strlen(text.ptr, (gssize)text.len) < text.len;
}

/* Only a text that had UTF-8 in it shows that its file may. */
static void write_text(const mc_outline_value *node, mc_str text, GString *out)
{
    g_autofree char *valid = g_utf8_make_valid(text.ptr ?: "", (gssize)text.len);
    bool is_utf8 = is_wide_utf8(node->written), is_cdata = node->style == '|';
    bool is_attribute = node->style && !is_cdata;
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        gunichar code = g_utf8_get_char(at);
        bool is_foreign = (code > 0x7f && !is_utf8) || code == '\r';
        if (code < ' ' && !strchr("\t\r\n", *at))
            g_string_append_c(out, ' ');
        else if (node->is_comment)
            g_string_append_unichar(out, is_foreign || (code == '-' && at[1] == '-') ? '?' : code);
        else if (is_cdata && (is_foreign || g_str_has_prefix(at, "]]>")))
            g_string_append_printf(out, "]]>&#%u;" CDATA_START, code);
        else if (!is_cdata && strchr("<>&", *at))
            g_string_append(out, code == '<' ? "&lt;" : code == '>' ? "&gt;" : "&amp;");
        else if (is_foreign || (is_attribute && (code < ' ' || *at == node->style)))
            g_string_append_printf(out, "&#%u;", code);
        else
            g_string_append_unichar(out, code);
    }
}

static void edit(mc_str bytes, const mc_value *part G_GNUC_UNUSED, GHashTable *edits, GString *out)
{
    mc_outline_values_edit(bytes, edits, write_text, out);
}

const mc_tree_syntax mc_xml_syntax = {.parse = parse,
                                      .lead_of = mc_outline_value_lead,
                                      .parse_part = parse_part,
                                      .join = join,
                                      .edit = edit,
                                      .is_fixed = mc_outline_value_is_fixed,
                                      .is_comment = mc_outline_value_is_comment};
