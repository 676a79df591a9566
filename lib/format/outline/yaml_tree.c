/* YAML as a tree of values. The bytes of an item of a block list start with its dash. */
#include "format/outline/values.h"
#include "format/outline/write.h"

/* The leads of what lies in a block, which its indentation follows, and within brackets. */
#define IN_BLOCK "b"
#define IN_LIST "l"
#define IN_MAP "m"

static size_t column_of(mc_str text, const char *place)
{
    const char *end = memrchr(text.ptr, '\n', (size_t)(place - text.ptr));
    return (size_t)(place - (end ? end + 1 : text.ptr));
}

static bool breaks_line(mc_str text)
{
    return text.len && memchr(text.ptr, '\n', text.len);
}

static void adopt(const mc_conversion *c, mc_outline_value *parent, mc_outline_value *child,
                  mc_str name)
{
    mc_str bytes = child->value.raw;
    child->lead = !parent->is_flow
                      ? mc_arena_printf(c->arena, IN_BLOCK "%*s",
                                        (int)column_of(c->outline->text, bytes.ptr), "")
                  : parent->value.type == MC_VALUE_OBJECT ? MC_STR(IN_MAP)
                                                          : MC_STR(IN_LIST);
    mc_value_add(&parent->value, name.ptr ? mc_arena_copy(c->arena, name) : name, &child->value);
    if (mc_str_end(bytes) > mc_str_end(parent->value.raw))
        parent->value.raw = mc_str_between(parent->value.raw.ptr, mc_str_end(bytes));
}

static mc_outline_value *comment_of(mc_str comment, mc_arena *arena)
{
    mc_str text = mc_str_trim(mc_str_skip(comment, 1));
    mc_outline_value *made = mc_outline_value_scalar(arena, comment, text, false);
    made->written = text;
    made->is_comment = true;
    return made;
}

static bool adopt_comments(mc_conversion *c, mc_outline_value *parent, const char *end)
{
    guint had = c->comments;
    for (mc_str comment; (comment = mc_conversion_comment(c, end)).ptr;)
        adopt(c, parent, comment_of(comment, c->arena), MC_STR_NONE);
    return c->comments > had;
}

static mc_outline_value *convert_scalar(mc_conversion *c, const mc_node *node, mc_str bytes,
                                        bool in_flow)
{
    mc_outline_value *made = mc_outline_value_scalar(c->arena, bytes, node->value, !node->style);
    if (!node->style &&
        (!node->value.len || mc_str_is(node->value, "~") || mc_str_is(node->value, "null")))
        made->value = (mc_value){.raw = bytes, .key = bytes.ptr};
    made->written = node->raw;
    made->style = node->style;
    made->is_flow = in_flow;
    made->is_fixed = node->has_anchor;
    /* A comment between a key and its value stays a part of the member's bytes. */
    while (mc_conversion_comment(c, mc_str_end(bytes)).ptr)
        continue;
    return made;
}

static mc_outline_value *convert(mc_conversion *c, const mc_node *node, mc_str bytes, bool in_flow)
{
    if (node->kind == MC_NODE_SCALAR)
        return convert_scalar(c, node, bytes, in_flow);
    mc_str text = c->outline->text;
    mc_outline_value *made = mc_outline_value_new(
        c->arena, node->kind == MC_NODE_MAP ? MC_VALUE_OBJECT : MC_VALUE_ARRAY, bytes);
    made->is_flow = node->is_flow;
    /* An alias elsewhere needs its anchor. */
    made->is_fixed = node->has_anchor;
    bool has_comments = false;
    for (const mc_node *child = node->first; child; child = child->next) {
        const char *start = child->span.ptr, *after_dash = mc_space_before(text, start).ptr;
        bool needs_dash = node->kind == MC_NODE_LIST && !node->is_flow && node->parent;
        bool has_dash = needs_dash && after_dash > text.ptr && after_dash[-1] == '-';
        start = has_dash ? after_dash - 1 : start;
        has_comments |= adopt_comments(c, made, start);
        /* The span of a value starts with its key, also where that is a child of its own. */
        const char *reached = made->value.first ? mc_str_end(made->value.last->raw) : bytes.ptr;
        bool is_odd =
            needs_dash != has_dash || start < reached || (child->first && child->style == '?');
        start = MAX(start, reached);
        mc_outline_value *inner = convert(
            c, child, mc_str_between(start, MAX(start, mc_str_end(child->span))), node->is_flow);
        made->is_fixed |= inner->is_fixed;
        inner->is_fixed |= is_odd;
        adopt(c, made, inner, child->name);
    }
    /* A comment at the end of its last line is its own. */
    const char *end = mc_str_end(made->value.raw);
    while (!node->is_flow && end < mc_str_end(text) && (*end == ' ' || *end == '\t'))
        end++;
    has_comments |= adopt_comments(c, made, end + (!node->is_flow && end < mc_str_end(text)));
    /* Their commas may be on either side of a comment. */
    mc_value_each (child, has_comments && node->is_flow ? &made->value : NULL)
        mc_outline_value_of(child)->is_fixed = true;
    return made;
}

