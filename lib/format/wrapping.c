#include "format/wrapping.h"

static inline bool is_base64_digit(char c)
{
    return g_ascii_isalnum(c) || c == '+' || c == '/' || c == '-' || c == '_';
}

bool mc_base64_may_be(mc_str text)
{
    if (text.len < MC_SHORTEST_BASE64)
        return false;
    /* Ids mostly have one letter case. Base64 of UTF-16 can go far before it shows the other. */
    unsigned cases = 0;
    for (size_t i = text.ptr[0] == '.'; i < text.len; i++) {
        if (!is_base64_digit(text.ptr[i]))
            return false;
        cases |= g_ascii_table[(guchar)text.ptr[i]] & (G_ASCII_UPPER | G_ASCII_LOWER);
        if (cases == (G_ASCII_UPPER | G_ASCII_LOWER) && i + 1 >= MC_SHORTEST_BASE64)
            return true;
    }
    return false;
}

mc_str mc_base64_unwrap(mc_str text, mc_arena *arena)
{
    if (!mc_base64_may_be(text))
        return MC_STR_NONE;
    text = mc_str_skip(text, text.ptr[0] == '.');
    char *digits = mc_arena_alloc(arena, text.len + 4);
    size_t count = 0;
    bool ended = false;
    for (size_t i = 0; i < text.len; i++) {
        char c = text.ptr[i];
        if (c == '=' || c == ':')
            ended = true;
        else if (!is_base64_digit(c) && c != '\n' && c != '\r')
            return MC_STR_NONE;
        else if (!ended && is_base64_digit(c))
            digits[count++] = (char)(c == '-' ? '+' : c == '_' ? '/' : c);
    }
    count -= count % 4 == 1;
    while (count % 4)
        digits[count++] = '=';
    digits[count] = '\0';
    gsize len;
    g_base64_decode_inplace(digits, &len);
    return (mc_str){digits, len};
}

static bool has_any(mc_str text, const char *set)
{
    while (*set && !memchr(text.ptr, *set, text.len))
        set++;
    return *set;
}

bool mc_base64_wrap(mc_str old, mc_str bytes, GString *out)
{
    size_t width = 0, digits = 0;
    if (has_any(old, ":."))
        return false;
    while (width < old.len && old.ptr[width] != '\r' && old.ptr[width] != '\n')
        width++;
    for (size_t i = 0; i < old.len; i++)
        digits += is_base64_digit(old.ptr[i]) || old.ptr[i] == '=';
    /* Where nothing shows the alphabet, it is the one that goes with its padding. */
    bool is_padded = digits % 4 == 0;
    bool for_urls = has_any(old, "-_") || (!is_padded && !has_any(old, "+/"));
    g_autofree char *text = g_base64_encode((const guchar *)bytes.ptr, bytes.len);
    for (size_t i = 0; text[i] && (is_padded || text[i] != '='); i++) {
        if (i && width < old.len && i % width == 0)
            g_string_append(out, old.ptr[width] == '\r' ? "\r\n" : "\n");
        char c = text[i];
        g_string_append_c(out, for_urls && c == '+' ? '-' : for_urls && c == '/' ? '_' : c);
    }
    return true;
}

static mc_str hex_digits(mc_str text)
{
    bool is_marked = text.len > 2 && text.ptr[1] == 'x' && strchr("0\\", text.ptr[0]);
    return mc_str_skip(text, is_marked ? 2 : 0);
}

bool mc_hex_may_be(mc_str text)
{
    enum { LOOKED_AT = 24, LONGEST_DIGEST = 128 };
    text = hex_digits(text);
    if (text.len < LOOKED_AT || text.len % 2)
        return false;
    bool may_be_digest = text.len % 8 == 0 && text.len <= LONGEST_DIGEST;
    for (size_t i = 0; i < LOOKED_AT; i++) {
        char c = text.ptr[i];
        if (may_be_digest && i % 2 == 0 ? c < '2' || c > '7' : !g_ascii_isxdigit(c))
            return false;
    }
    return true;
}

