#include "text/accents.h"

/* Latin-1 to Latin Extended Additional. */
enum { FIRST = 0xc0, END = 0x1f00 };

typedef char spelling[3];

static void *make_table(void *unused G_GNUC_UNUSED)
{
    static spelling table[END];
    for (gunichar c = FIRST; c < END; c++) {
        if (g_unichar_get_script(c) != G_UNICODE_SCRIPT_LATIN)
            continue;
        char letter[8] = {0};
        g_unichar_to_utf8(c, letter);
        g_autofree char *plain = g_str_to_ascii(letter, "C");
        gunichar parts[G_UNICHAR_MAX_DECOMPOSITION_LENGTH];
        g_unichar_fully_decompose(c, FALSE, parts, G_N_ELEMENTS(parts));
        if (parts[0] < 0x80)
            table[c][0] = (char)parts[0];
        else if (g_ascii_isalpha(*plain) && strlen(plain) < sizeof(spelling))
            g_strlcpy(table[c], plain, sizeof(spelling));
    }
    return table;
}

size_t mc_accents_strip(mc_str text, char *out)
{
    static GOnce once = G_ONCE_INIT;
    spelling *table = g_once(&once, make_table, NULL);
    char *to = out;
    for (const char *at = text.ptr, *end = mc_str_end(text); at < end;) {
        gunichar c = *at & 0x80 ? g_utf8_get_char_validated(at, end - at) : 0;
        bool is_accent = c < END && g_unichar_ismark(c) && to > out && g_ascii_isalpha(to[-1]);
        if (is_accent || (c < END && table[c][0])) {
            to = mempcpy(to, table[c], strlen(table[c]));
            at = g_utf8_next_char(at);
        } else {
            *to++ = *at++;
        }
    }
    return (size_t)(to - out);
}
