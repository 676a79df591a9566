#include "text/escape.h"

#include <utf8proc.h>

enum { PIECE_SIZE = 16, ELLIPSIS_CELLS = 3 };

bool mc_escape_needed(gunichar c)
{
    if (c < 0xa0)
        return c < 0x20 || c >= 0x7f;
    const utf8proc_property_t *property = utf8proc_get_property((utf8proc_int32_t)c);
    return property->ignorable || property->category == UTF8PROC_CATEGORY_CF ||
           property->category == UTF8PROC_CATEGORY_ZL || property->category == UTF8PROC_CATEGORY_ZP;
}

/* Takes one character off `text`, writes how it is shown, and returns the cells that takes. */
static size_t next_piece(mc_str *text, char piece[PIECE_SIZE])
{
    utf8proc_int32_t c;
    utf8proc_ssize_t len =
        utf8proc_iterate((const utf8proc_uint8_t *)text->ptr, (utf8proc_ssize_t)text->len, &c);
    mc_str bytes = {text->ptr, len > 0 ? (size_t)len : 1};
    *text = mc_str_skip(*text, bytes.len);

    if (len > 0 && c != '\\' && !mc_escape_needed((gunichar)c)) {
        memcpy(piece, bytes.ptr, bytes.len);
        piece[bytes.len] = '\0';
        return (size_t)utf8proc_charwidth(c);
    }
    if (bytes.len > 1)
        return (size_t)g_snprintf(piece, PIECE_SIZE, "\\u{%x}", (unsigned)c);
    static const char plain[] = "\\\n\r\t", named[] = "\\nrt";
    const char *at = memchr(plain, bytes.ptr[0], sizeof plain - 1);
    if (at)
        return (size_t)g_snprintf(piece, PIECE_SIZE, "\\%c", named[at - plain]);
    return (size_t)g_snprintf(piece, PIECE_SIZE, "\\x%02x", (uint8_t)bytes.ptr[0]);
}

size_t mc_escape_append_clipped(GString *out, mc_str text, size_t cells)
{
    /* Where to cut, should the text turn out too long. */
    size_t used = 0, cut_len = out->len, cut_cells = 0;
    /* Combining marks take no cells, so a flood of them is bounded by bytes. */
    size_t most_len = cells > SIZE_MAX / 64 ? SIZE_MAX : out->len + cells * 32;
    while (text.len) {
        char piece[PIECE_SIZE];
        used += next_piece(&text, piece);
        if (used > cells || out->len > most_len) {
            size_t dots = MIN(cells, ELLIPSIS_CELLS);
            g_string_append_len(g_string_truncate(out, cut_len), "...", (gssize)dots);
            return cut_cells + dots;
        }
        g_string_append(out, piece);
        if (used + ELLIPSIS_CELLS <= cells) {
            cut_len = out->len;
            cut_cells = used;
        }
    }
    return used;
}

void mc_escape_append(GString *out, mc_str text)
{
    mc_escape_append_clipped(out, text, SIZE_MAX);
}

char *mc_escape_clipped(mc_str text, size_t cells)
{
    GString *out = g_string_new(NULL);
    mc_escape_append_clipped(out, text, cells);
    return g_string_free(out, FALSE);
}

char *mc_escape(mc_str text)
{
    return mc_escape_clipped(text, SIZE_MAX);
}
