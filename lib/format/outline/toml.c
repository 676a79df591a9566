/* TOML 1.0. A date is checked for its form, and not against the calendar. */
#include "base/hash.h"
#include "format/outline/syntax.h"
#include "text/text.h"

/* How a table or array came to be, which decides what may still be added to it. */
enum { IMPLIED = 'i', HEADED = 'h', DOTTED = 'd', CLOSED = 'c' };

typedef struct {
    mc_outline *outline;
    const char *at, *end;
    GHashTable *members; /* of mc_node, by parent and name */
} reading;

static bool read_pair(reading *r, mc_node *table);

static guint hash_member(gconstpointer member)
{
    const mc_node *node = member;
    return (guint)mc_hash_chain((uintptr_t)node->parent, mc_hash(node->name));
}

static gboolean is_same_member(gconstpointer left, gconstpointer right)
{
    const mc_node *a = left, *b = right;
    return a->parent == b->parent && mc_str_equal(a->name, b->name);
}

static mc_node *member(const reading *r, mc_node *table, mc_str name)
{
    return g_hash_table_lookup(r->members, &(mc_node){.parent = table, .name = name});
}

static mc_node *add(const reading *r, mc_node *parent, mc_node_kind kind, mc_str name, char style)
{
    mc_node *node = mc_outline_add(r->outline, parent, kind, name);
    if (node)
        node->style = style;
    if (node && parent->kind == MC_NODE_MAP)
        g_hash_table_add(r->members, node);
    return node;
}

static bool sees(const reading *r, const char *text)
{
    return mc_str_has_prefix(mc_str_between(r->at, r->end), mc_str_of(text));
}

static bool take(reading *r, const char *text)
{
    bool found = sees(r, text);
    r->at += found ? strlen(text) : 0;
    return found;
}

static bool take_newline(reading *r)
{
    return take(r, "\n") || take(r, "\r\n");
}

static bool is_control(char c)
{
    return g_ascii_iscntrl(c) && c != '\t';
}

static void skip_blanks(reading *r)
{
    while (r->at < r->end && (*r->at == ' ' || *r->at == '\t'))
        r->at++;
}

static void skip_comment(reading *r)
{
    skip_blanks(r);
    if (take(r, "#")) {
        while (r->at < r->end && !is_control(*r->at))
            r->at++;
    }
}

static void skip_lines(reading *r)
{
    do
        skip_comment(r);
    while (take_newline(r));
}

/* After the backslash. */
static bool read_escape(reading *r, bool has_lines, GString *decoded)
{
    static const char letters[] = "btnfr\"\\", meanings[] = "\b\t\n\f\r\"\\";
    const char *letter = r->at < r->end && *r->at ? strchr(letters, *r->at) : NULL;
    int digits = letter ? 0 : take(r, "u") ? 4 : take(r, "U") ? 8 : -1;
    if (digits < 0) {
        skip_blanks(r);
        return has_lines && take_newline(r);
    }
    gunichar code = letter ? (gunichar)meanings[letter - letters] : 0;
    for (r->at += !digits; digits; digits--) {
        if (r->at == r->end || !g_ascii_isxdigit(*r->at))
            return false;
        code = code << 4 | (gunichar)g_ascii_xdigit_value(*r->at++);
    }
    if (decoded && g_unichar_validate(code))
        g_string_append_unichar(decoded, code);
    return g_unichar_validate(code);
}

/* At the opening `quote`. `decoded` may be NULL. */
static bool read_string(reading *r, const char *quote, GString *decoded)
{
    bool has_lines = quote[1];
    for (take(r, quote); !take(r, quote);) {
        if (has_lines && take_newline(r))
            continue;
        if (r->at == r->end || is_control(*r->at))
            return false;
        char c = *r->at++;
        if (c == '\\' && *quote == '"') {
            if (!read_escape(r, has_lines, decoded))
                return false;
        } else if (decoded) {
            g_string_append_c(decoded, c);
        }
    }
    if (has_lines && take(r, quote + 2))
        take(r, quote + 2);
    return true;
}

static bool read_name(reading *r, mc_str *name)
{
    skip_blanks(r);
    const char *start = r->at;
    if (sees(r, "\"") || sees(r, "'")) {
        g_autoptr(GString) decoded = g_string_new(NULL);
        if (!read_string(r, *start == '"' ? "\"" : "'", decoded))
            return false;
        *name = mc_arena_copy(r->outline->arena, mc_str_of_string(decoded));
    } else {
        while (r->at < r->end && (g_ascii_isalnum(*r->at) || *r->at == '_' || *r->at == '-'))
            r->at++;
        if (!(*name = mc_str_between(start, r->at)).len)
            return false;
    }
    skip_blanks(r);
    return true;
}

/* Gives the table in which a dotted key's last `name` belongs, or NULL. */
static mc_node *read_key(reading *r, mc_node *table, bool in_header, mc_str *name)
{
    while (table && read_name(r, name)) {
        if (!take(r, "."))
            return table;
        mc_node *next = member(r, table, *name) ?: add(r, table, MC_NODE_MAP, *name, IMPLIED);
        if (!next || next->kind == MC_NODE_SCALAR || next->style == CLOSED ||
            (!in_header && next->style == HEADED))
            return NULL;
        next->style = in_header ? next->style : DOTTED;
        table = next->kind == MC_NODE_LIST ? next->last : next;
    }
    return NULL;
}