mc_str mc_hex_unwrap(mc_str text, mc_arena *arena)
{
    if (!mc_hex_may_be(text))
        return MC_STR_NONE;
    text = hex_digits(text);
    char *bytes = mc_arena_alloc(arena, text.len / 2);
    for (size_t i = 0; i < text.len; i += 2) {
        int upper = g_ascii_xdigit_value(text.ptr[i]),
            lower = g_ascii_xdigit_value(text.ptr[i + 1]);
        if (upper < 0 || lower < 0)
            return MC_STR_NONE;
        bytes[i / 2] = (char)(upper << 4 | lower);
    }
    return (mc_str){bytes, text.len / 2};
}

bool mc_hex_wrap(mc_str old, mc_str bytes, GString *out)
{
    const char *digits = has_any(old, "ABCDEF") ? "0123456789ABCDEF" : "0123456789abcdef";
    mc_str_append(out, mc_str_between(old.ptr, hex_digits(old).ptr));
    for (size_t i = 0; i < bytes.len; i++) {
        g_string_append_c(out, digits[(uint8_t)bytes.ptr[i] >> 4]);
        g_string_append_c(out, digits[bytes.ptr[i] & 15]);
    }
    return true;
}

/* What follows a data URL's type, or else all of `text`. */
static mc_str url_payload(mc_str text, bool *is_base64)
{
    const char *comma =
        mc_str_has_prefix(text, MC_STR("data:")) ? memchr(text.ptr, ',', text.len) : NULL;
    *is_base64 = comma && mc_str_find(mc_str_between(text.ptr, comma + 1), MC_STR(";base64,"));
    return comma ? mc_str_between(comma + 1, mc_str_end(text)) : text;
}

mc_str mc_url_unwrap(mc_str text, mc_arena *arena)
{
    if (!text.len || !mc_url_may_wrap(text) || memchr(text.ptr, ' ', text.len))
        return MC_STR_NONE;
    bool is_base64;
    text = url_payload(text, &is_base64);
    if (is_base64)
        return mc_base64_unwrap(text, arena);
    g_autofree char *plain = mc_str_find(text, MC_STR("%20")) || mc_str_find(text, MC_STR("%22"))
                                 ? g_uri_unescape_segment(text.ptr, mc_str_end(text), NULL)
                                 : NULL;
    return mc_arena_copy(arena, mc_str_of(plain));
}

static size_t unit_at(mc_str encoded, size_t at, char *byte)
{
    bool is_escape = encoded.ptr[at] == '%' && at + 2 < encoded.len;
    *byte = is_escape ? (char)(g_ascii_xdigit_value(encoded.ptr[at + 1]) * 16 +
                               g_ascii_xdigit_value(encoded.ptr[at + 2]))
                      : encoded.ptr[at];
    return is_escape ? 3 : 1;
}

/* In an address, "&" and "%26" differ. So both ends are kept as they were spelt, and only what is
 * new between them is encoded. */
bool mc_url_wrap(mc_str old, mc_str bytes, GString *out)
{
    bool is_base64;
    mc_str encoded = url_payload(old, &is_base64);
    mc_str_append(out, mc_str_between(old.ptr, encoded.ptr));
    if (is_base64)
        return mc_base64_wrap(encoded, bytes, out);
    g_autoptr(GString) plain = g_string_new(NULL);
    g_autoptr(GArray) starts = g_array_new(FALSE, FALSE, sizeof(const char *));
    for (size_t at = 0;;) {
        g_array_append_vals(starts, &(const char *){encoded.ptr + at}, 1);
        if (at == encoded.len)
            break;
        char byte;
        at += unit_at(encoded, at, &byte);
        g_string_append_c(plain, byte);
    }
    size_t head = 0, tail = 0, shorter = MIN(plain->len, bytes.len);
    while (head < shorter && plain->str[head] == bytes.ptr[head])
        head++;
    while (head + tail < shorter &&
           plain->str[plain->len - 1 - tail] == bytes.ptr[bytes.len - 1 - tail])
        tail++;
    g_autofree char *between =
        g_uri_escape_bytes((const guint8 *)bytes.ptr + head, bytes.len - head - tail, NULL);
    mc_str_append(out, mc_str_between(encoded.ptr, g_array_index(starts, const char *, head)));
    g_string_append(out, between);
    return mc_str_append(out, mc_str_between(g_array_index(starts, const char *, plain->len - tail),
                                             mc_str_end(old)));
}

