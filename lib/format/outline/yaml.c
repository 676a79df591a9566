#include "format/outline/syntax.h"

#include <yaml.h>

typedef struct {
    mc_outline *outline;
    mc_node *open;
    GHashTable *anchors;
    mc_str key;            /* of the value that comes next */
    const char *key_start; /* NULL if none waits */
    const char *key_end;
    const char *question; /* the "?" before this event, or NULL */
    bool follows_colon;
    const char *cursor; /* libyaml counts characters; this is where number `index` lies */
    size_t index;
    bool has_anchor;     /* of the value that comes next, or of its key */
    const char *reached; /* the end of the last event */
    guint first_comment; /* of this document, or G_MAXUINT if no "---" has opened it */
} reading;

static const char *locate(reading *r, yaml_mark_t mark)
{
    const char *end = mc_str_end(r->outline->text);
    for (; r->index < mark.index && r->cursor < end; r->index++)
        r->cursor = g_utf8_next_char(r->cursor);
    for (; r->index > mark.index; r->index--)
        r->cursor = g_utf8_prev_char(r->cursor);
    return r->cursor;
}

static void note_anchor(reading *r, const yaml_char_t *anchor)
{
    r->has_anchor |= anchor != NULL;
    if (anchor)
        g_hash_table_add(r->anchors, g_strdup((const char *)anchor));
}

/* Between two events there is nothing but punctuation and comments. */
static void note_gap(reading *r, mc_str written)
{
    r->question = NULL;
    r->follows_colon = false;
    for (const char *at = r->reached; at < written.ptr; at++) {
        r->question = *at == '?' ? at : r->question;
        r->follows_colon |= *at == ':';
        if (*at != '#')
            continue;
        mc_str comment = {at, 0};
        while (at < mc_str_end(r->outline->text) && *at != '\n' && *at != '\r')
            at++;
        comment.len = (size_t)(at - comment.ptr);
        g_array_append_val(r->outline->comments, comment);
        r->reached = at;
    }
    r->reached = MAX(r->reached, mc_str_end(written));
}

/* A key that is a list or map becomes a member without a name, and so does its value. */
static mc_node *add(reading *r, mc_node_kind kind, mc_str written)
{
    bool is_key = r->open->kind == MC_NODE_MAP && !r->key_start;
    mc_node *node = mc_outline_add(r->outline, r->open, kind, r->key_start ? r->key : MC_STR_NONE);
    if (node) {
        node->span = mc_str_between(r->key_start ?: written.ptr, mc_str_end(written));
        node->style = is_key ? '?' : '\0';
        node->has_anchor = r->has_anchor;
        node->is_flow =
            kind != MC_NODE_SCALAR &&
            (r->open->is_flow || (written.len && strchr("[{", mc_str_end(written)[-1])));
        if (node->depth == 1 && r->first_comment < r->outline->comments->len)
            node->span =
                mc_str_between(g_array_index(r->outline->comments, mc_str, r->first_comment).ptr,
                               mc_str_end(written));
    }
    r->has_anchor = false;
    r->key_start = NULL;
    return node;
}

static mc_str without_anchor_and_tag(mc_str raw)
{
    while (raw.len && (*raw.ptr == '&' || *raw.ptr == '!')) {
        while (raw.len && !g_ascii_isspace(*raw.ptr))
            raw = mc_str_skip(raw, 1);
        raw = mc_str_trim(raw);
    }
    return raw;
}

static bool take_scalar(reading *r, mc_str written, mc_str value, yaml_scalar_style_t style)
{
    value = mc_arena_copy(r->outline->arena, value);
    if (r->open->kind == MC_NODE_MAP && !r->key_start) {
        r->key = value;
        r->key_start = r->question ?: written.ptr;
        r->key_end = written.ptr + mc_str_trim(written).len;
        return true;
    }
    /* libyaml puts the value of a lone key, as in a set, where the next key starts. */
    if (r->key_start && r->key.ptr && !written.len && !r->follows_colon)
        written.ptr = r->key_end;
    mc_node *node = add(r, MC_NODE_SCALAR, written);
    if (!node)
        return false;
    mc_str raw = node->raw = node->inner = without_anchor_and_tag(written);
    node->value = value;
    if (style == YAML_LITERAL_SCALAR_STYLE || style == YAML_FOLDED_SCALAR_STYLE) {
        const char *header_end = mc_str_find(raw, MC_STR("\n")) ?: mc_str_end(raw);
        node->style = '|';
        node->inner = mc_str_trim(mc_str_between(header_end, mc_str_end(raw)));
        node->raw = mc_str_between(raw.ptr, mc_str_end(node->inner));
        node->span = mc_str_between(node->span.ptr, mc_str_end(node->inner));
    } else if (style != YAML_PLAIN_SCALAR_STYLE && raw.len >= 2) {
        node->style = style == YAML_SINGLE_QUOTED_SCALAR_STYLE ? '\'' : '"';
        node->inner = (mc_str){raw.ptr + 1, raw.len - 2};
    }
    return true;
}