#define DIGITS "[0-9](?:_?[0-9])*+"
#define TIME "(?:[01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9](?:\\.[0-9]+)?"

/* A number, date or truth value. */
static bool read_bare(reading *r)
{
    enum { LONGEST = 4096 };
    static GRegex *form;
    if (g_once_init_enter(&form))
        g_once_init_leave(
            &form, g_regex_new(
                       "true|false|[+-]?(?:inf|nan)|" TIME
                       "|[0-9]{4}-(?:0[1-9]|1[0-2])-(?:0[1-9]|[12][0-9]|3[01])"
                       "(?:[Tt ]" TIME "(?:[Zz]|[+-](?:[01][0-9]|2[0-3]):[0-5][0-9])?)?"
                       "|0x[[:xdigit:]](?:_?[[:xdigit:]])*+|0o[0-7](?:_?[0-7])*+|0b[01](?:_?[01])*+"
                       "|[+-]?(?:0|" DIGITS ")(?:\\." DIGITS ")?(?:[eE][+-]?" DIGITS ")?",
                       G_REGEX_RAW | G_REGEX_ANCHORED, 0, NULL));
    g_autoptr(GMatchInfo) match = NULL;
    int length = 0;
    if (g_regex_match_full(form, r->at, MIN(r->end - r->at, LONGEST), 0, 0, &match, NULL))
        g_match_info_fetch_pos(match, 0, NULL, &length);
    r->at += length;
    return length;
}

static bool read_scalar(reading *r, mc_node *node)
{
    static const char *const quotes[] = {"\"\"\"", "'''", "\"", "'", ""};
    const char *start = r->at, *const *quote = quotes;
    while (!sees(r, *quote))
        quote++;
    size_t width = strlen(*quote);
    if (!(width ? read_string(r, *quote, NULL) : read_bare(r)))
        return false;
    node->raw = mc_str_between(start, r->at);
    node->inner = node->value = mc_str_between(start + width, r->at - width);
    node->style = width > 1 ? '|' : **quote;
    return true;
}

static bool read_inline_table(reading *r, mc_node *table)
{
    skip_blanks(r);
    if (take(r, "}"))
        return true;
    do {
        if (!read_pair(r, table))
            return false;
        skip_blanks(r);
    } while (take(r, ","));
    return take(r, "}");
}

/* `start` is that of its key, if it has one. */
static bool read_value(reading *r, mc_node *parent, mc_str name, const char *start)
{
    mc_node_kind kind = take(r, "[") ? MC_NODE_LIST : take(r, "{") ? MC_NODE_MAP : MC_NODE_SCALAR;
    mc_node *node = add(r, parent, kind, name, CLOSED);
    if (!node || (kind == MC_NODE_SCALAR && !read_scalar(r, node)) ||
        (kind == MC_NODE_MAP && !read_inline_table(r, node)))
        return false;
    while (kind == MC_NODE_LIST) {
        skip_lines(r);
        if (take(r, "]"))
            break;
        if (!read_value(r, node, MC_STR_NONE, r->at))
            return false;
        skip_lines(r);
        if (!take(r, ",") && !sees(r, "]"))
            return false;
    }
    node->span = mc_str_between(start, r->at);
    return true;
}

static bool read_pair(reading *r, mc_node *table)
{
    const char *start = r->at;
    mc_str name;
    table = read_key(r, table, false, &name);
    if (!table || member(r, table, name) || !take(r, "="))
        return false;
    skip_blanks(r);
    return read_value(r, table, name, start);
}

/* After the first bracket. Gives the table that it opens, or NULL. */
static mc_node *read_header(reading *r, mc_node *document)
{
    bool is_array = take(r, "[");
    mc_str name;
    mc_node *parent = read_key(r, document, true, &name);
    if (!parent || !take(r, is_array ? "]]" : "]"))
        return NULL;
    mc_node_kind kind = is_array ? MC_NODE_LIST : MC_NODE_MAP;
    char expected = is_array ? HEADED : IMPLIED;
    mc_node *node = member(r, parent, name) ?: add(r, parent, kind, name, expected);
    if (!node || node->kind != kind || node->style != expected)
        return NULL;
    node->style = HEADED;
    return is_array ? add(r, node, MC_NODE_MAP, MC_STR_NONE, HEADED) : node;
}

bool mc_outline_read_toml(mc_outline *outline)
{
    if (!g_utf8_validate_len(outline->text.ptr, outline->text.len, NULL))
        return false;
    g_autoptr(GHashTable) members = g_hash_table_new(hash_member, is_same_member);
    reading r = {outline, outline->text.ptr, mc_str_end(outline->text), members};
    mc_node *document = add(&r, outline->root, MC_NODE_MAP, MC_STR_NONE, HEADED), *table = document;
    for (skip_lines(&r); r.at < r.end; skip_lines(&r)) {
        if (take(&r, "[") ? !(table = read_header(&r, document)) : !read_pair(&r, table))
            return false;
        skip_comment(&r);
        if (r.at < r.end && !take_newline(&r))
            return false;
    }
    return true;
}
