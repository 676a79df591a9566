#include "format/escapes.h"

#include <cmark.h>

enum { LONGEST_ENTITY = 33, LONGEST_WORD = 2000 };

/* Each of these decodes an escape at the start of `rest`, and returns its length or 0. */

static size_t take_entity(mc_str rest, GString *out)
{
    size_t len = 1;
    while (len < MIN(rest.len, LONGEST_ENTITY) && g_ascii_isalnum(rest.ptr[len]))
        len++;
    if (len < 3 || len == rest.len || rest.ptr[len++] != ';')
        return 0;
    cmark_node *document = cmark_parse_document(rest.ptr, len, CMARK_OPT_DEFAULT);
    const char *text =
        cmark_node_get_literal(cmark_node_first_child(cmark_node_first_child(document)));
    bool is_known = text && !mc_str_is((mc_str){rest.ptr, len}, text);
    if (is_known)
        g_string_append(out, text);
    cmark_node_free(document);
    return is_known ? len : 0;
}

static size_t take_digits(mc_str rest, size_t skip, size_t count, int base, GString *out)
{
    int value = 0;
    for (size_t i = skip; i < skip + count; i++) {
        int digit = i < rest.len ? g_ascii_xdigit_value(rest.ptr[i]) : -1;
        if (digit < 0 || digit >= base)
            return 0;
        value = value * base + digit;
    }
    g_string_append_c(out, (char)value);
    return skip + count;
}

static void add_q_text(mc_str text, GString *out)
{
    while (text.len) {
        size_t used = *text.ptr == '=' ? take_digits(text, 1, 2, 16, out) : 0;
        if (!used)
            g_string_append_c(out, *text.ptr == '_' ? ' ' : *text.ptr);
        text = mc_str_skip(text, MAX(used, 1));
    }
}

/* =?charset?Q?text?= of RFC 2047, and the space that parts it from another. */
static size_t take_encoded_word(mc_str all, GString *out)
{
    mc_str word = {all.ptr, MIN(all.len, LONGEST_WORD)}, rest = mc_str_skip(word, 2);
    mc_str charset, kind, text;
    if (!mc_str_next(&rest, '?', &charset) || !mc_str_next(&rest, '?', &kind) || kind.len != 1 ||
        !mc_str_next(&rest, '?', &text) || !mc_str_has_prefix(rest, MC_STR("=")))
        return 0;
    g_autoptr(GString) bytes = g_string_new(NULL);
    gsize len = 0;
    if (g_ascii_toupper(*kind.ptr) != 'B')
        add_q_text(text, bytes);
    else if (mc_str_append(bytes, text)->len > 1 && g_base64_decode_inplace(bytes->str, &len))
        g_string_truncate(bytes, len);
    g_autofree char *name = g_strndup(charset.ptr, charset.len);
    g_autofree char *plain =
        g_convert(bytes->str, (gssize)bytes->len, "UTF-8", name ?: "", NULL, NULL, NULL);
    g_string_append(out, plain ?: bytes->str);
    size_t end = (size_t)(rest.ptr - all.ptr) + 1, next = end;
    while (next < all.len && g_ascii_isspace(all.ptr[next]))
        next++;
    return mc_str_has_prefix(mc_str_skip(all, next), MC_STR("=?")) ? next : end;
}

/* A terminal's colours and cursor moves. */
static size_t take_control(mc_str rest)
{
    size_t len = 2;
    if (!mc_str_has_prefix(rest, MC_STR("\x1b[")))
        return 0;
    while (len < rest.len && rest.ptr[len] >= ' ' && rest.ptr[len] < '@')
        len++;
    return MIN(len + 1, rest.len);
}

static size_t take_printable(mc_str rest, GString *out)
{
    if (mc_str_has_prefix(rest, MC_STR("=?")))
        return take_encoded_word(rest, out);
    if (mc_str_has_prefix(rest, MC_STR("=\n")) || mc_str_has_prefix(rest, MC_STR("=\r\n")))
        return rest.ptr[1] == '\n' ? 2 : 3;
    bool is_upper = rest.len > 2 && !g_ascii_islower(rest.ptr[1]) && !g_ascii_islower(rest.ptr[2]);
    return is_upper ? take_digits(rest, 1, 2, 16, out) : 0;
}

static size_t take_byte(mc_str rest, GString *out)
{
    size_t slashes = 1;
    while (slashes < MIN(rest.len, 8) && rest.ptr[slashes] == '\\')
        slashes++;
    if (slashes < rest.len && rest.ptr[slashes] == 'x')
        return take_digits(rest, slashes + 1, 2, 16, out);
    return take_digits(rest, slashes, 3, 8, out);
}

GString *mc_escapes_decode(mc_str text)
{
    if (!text.len || (!memchr(text.ptr, '&', text.len) && !memchr(text.ptr, '=', text.len) &&
                      !memchr(text.ptr, '\\', text.len) && !memchr(text.ptr, '\x1b', text.len)))
        return NULL;
    GString *out = g_string_sized_new(text.len);
    bool any = false;
    while (text.len) {
        char c = text.ptr[0];
        size_t used = c == '&'    ? take_entity(text, out)
                      : c == '='  ? take_printable(text, out)
                      : c == '\\' ? take_byte(text, out)
                                  : take_control(text);
        if (!used)
            g_string_append_c(out, c);
        any |= used > 0;
        text = mc_str_skip(text, MAX(used, 1));
    }
    if (!any)
        g_string_free(out, TRUE);
    return any ? out : NULL;
}
