#include "store/outlined.h"
#include "format/markdown.h"
#include "format/outline/write.h"
#include "format/textfile.h"
#include "store/prose.h"
#include "store/store.h"

/* A file's records come one after another, so the last file is kept parsed. */
typedef struct {
    char *location;
    struct stat info;
    mc_textfile *file;
    mc_outline *outline;
    GArray *blocks; /* NULL if the file has no structure */
} parsed;

/* A record, within its file. */
typedef struct {
    const mc_outline *outline;
    const mc_block *block;
    mc_node **scalars;
    size_t count;
} located;

static void free_parsed(void *data)
{
    parsed *p = data;
    g_clear_pointer(&p->blocks, g_array_unref);
    g_clear_pointer(&p->outline, mc_outline_free);
    g_clear_pointer(&p->file, mc_textfile_free);
    g_free(p->location);
    g_free(p);
}

static const parsed *parse(const char *location)
{
    static GPrivate last = G_PRIVATE_INIT(free_parsed);
    parsed *p = g_private_get(&last);
    struct stat info;
    if (stat(location, &info) < 0)
        return NULL;
    if (p && strcmp(p->location, location) == 0 && mc_file_unchanged(&p->info, &info))
        return p;
    g_private_replace(&last, p = g_new(parsed, 1));
    *p = (parsed){.location = g_strdup(location), .info = info};
    p->file = mc_outline_open_file(location);
    p->outline = p->file ? mc_outline_of(location, p->file->text) : NULL;
    if (mc_outline_has_structure(p->outline))
        p->blocks = mc_markdown_blocks(p->file->text, false);
    return p;
}

static int compare_start(const void *start, const void *block)
{
    return MC_ORDER((const char *)start, ((const mc_block *)block)->span.ptr);
}

static located locate(const mc_record *record)
{
    const mc_file *file = mc_store_file(record->store, record->file);
    const parsed *p = file && record->position >= 0 ? parse(file->location) : NULL;
    if (!p || !p->blocks || !p->blocks->len)
        return (located){0};
    located at = {.outline = p->outline};
    at.block = bsearch(mc_str_skip(p->file->text, (size_t)record->position).ptr, p->blocks->data,
                       p->blocks->len, sizeof(mc_block), compare_start);
    if (at.block && mc_str_equal(at.block->span, record->native))
        at.scalars = mc_outline_scalars_in(p->outline, at.block->span, &at.count);
    return at;
}

static bool lies_in(mc_str part, mc_str whole)
{
    return part.ptr && part.ptr >= whole.ptr && mc_str_end(part) <= mc_str_end(whole);
}

/* `lines` without blank ones at either end, and the text that a read will find in them. */
static mc_outlined finish(const mc_block *old, const GString *lines, mc_arena *arena)
{
    mc_str all = mc_arena_copy(arena, mc_str_of_string(lines)), body = mc_str_trim(all);
    if (!body.len)
        return (mc_outlined){MC_STR(""), MC_STR("")};
    const char *before = memrchr(all.ptr, '\n', (size_t)(body.ptr - all.ptr));
    const char *end = mc_str_end(body);
    while (end < mc_str_end(all) && *end != '\r' && *end != '\n')
        end++;
    mc_str native = mc_str_between(before ? before + 1 : all.ptr, end);
    mc_str lead = mc_str_between(old->span.ptr, old->body.ptr);
    mc_block block = {.type = old->type,
                      .body = mc_str_skip(native, mc_str_has_prefix(native, lead) ? lead.len : 0)};
    return (mc_outlined){native, mc_block_record_text(&block, arena)};
}

size_t mc_outlined_count(const mc_record *record)
{
    return locate(record).count;
}

/* Appends the new form of a scalar to `new`, and gives the part of the block that it replaces. */
static mc_str rewrite_scalar(const located *at, const mc_node *node, mc_rewriter *rewriter,
                             GString *new, mc_arena *arena)
{
    mc_str span = at->block->span;
    const char *start = MAX(node->inner.ptr, span.ptr);
    const char *end = MIN(mc_str_end(node->inner), mc_str_end(span));
    if (start >= end)
        return MC_STR_NONE;
    /* YAML folds and escapes a value in too many ways to cut it as it is written. */
    bool is_whole = lies_in(node->raw, span);
    bool decodes = is_whole && at->outline->syntax == MC_SYNTAX_YAML && node->style != '|';
    mc_str part = mc_str_trim(mc_str_between(start, end));
    mc_str rest = rewriter->change(decodes ? node->value : part, arena, rewriter->data);
    if (!rest.ptr)
        return MC_STR_NONE;
    mc_str lines = is_whole && !rest.len ? mc_outline_own_lines(at->outline, node) : MC_STR_NONE;
    if (lies_in(lines, span)) {
        const char *next =
            mc_str_find(mc_str_between(mc_str_end(lines), mc_str_end(span)), MC_STR("\n"));
        return mc_str_between(lines.ptr, next ? next + 1 : mc_str_end(span));
    }
    if (decodes)
        mc_outline_write(at->outline, node, rest, new);
    else
        mc_str_append(new, rest);
    return decodes ? node->raw : part;
}

mc_outlined mc_outlined_rewrite(const mc_record *record, mc_rewriter *rewriter, mc_arena *arena)
{
    located at = locate(record);
    if (!at.count)
        return (mc_outlined){0};
    g_autoptr(GString) lines = g_string_new(NULL), new = g_string_new(NULL);
    const char *reached = at.block->span.ptr;
    for (size_t i = 0; i < at.count; i++) {
        mc_str old = rewrite_scalar(&at, at.scalars[i], rewriter, g_string_truncate(new, 0), arena);
        if (!old.ptr || old.ptr < reached)
            continue;
        mc_str_append(mc_str_append(lines, mc_str_between(reached, old.ptr)),
                      mc_str_of_string(new));
        reached = mc_str_end(old);
    }
    if (reached == at.block->span.ptr)
        return (mc_outlined){0};
    mc_str_append(lines, mc_str_between(reached, mc_str_end(at.block->span)));
    return finish(at.block, lines, arena);
}

mc_outlined mc_outlined_replace(const mc_record *record, mc_str text, mc_arena *arena)
{
    located at = locate(record);
    const mc_node *node = NULL;
    for (size_t i = 0; i < at.count; i++) {
        if (at.count > 1 && !mc_is_prose(at.scalars[i]->value))
            continue;
        if (node)
            return (mc_outlined){0};
        node = at.scalars[i];
    }
    if (!node || !lies_in(node->raw, at.block->span))
        return (mc_outlined){0};
    mc_str span = at.block->span;
    g_autoptr(GString) lines = g_string_new(NULL);
    mc_outline_write(at.outline, node, text,
                     mc_str_append(lines, mc_str_between(span.ptr, node->raw.ptr)));
    mc_str_append(lines, mc_str_between(mc_str_end(node->raw), mc_str_end(span)));
    return finish(at.block, lines, arena);
}