static void close_node(reading *r, mc_str written)
{
    mc_node *node = r->open;
    const char *end =
        written.len || !node->last ? mc_str_end(written) : mc_str_end(node->last->span);
    node->span = mc_str_between(node->span.ptr, end);
    r->open = node->parent;
    r->key = MC_STR_NONE;
    r->key_start = node->style == '?' ? node->span.ptr : NULL;
}

static bool take_event(reading *r, const yaml_event_t *event)
{
    const char *start = locate(r, event->start_mark);
    mc_str written = mc_str_between(start, locate(r, event->end_mark));
    note_gap(r, written);
    switch (event->type) {
    case YAML_DOCUMENT_START_EVENT:
        r->first_comment =
            event->data.document_start.implicit ? G_MAXUINT : r->outline->comments->len;
        return true;
    case YAML_ALIAS_EVENT:
        return (r->outline->is_part ||
                g_hash_table_contains(r->anchors, event->data.alias.anchor)) &&
               take_scalar(r, written, written, YAML_PLAIN_SCALAR_STYLE);
    case YAML_SCALAR_EVENT:
        note_anchor(r, event->data.scalar.anchor);
        return take_scalar(
            r, written, (mc_str){(const char *)event->data.scalar.value, event->data.scalar.length},
            event->data.scalar.style);
    case YAML_SEQUENCE_START_EVENT:
        note_anchor(r, event->data.sequence_start.anchor);
        return (r->open = add(r, MC_NODE_LIST, written));
    case YAML_MAPPING_START_EVENT:
        note_anchor(r, event->data.mapping_start.anchor);
        return (r->open = add(r, MC_NODE_MAP, written));
    case YAML_SEQUENCE_END_EVENT:
    case YAML_MAPPING_END_EVENT:
        close_node(r, written);
        return true;
    default:
        return true;
    }
}

/* As YAML's writers fold a quoted value. After a stray quote, the keys go on at the margin. */
static bool is_all_indented(mc_str lines)
{
    for (size_t i = 1; i < lines.len; i++) {
        if (lines.ptr[i - 1] == '\n' && !g_ascii_isspace(lines.ptr[i]))
            return false;
    }
    return true;
}

/* Whether the parser has failed only for want of more text. */
static bool ends_early(reading *r, const yaml_parser_t *parser)
{
    enum { LONGEST_ESCAPE = 8 };
    mc_str text = r->outline->text;
    if (!parser->context || parser->error == YAML_READER_ERROR)
        return false;
    const mc_node *top = r->outline->root->last;
    bool has_structure = top ? top->kind != MC_NODE_SCALAR
                             : strchr("[{", *text.ptr) && !mc_str_has_prefix(text, MC_STR("{{"));
    mc_str open = mc_str_between(locate(r, parser->context_mark), mc_str_end(text));
    ptrdiff_t left = mc_str_end(text) - locate(r, parser->problem_mark);
    bool ends_in_line = mc_str_end(text)[-1] != '\n';
    if (has_structure && open.len && strchr("\"'", *open.ptr))
        return left <= (ends_in_line ? LONGEST_ESCAPE : 0) && is_all_indented(open);
    return has_structure && left <= 0 && (ends_in_line || r->open->is_flow);
}

bool mc_outline_read_yaml(mc_outline *outline)
{
    yaml_parser_t parser;
    if (!g_utf8_validate_len(outline->text.ptr, outline->text.len, NULL) ||
        !yaml_parser_initialize(&parser))
        return false;
    yaml_parser_set_encoding(&parser, YAML_UTF8_ENCODING);
    yaml_parser_set_input_string(&parser, (const unsigned char *)outline->text.ptr,
                                 outline->text.len);
    g_autoptr(GHashTable) anchors = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    reading r = {.outline = outline,
                 .open = outline->root,
                 .anchors = anchors,
                 .cursor = outline->text.ptr,
                 .reached = outline->text.ptr};
    bool holds = true, ended = false;
    for (yaml_event_t event; holds && !ended && yaml_parser_parse(&parser, &event);) {
        holds = take_event(&r, &event);
        ended = event.type == YAML_STREAM_END_EVENT;
        yaml_event_delete(&event);
    }
    outline->ends_early = holds && !ended && ends_early(&r, &parser);
    yaml_parser_delete(&parser);
    return ended;
}