static const mc_value *parse_text(mc_str text, bool is_part, mc_arena *arena)
{
    g_autoptr(mc_outline) outline = mc_outline_parse(MC_SYNTAX_YAML, text, is_part);
    mc_conversion c = {.outline = outline, .arena = arena};
    return outline->parses ? &convert(&c, outline->root, outline->text, false)->value : NULL;
}

static const mc_value *parse(mc_str text, mc_arena *arena, GError **damage)
{
    const mc_value *root = parse_text(text, false, arena);
    if (!root)
        mc_fail(damage, MC_ERROR_CORRUPT, "it does not parse as YAML");
    return root;
}

static const mc_value *parse_part(mc_str lead, mc_str *bytes, mc_arena *arena)
{
    if (mc_str_has_prefix(*bytes, MC_STR("#")) && !breaks_line(*bytes))
        return &comment_of(*bytes, arena)->value;
    bool is_top = *lead.ptr == MC_LEAD_TOP;
    bool in_list = mc_str_is(lead, IN_LIST), in_map = mc_str_is(lead, IN_MAP);
    mc_str before = is_top    ? MC_STR("---\n")
                    : in_list ? MC_STR("[")
                    : in_map  ? MC_STR("{")
                              : mc_str_skip(lead, 1);
    mc_str text = mc_part_within(before, bytes, in_list ? "\n]" : in_map ? "\n}" : "\n", arena);
    const mc_value *document = mc_value_first(parse_text(text, true, arena));
    return is_top ? document : mc_value_first(document);
}

typedef struct {
    const mc_value *parent;
    bool is_root, is_flow;
    mc_str text, bytes; /* of the file, and of the parent */
    const char *newline;
    GString *out;
} joining;

static bool is_comment(const mc_tree_part *part)
{
    return part->old ? mc_outline_value_is_comment(part->old)
                     : mc_str_has_prefix(part->bytes, MC_STR("#")) && !breaks_line(part->bytes);
}

/* Appends what parts `part` from the one before it, where its own gap will not do. */
static void put_separator(const joining *j, const mc_tree_part *part, mc_str usual, bool is_first)
{
    mc_str lead = part->old ? mc_outline_value_of(part->old)->lead : part->lead;
    if (j->is_flow)
        mc_str_append(j->out, usual.ptr ? usual : MC_STR(", "));
    else if (usual.ptr && !is_comment(part) && !is_first)
        mc_str_append(j->out, usual);
    else if (j->is_root && !is_comment(part) && !is_first)
        g_string_append_printf(j->out, "%s---%s", j->newline, j->newline);
    else
        mc_str_append(g_string_append(j->out, j->newline), mc_str_skip(lead, 1));
}

/* A gap between two children that are no comments; unknown if there is none. */
static mc_str usual_gap(const mc_value *parent)
{
    for (const mc_value *child = parent->first; child && child->next; child = child->next) {
        if (!mc_outline_value_is_comment(child) && !mc_outline_value_is_comment(child->next))
            return mc_str_between(mc_str_end(child->raw), child->next->raw.ptr);
    }
    return MC_STR_NONE;
}

/* Each child has the gap before it, and takes that along when it goes. The first one's, `opening`,
 * stays where it is. Returns where the last old child ended, or NULL if there was none. */
static const char *put_children(const joining *j, const GArray *parts, mc_str opening)
{
    mc_str usual = usual_gap(j->parent);
    const char *reached = NULL;
    size_t written = 0, values = 0;
    bool follows_own = false;
    for (guint i = 0; i < parts->len; i++) {
        const mc_tree_part *part = &g_array_index(parts, mc_tree_part, i);
        mc_str gap =
            part->old && reached ? mc_str_between(reached, part->old->raw.ptr) : MC_STR_NONE;
        reached = part->old ? mc_str_end(part->old->raw) : reached;
        bool keeps_gap = gap.ptr && (follows_own || j->is_flow || breaks_line(gap));
        follows_own = part->old && part->bytes.ptr;
        if (!part->bytes.ptr)
            continue;
        bool was_first = part->old && !gap.ptr;
        if (!written++ && (j->is_flow || j->is_root || was_first || !breaks_line(opening)))
            mc_str_append(j->out, opening);
        else if (written > 1 && keeps_gap &&
                 !(j->is_root && values && !is_comment(part) && !mc_str_find(gap, MC_STR("---"))))
            mc_str_append(j->out, gap);
        else
            put_separator(j, part, usual, !values && !j->is_flow);
        mc_str_append(j->out, part->bytes);
        values += !is_comment(part);
    }
    return reached;
}

