#include "format/markdown.h"
#include "format/textfile.h"

#include <cmark.h>

/* What starts on a line: an mc_block_type, or one of these. */
enum { STARTS_RULE = 100, STARTS_NOTHING, WRAPPED_WIDTH = 60 };

static mc_str skip_any(mc_str s, const char *set)
{
    while (s.len && *s.ptr && strchr(set, *s.ptr))
        s = mc_str_skip(s, 1);
    return s;
}

static mc_str unquoted(mc_str line)
{
    return skip_any(line, " \t>");
}

/* `line` after its bullet or number; unknown if it has none. */
static mc_str after_bullet(mc_str line)
{
    line = unquoted(line);
    mc_str rest = skip_any(line, "0123456789");
    if (mc_str_has_prefix(line, MC_STR("\xe2\x80\xa2")))
        rest = mc_str_skip(line, 3);
    else if (rest.len && *rest.ptr && strchr(rest.len == line.len ? "-*+" : ".)", *rest.ptr))
        rest = mc_str_skip(rest, 1);
    else
        return MC_STR_NONE;
    if (mc_str_has_prefix(rest, MC_STR("\xc2\xa0")))
        return mc_str_skip(rest, 2);
    return !rest.len || g_ascii_isspace(*rest.ptr) ? skip_any(rest, " \t") : MC_STR_NONE;
}

/* Of mc_str, without endings. */
static GArray *split_lines(mc_str text)
{
    GArray *all = g_array_new(FALSE, FALSE, sizeof(mc_str));
    g_autoptr(mc_lines) lines = mc_lines_of(text);
    for (mc_str line; mc_lines_next(lines, &line, NULL, NULL);) {
        line = mc_lines_chomp(line);
        g_array_append_val(all, line);
    }
    return all;
}

static mc_str front_matter_name(mc_str line)
{
    const char *colon = mc_str_find(line, MC_STR(":"));
    mc_str name = colon ? mc_str_trim(mc_str_between(line.ptr, colon)) : MC_STR_NONE;
    bool ends = colon && (colon + 1 == mc_str_end(line) || g_ascii_isspace(colon[1]));
    return ends && name.len && !mc_str_find(name, MC_STR(" ")) ? name : MC_STR_NONE;
}

/* Marks the front matter, and returns the number of its lines. */
static guint mark_front_matter(const mc_str *lines, guint count, uint8_t *starts)
{
    if (count < 3 || !mc_str_is(mc_str_trim(lines[0]), "---") || !front_matter_name(lines[1]).len)
        return 0;
    for (guint end = 2; end < count; end++) {
        if (!mc_str_is(mc_str_trim(lines[end]), "---"))
            continue;
        starts[0] = starts[end] = STARTS_RULE;
        for (guint i = 1; i < end; i++)
            starts[i] = front_matter_name(lines[i]).len ? MC_BLOCK_FRONT_MATTER : STARTS_NOTHING;
        return end + 1;
    }
    return 0;
}

static uint8_t start_of(cmark_node *node, const mc_str *line)
{
    switch (cmark_node_get_type(node)) {
    case CMARK_NODE_ITEM:
        return MC_BLOCK_ITEM;
    case CMARK_NODE_PARAGRAPH:
        return MC_BLOCK_PARAGRAPH;
    case CMARK_NODE_HEADING:
        return MC_BLOCK_HEADING;
    case CMARK_NODE_CODE_BLOCK:
        /* An indented item whose parent has gone is still an item. */
        return after_bullet(*line).ptr ? MC_BLOCK_ITEM : MC_BLOCK_VERBATIM;
    case CMARK_NODE_HTML_BLOCK:
        return MC_BLOCK_VERBATIM;
    case CMARK_NODE_THEMATIC_BREAK:
        return STARTS_RULE;
    default:
        return STARTS_NOTHING;
    }
}

/* Only cmark's start lines are right, and only a line's start decides its block. Feeding just that
 * spares parsing the inline markup, on which cmark can take quadratic time. */
static void mark_blocks(const mc_str *lines, guint count, uint8_t *starts)
{
    enum { DECIDING_BYTES = 80 };
    cmark_parser *parser = cmark_parser_new(CMARK_OPT_DEFAULT);
    for (guint i = 0; i < count; i++) {
        char line[DECIDING_BYTES + 1];
        mc_str rest = unquoted(lines[i]);
        size_t len = MIN(lines[i].len, DECIDING_BYTES);
        for (size_t j = 0; j < len; j++)
            line[j] = strchr("\r[", lines[i].ptr[j]) ? 'x' : lines[i].ptr[j];
        /* The end of a line may close a comment; a long line of dashes may go on with words. */
        if (lines[i].len > len)
            memcpy(line + len - 4, mc_str_find(rest, MC_STR("-->")) ? "x-->" : "xxxx", 4);
        line[len] = '\n';
        cmark_parser_feed(parser, line, len + 1);
    }
    cmark_node *document = cmark_parser_finish(parser);
    cmark_iter *walk = cmark_iter_new(document);
    for (cmark_event_type event; (event = cmark_iter_next(walk)) != CMARK_EVENT_DONE;) {
        cmark_node *node = cmark_iter_get_node(walk);
        guint line = (guint)cmark_node_get_start_line(node) - 1;
        if (event == CMARK_EVENT_ENTER && line < count && starts[line] == STARTS_NOTHING)
            starts[line] = start_of(node, &lines[line]);
    }
    cmark_iter_free(walk);
    cmark_node_free(document);
    cmark_parser_free(parser);
}