/* NULL if `bytes` do not look like UTF-16. `*mark` becomes the size of the byte-order mark. */
static const char *byte_order(mc_str bytes, size_t *mark)
{
    enum { SHORTEST = 16, LOOKED_AT = 256 };
    size_t zeros[2] = {0}, seen = MIN(bytes.len, LOOKED_AT);
    bool is_little = mc_str_has_prefix(bytes, MC_STR("\xff\xfe"));
    *mark = is_little || mc_str_has_prefix(bytes, MC_STR("\xfe\xff")) ? 2 : 0;
    if (bytes.len % 2 || bytes.len < SHORTEST)
        return NULL;
    if (*mark)
        return is_little ? "UTF-16LE" : "UTF-16BE";
    for (size_t i = 0; i < seen; i += 2) {
        if (!bytes.ptr[i] && !bytes.ptr[i + 1])
            return NULL;
        zeros[0] += !bytes.ptr[i];
        zeros[1] += !bytes.ptr[i + 1];
    }
    return zeros[1] * 4 >= seen ? "UTF-16LE" : zeros[0] * 4 >= seen ? "UTF-16BE" : NULL;
}

mc_str mc_utf16_unwrap(mc_str bytes, mc_arena *arena)
{
    size_t mark, len;
    const char *order = byte_order(bytes, &mark);
    g_autofree char *text = order ? g_convert(bytes.ptr + mark, (gssize)(bytes.len - mark), "UTF-8",
                                              order, NULL, &len, NULL)
                                  : NULL;
    if (!text)
        return MC_STR_NONE;
    for (const char *at = text; at < text + len; at = g_utf8_next_char(at)) {
        GUnicodeType type = g_unichar_type(g_utf8_get_char(at));
        if (type == G_UNICODE_PRIVATE_USE || (type == G_UNICODE_CONTROL && !g_ascii_isspace(*at)))
            return MC_STR_NONE;
    }
    return mc_arena_copy(arena, (mc_str){text, len});
}

bool mc_utf16_wrap(mc_str old, mc_str text, GString *out)
{
    size_t mark, len;
    g_autofree char *bytes =
        g_convert(text.ptr, (gssize)text.len, byte_order(old, &mark), "UTF-8", NULL, &len, NULL);
    return bytes &&
           mc_str_append(mc_str_append(out, (mc_str){old.ptr, mark}), (mc_str){bytes, len});
}

mc_str mc_base85_unwrap(mc_str text, mc_arena *arena)
{
    enum { BASE = 85, DIGITS = 5, BYTES = 4 };
    static const char alphabet[] =
        "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
    char *bytes = mc_arena_alloc(arena, text.len + BYTES), *end = bytes;
    for (size_t at = 0; at < text.len; at += DIGITS, end += BYTES) {
        uint64_t group = 0;
        for (size_t i = at; i < at + DIGITS; i++) {
            const char *digit =
                i < text.len ? memchr(alphabet, text.ptr[i], BASE) : &alphabet[BASE - 1];
            if (!digit)
                return MC_STR_NONE;
            group = group * BASE + (uint64_t)(digit - alphabet);
        }
        if (group > UINT32_MAX)
            return MC_STR_NONE;
        memcpy(end, &(uint32_t){GUINT32_TO_BE((uint32_t)group)}, BYTES);
    }
    return (mc_str){bytes, text.len * BYTES / DIGITS};
}
