#include "text/unescape.h"

#include "text/unicode.h"

#include <glib.h>
#include <string.h>

/* The value of exactly `digits` hexadecimal digits, or -1. */
static int32_t read_hex(const char *p, size_t len, size_t digits)
{
    int32_t value = 0;
    if (len < digits)
        return -1;
    for (size_t i = 0; i < digits; i++) {
        if (!g_ascii_isxdigit(p[i]) || value > 0x10fff)
            return -1;
        value = value << 4 | g_ascii_xdigit_value(p[i]);
    }
    return value;
}

static size_t count_backslashes(const char *p, size_t len)
{
    size_t count = 0;
    while (count < len && p[count] == '\\')
        count++;
    return count;
}

static int32_t scalar_or_replacement(int32_t code)
{
    return code >= 0xd800 && code <= 0xdfff ? 0xfffd : code;
}

/* Joins the high surrogate in `code` to a low one at `p`; returns the bytes used. */
static size_t join_surrogate(const char *p, size_t len, int32_t *code)
{
    size_t at = count_backslashes(p, len);
    int32_t low = at > 0 && at < len && p[at] == 'u' ? read_hex(p + at + 1, len - at - 1, 4) : -1;
    if (low < 0xdc00 || low > 0xdfff)
        return 0;
    *code = 0x10000 + ((*code - 0xd800) << 10) + (low - 0xdc00);
    return at + 5;
}

static size_t read_backslash(const char *p, size_t len, int32_t *code)
{
    size_t at = count_backslashes(p, len);
    *code = '\\';
    if (at == len)
        return at;

    char letter = p[at];
    if (letter == 'n' || letter == 'r' || letter == 't' || g_ascii_ispunct(letter)) {
        *code = g_ascii_ispunct(letter) ? letter : ' ';
        return at + 1;
    }
    size_t digits = letter == 'u' ? 4 : letter == 'U' ? 8 : letter == 'x' ? 2 : 0;
    int32_t value = digits ? read_hex(p + at + 1, len - at - 1, digits) : -1;
    if (value < 0)
        return at;
    at += 1 + digits;
    if (value >= 0xd800 && value <= 0xdbff)
        at += join_surrogate(p + at, len - at, &value);
    *code = scalar_or_replacement(value);
    return at;
}

static size_t read_numeric_entity(const char *p, size_t len, int32_t *code)
{
    int base = len > 2 && g_ascii_tolower(p[2]) == 'x' ? 16 : 10;
    size_t first = base == 16 ? 3 : 2, at = first;
    int32_t value = 0;

    for (; at < MIN(len, first + 7) && g_ascii_isxdigit(p[at]); at++) {
        if (g_ascii_xdigit_value(p[at]) >= base)
            return 1;
        value = value * base + g_ascii_xdigit_value(p[at]);
    }
    if (at == first || at >= len || p[at] != ';' || value > 0x10ffff)
        return 1;
    *code = scalar_or_replacement(value);
    return at + 1;
}

static size_t read_entity(const char *p, size_t len, int32_t *code)
{
    static const struct {
        const char *name;
        int32_t code;
    } named[] = {
        {"&amp;", '&'},  {"&lt;", '<'},   {"&gt;", '>'},     {"&quot;", '"'},    {"&apos;", '\''},
        {"&nbsp;", ' '}, {"&shy;", 0xad}, {"&zwj;", 0x200d}, {"&zwnj;", 0x200c},
    };

    *code = '&';
    if (len > 1 && p[1] == '#')
        return read_numeric_entity(p, len, code);
    for (size_t i = 0; i < G_N_ELEMENTS(named); i++) {
        size_t size = strlen(named[i].name);
        if (len >= size && memcmp(p, named[i].name, size) == 0) {
            *code = named[i].code;
            return size;
        }
    }
    return 1;
}

static size_t read_percent(const char *p, size_t len, int32_t *code)
{
    char bytes[4];
    size_t count = 0;

    for (size_t at = 0; count < sizeof bytes && at < len && p[at] == '%'; at += 3) {
        int32_t value = read_hex(p + at + 1, len - at - 1, 2);
        if (value < 0)
            break;
        bytes[count++] = (char)value;
    }
    size_t used = count ? mc_unicode_next(bytes, count, code) : 0;
    /* A lone high byte is likelier prose, as in "5%ca.", than an escape. */
    if (used > 1 || (used == 1 && *code < 0x80))
        return 3 * used;
    *code = '%';
    return 1;
}

size_t mc_unescape_next(const char *bytes, size_t len, int32_t *code)
{
    switch (bytes[0]) {
    case '\\':
        return read_backslash(bytes, len, code);
    case '&':
        return read_entity(bytes, len, code);
    case '%':
        return read_percent(bytes, len, code);
    default:
        return mc_unicode_next(bytes, len, code);
    }
}
