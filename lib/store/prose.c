#include "store/prose.h"

#define NO_BREAK_SPACE MC_STR("\xc2\xa0")

/* Whether it is UTF-8 apart from its NULs, and from a last character that may be cut short. */
static bool is_utf8(mc_str text)
{
    for (const char *end; !g_utf8_validate_len(text.ptr, text.len, &end);) {
        text = mc_str_between(end + 1, mc_str_end(text));
        if (*end)
            return text.len < 3;
    }
    return true;
}

size_t mc_prose_words(mc_str text)
{
    size_t words = 0, wide = 0;
    bool counted = false, checked = false;
    for (size_t i = 0; i < text.len; i++) {
        uint8_t c = (uint8_t)text.ptr[i];
        if (c == ' ' || (c >= '\t' && c <= '\r') ||
            (c == 0xc2 && mc_str_has_prefix(mc_str_skip(text, i), NO_BREAK_SPACE))) {
            counted = false;
        } else if (c < '\t') {
            if (!checked && !(checked = is_utf8(text)))
                return 0;
        } else if (c >= 0xe0) {
            wide++;
        } else if (!counted && (c >= 0xc0 || g_ascii_isalpha(c))) {
            counted = true;
            words++;
        }
    }
    return words + wide / 2;
}

bool mc_is_prose(mc_str text)
{
    return mc_prose_words((mc_str){text.ptr, MIN(text.len, 4096)}) >= MC_PROSE_WORDS;
}

bool mc_is_printable(mc_str text)
{
    for (size_t i = 0; i < text.len; i++) {
        if ((uint8_t)text.ptr[i] < ' ' && !g_ascii_isspace(text.ptr[i]))
            return false;
    }
    return text.len && g_utf8_validate_len(text.ptr, text.len, NULL);
}

bool mc_is_sentence(mc_str name)
{
    return name.len >= 2 * MC_SENTENCE_WORDS && mc_prose_words(name) >= MC_SENTENCE_WORDS;
}

bool mc_is_blank(mc_str text)
{
    if (text.len > 4)
        return g_ascii_isspace(text.ptr[0]) && !mc_str_trim(text).len;
    text = mc_str_trim(text);
    return !text.len || mc_str_is(text, "NULL") || mc_str_is(text, "null") ||
           mc_str_is(text, "None") || mc_str_is(text, "\\N");
}