static bool runs_on(mc_str previous, mc_str line)
{
    previous = mc_str_trim(previous);
    if (g_ascii_isspace(*line.ptr))
        return true;
    if (!previous.len || strchr(".!?", previous.ptr[previous.len - 1]))
        return false;
    return g_ascii_islower(*line.ptr) ||
           (previous.len >= WRAPPED_WIDTH && g_ascii_isupper(*line.ptr));
}

/* What starts on a line where cmark sees nothing start. `open` is the block that reaches it. */
static uint8_t further_start(const mc_block *open, mc_str previous, mc_str line, bool plain)
{
    if (open && (open->type == MC_BLOCK_VERBATIM || open->type == MC_BLOCK_FRONT_MATTER))
        return STARTS_NOTHING;
    if (after_bullet(line).ptr && (!open || open->type != MC_BLOCK_HEADING))
        return MC_BLOCK_ITEM;
    bool apart = !open || !unquoted(previous).len || open->type == MC_BLOCK_ROW ||
                 *unquoted(line).ptr == '|' ||
                 (plain && open->type != MC_BLOCK_HEADING && !runs_on(previous, line));
    return apart ? MC_BLOCK_PARAGRAPH : STARTS_NOTHING;
}

static mc_block block_at(mc_block_type type, mc_str line)
{
    mc_block block = {.type = type, .span = line, .body = unquoted(line)};
    if (type == MC_BLOCK_ITEM && after_bullet(line).ptr) {
        block.body = after_bullet(line);
    } else if (type == MC_BLOCK_HEADING) {
        block.body = skip_any(skip_any(block.body, "#"), " \t");
    } else if (type == MC_BLOCK_FRONT_MATTER) {
        block.name = front_matter_name(line);
        mc_str value = mc_str_between(mc_str_end(block.name), mc_str_end(line));
        block.body = skip_any(mc_str_skip(skip_any(value, " \t"), 1), " \t");
    }
    return block;
}

GArray *mc_markdown_blocks(mc_str text, bool plain)
{
    g_autoptr(GArray) split = split_lines(text);
    const mc_str *lines = (const mc_str *)(void *)split->data;
    GArray *blocks = g_array_new(FALSE, FALSE, sizeof(mc_block));
    if (!split->len)
        return blocks;
    g_autofree uint8_t *starts = memset(g_malloc(split->len), STARTS_NOTHING, split->len);
    guint skipped = mark_front_matter(lines, split->len, starts);
    mark_blocks(lines + skipped, split->len - skipped, starts + skipped);

    mc_block *open = NULL;
    for (guint i = 0; i < split->len; i++) {
        mc_str line = lines[i], bare = mc_str_trim(unquoted(line));
        if (!bare.len)
            continue;
        uint8_t start = starts[i];
        if (start == STARTS_NOTHING)
            start = further_start(open, i ? lines[i - 1] : MC_STR(""), line, plain);
        if (start == MC_BLOCK_PARAGRAPH && *bare.ptr == '|')
            start = skip_any(bare, "|-: \t").len ? MC_BLOCK_ROW : STARTS_RULE;
        else if (start == MC_BLOCK_PARAGRAPH && after_bullet(line).ptr)
            start = MC_BLOCK_ITEM;

        if (start == STARTS_RULE) {
            open = NULL;
        } else if (start == STARTS_NOTHING && open) {
            open->span = mc_str_between(open->span.ptr, mc_str_end(line));
            open->body = mc_str_between(open->body.ptr, mc_str_end(line));
        } else {
            mc_block block = block_at(start, line);
            g_array_append_val(blocks, block);
            open = &g_array_index(blocks, mc_block, blocks->len - 1);
        }
    }
    return blocks;
}

/* The column that `block` starts in, past any quote marks. */
static size_t column_of(const mc_block *block)
{
    enum { TAB = 4 };
    size_t column = 0;
    for (const char *at = block->span.ptr, *end = unquoted(block->span).ptr; at < end; at++)
        column += *at == '\t' ? TAB - column % TAB : 1;
    return column;
}

bool mc_block_holds(const mc_block *block, const mc_block *next)
{
    /* A quote that starts at the margin is no part of the list before it. */
    return block->type == MC_BLOCK_ITEM && column_of(next) >= column_of(block) + strlen("- ") &&
           (*next->span.ptr != '>' || *block->span.ptr == '>');
}

mc_str mc_block_text(const mc_block *block, mc_arena *arena)
{
    char *start = mc_arena_alloc(arena, block->body.len + 1), *out = start;
    g_autoptr(mc_lines) lines = mc_lines_of(block->body);
    for (mc_str line; mc_lines_next(lines, &line, NULL, NULL);) {
        if (block->type == MC_BLOCK_VERBATIM)
            line = mc_lines_chomp(line);
        else
            line = mc_str_trim(out > start ? unquoted(line) : line);
        bool underline = block->type == MC_BLOCK_HEADING && !skip_any(line, "=-").len;
        if (!underline)
            out = mempcpy(mempcpy(out, line.ptr, line.len), "\n", 1);
    }
    return mc_str_trim(mc_str_between(start, out));
}

static mc_str unquote(mc_str value)
{
    bool quoted =
        value.len >= 2 && strchr("\"'", value.ptr[0]) && value.ptr[0] == value.ptr[value.len - 1];
    return quoted ? (mc_str){value.ptr + 1, value.len - 2} : value;
}

mc_str mc_block_record_text(const mc_block *block, mc_arena *arena)
{
    mc_str text = mc_block_text(block, arena);
    return block->type == MC_BLOCK_FRONT_MATTER ? unquote(text) : text;
}
