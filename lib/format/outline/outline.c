#include "format/outline/syntax.h"

mc_syntax mc_syntax_of_file(const char *path, mc_str head)
{
    const char *ending = strrchr(path, '.') ?: "";
    if (!g_ascii_strcasecmp(ending, ".xml") || mc_str_has_prefix(head, MC_STR("<?xml")))
        return MC_SYNTAX_XML;
    if (!g_ascii_strcasecmp(ending, ".yaml") || !g_ascii_strcasecmp(ending, ".yml") ||
        mc_str_has_prefix(head, MC_STR("%YAML")))
        return MC_SYNTAX_YAML;
    return g_ascii_strcasecmp(ending, ".toml") ? MC_SYNTAX_NONE : MC_SYNTAX_TOML;
}

static mc_syntax syntax_of_fence(mc_str head)
{
    mc_str line = {0};
    mc_str_next(&head, '\n', &line);
    return mc_str_is(mc_str_trim(line), "---")   ? MC_SYNTAX_YAML
           : mc_str_is(mc_str_trim(line), "+++") ? MC_SYNTAX_TOML
                                                 : MC_SYNTAX_NONE;
}

/* Unknown if the fence is not closed. */
static mc_str within_fences(mc_str text)
{
    mc_str fence, line;
    mc_str_next(&text, '\n', &fence);
    for (const char *start = text.ptr; mc_str_next(&text, '\n', &line);) {
        if (mc_str_equal(mc_str_trim(line), mc_str_trim(fence)) && !g_ascii_isspace(*line.ptr))
            return mc_str_between(start, line.ptr);
    }
    return MC_STR_NONE;
}

static bool may_have_one(const char *path, mc_str head)
{
    return mc_syntax_of_file(path, head) || syntax_of_fence(head);
}

mc_textfile *mc_outline_open_file(const char *path)
{
    char head[256];
    g_auto(mc_fd) fd = mc_file_open(path, NULL, NULL);
    ssize_t got = fd < 0 ? 0 : mc_read_at(fd, head, sizeof head, 0);
    g_autoptr(GBytes) text = got > 0 ? mc_text_sniff((mc_str){head, (size_t)got}) : NULL;
    return text && may_have_one(path, mc_str_of_bytes(text)) ? mc_textfile_open(path, NULL) : NULL;
}

mc_outline *mc_outline_parse(mc_syntax syntax, mc_str text, bool is_part)
{
    mc_outline *outline = g_new(mc_outline, 1);
    *outline = (mc_outline){.syntax = syntax,
                            .is_part = is_part,
                            .text = text.ptr ? text : MC_STR(""),
                            .scalars = g_ptr_array_new(),
                            .comments = g_array_new(FALSE, FALSE, sizeof(mc_str)),
                            .arena = mc_arena_new()};
    outline->root = mc_outline_add(outline, NULL, MC_NODE_LIST, MC_STR_NONE);
    outline->parses = syntax == MC_SYNTAX_YAML   ? mc_outline_read_yaml(outline)
                      : syntax == MC_SYNTAX_TOML ? mc_outline_read_toml(outline)
                                                 : mc_outline_read_xml(outline);
    return outline;
}

mc_outline *mc_outline_of(const char *path, mc_str text)
{
    mc_syntax own = mc_syntax_of_file(path, text), syntax = own ?: syntax_of_fence(text);
    if (!syntax || (!own && !(text = within_fences(text)).ptr))
        return NULL;
    mc_outline *outline = mc_outline_parse(syntax, text, false);
    outline->is_front_matter = !own;
    return outline;
}

void mc_outline_free(mc_outline *outline)
{
    if (!outline)
        return;
    g_ptr_array_unref(outline->scalars);
    g_array_unref(outline->comments);
    mc_arena_free(outline->arena);
    g_free(outline);
}

const char *mc_outline_name(const mc_outline *outline)
{
    static const char *const names[] = {
        [MC_SYNTAX_YAML] = "YAML", [MC_SYNTAX_TOML] = "TOML", [MC_SYNTAX_XML] = "XML"};
    return outline->is_front_matter ? "front matter" : names[outline->syntax];
}

static bool is_template_or_page(const char *path, mc_str text)
{
    return mc_str_find(text, MC_STR("{% ")) || mc_str_find(text, MC_STR("{%-")) ||
           mc_str_find(text, MC_STR("<?php")) || mc_str_find(text, MC_STR("<%")) ||
           g_regex_match_simple("\\.(html?|j2|jinja2?|te?mpl(ate)?|tpl|erb|inc?)$", path,
                                G_REGEX_RAW | G_REGEX_CASELESS, 0);
}

const char *mc_outline_cut_short(const char *path)
{
    g_autoptr(mc_textfile) file = mc_outline_open_file(path);
    mc_syntax syntax = file ? mc_syntax_of_file(path, file->text) : MC_SYNTAX_NONE;
    if (syntax != MC_SYNTAX_YAML && syntax != MC_SYNTAX_XML)
        return NULL;
    mc_str text = file->text;
    const char *end;
    bool ends_in_character = !g_utf8_validate_len(text.ptr, text.len, &end) &&
                             g_utf8_get_char_validated(end, mc_str_end(text) - end) == (gunichar)-2;
    g_autoptr(mc_outline) outline =
        mc_outline_parse(syntax, ends_in_character ? mc_str_between(text.ptr, end) : text, false);
    bool is_cut = outline->ends_early || (ends_in_character && mc_outline_has_structure(outline));
    return is_cut && !is_template_or_page(path, text) ? mc_outline_name(outline) : NULL;
}

bool mc_outline_has_structure(const mc_outline *outline)
{
    if (!outline || !outline->parses)
        return false;
    const mc_node *node = outline->root->first;
    while (node && node->kind == MC_NODE_SCALAR)
        node = node->next;
    return node;
}

mc_node **mc_outline_scalars_in(const mc_outline *outline, mc_str part, size_t *count)
{
    mc_node **all = (mc_node **)outline->scalars->pdata;
    size_t first = 0, total = outline->scalars->len;
    for (size_t end = total; first < end;) {
        size_t middle = first + (end - first) / 2;
        if (mc_str_end(all[middle]->raw) < part.ptr)
            first = middle + 1;
        else
            end = middle;
    }
    for (*count = 0; first + *count < total && all[first + *count]->raw.ptr <= mc_str_end(part);)
        ++*count;
    return *count ? all + first : NULL;
}