/* What has no items left must still be a list or a map. */
static void put_brackets(const joining *j, const mc_value *gone, bool has_comments)
{
    if (has_comments)
        g_string_append_printf(j->out, "%s%*s", j->newline,
                               (int)column_of(j->text, gone->raw.ptr) + 2, "");
    else if (gone->raw.ptr > j->bytes.ptr)
        g_string_append_c(j->out, ' ');
    g_string_append(j->out, j->parent->type == MC_VALUE_OBJECT ? "{}" : "[]");
}

/* The reverse of that, for what has come out of a block. */
static void refill(joining j, const GArray *parts, const mc_tree_part *first)
{
    const char *bracket = mc_str_end(j.bytes) - 1;
    while (bracket > j.bytes.ptr && *bracket != '[' && *bracket != '{')
        bracket--;
    mc_str opening = mc_space_before(j.bytes, j.parent->first ? j.parent->first->raw.ptr : bracket);
    mc_str_append(j.out, mc_str_between(j.bytes.ptr, opening.ptr));
    j.is_flow = false;
    bool is_in_place = column_of(j.text, bracket) + 1 == first->lead.len && !j.parent->name.ptr;
    put_children(&j, parts, is_in_place || j.parent->first ? opening : MC_STR("\n"));
}

static void join(const mc_value *root, const mc_value *parent, const GArray *parts, GString *out)
{
    joining j = {parent,    parent == root, mc_outline_value_of(parent)->is_flow,
                 root->raw, parent->raw,    mc_newline_of(root),
                 out};
    const mc_tree_part *first = NULL;
    const mc_value *had = NULL;
    bool has_comments = false;
    for (guint i = 0; i < parts->len; i++) {
        const mc_tree_part *part = &g_array_index(parts, mc_tree_part, i);
        bool is_value = !is_comment(part);
        had = had ?: is_value ? part->old : NULL;
        first = first ?: is_value && part->bytes.ptr ? part : NULL;
        has_comments |= !is_value && part->bytes.ptr;
    }
    const char *end = mc_str_end(j.bytes);
    if (j.is_flow && !had && first && *first->lead.ptr == *IN_BLOCK) {
        refill(j, parts, first);
    } else if (j.is_root && !first && !has_comments) {
        g_string_append(out, j.newline);
    } else if (j.is_root && !parent->first) {
        put_children(&j, parts, MC_STR(""));
        g_string_append(out, j.newline);
    } else {
        mc_str opening = mc_space_before(j.bytes, parent->first ? parent->first->raw.ptr : end - 1);
        mc_str_append(out, mc_str_between(j.bytes.ptr, opening.ptr));
        const char *reached = put_children(&j, parts, opening) ?: end - 1;
        if (had && !first && !j.is_flow && !j.is_root)
            put_brackets(&j, had, has_comments);
        /* A comma after the last item goes with that. */
        bool is_emptied = j.is_flow && had && !first && !has_comments;
        mc_str_append(out, mc_str_between(is_emptied ? end - 1 : reached, end));
    }
}

static void write_text(const mc_outline_value *node, mc_str text, GString *out)
{
    if (node->is_comment) {
        g_strdelimit(mc_str_append(out, text)->str, "\r\n", ' ');
        return;
    }
    mc_node parent = {.span = node->is_flow ? MC_STR("]") : MC_STR_NONE};
    mc_outline_write(&(mc_outline){.syntax = MC_SYNTAX_YAML},
                     &(mc_node){.parent = &parent, .style = node->style}, text, out);
}

static void edit(mc_str bytes, const mc_value *part G_GNUC_UNUSED, GHashTable *edits, GString *out)
{
    mc_outline_values_edit(bytes, edits, write_text, out);
}

const mc_tree_syntax mc_yaml_syntax = {.parse = parse,
                                       .lead_of = mc_outline_value_lead,
                                       .parse_part = parse_part,
                                       .join = join,
                                       .edit = edit,
                                       .is_fixed = mc_outline_value_is_fixed,
                                       .is_comment = mc_outline_value_is_comment};
