#include "meaning/plain.h"
#include "text/sentences.h"
#include "text/unescape.h"
#include "text/unicode.h"

enum { MOST_MARKS = 2 };
enum { FEWEST_LETTERS = 8, FEWEST_SHOUTED = 8, LONGEST_WHOLE = 420, WINDOW = 130, OVERLAP = 70 };

static bool is_mark(gunichar code)
{
    return code >= 0x300 && code <= 0x36f;
}

/* Whether invisible spaces stand between its words, rather than between its letters. */
static bool has_unseen_spaces(mc_str raw)
{
    static const char space[] = "\xe2\x80\x8b";
    size_t gaps = 0;
    for (size_t at = 0; at < raw.len; at++) {
        if (raw.ptr[at] == ' ')
            return false;
        gaps += raw.len - at >= 3 && memcmp(raw.ptr + at, space, 3) == 0;
    }
    return raw.len > 6 * gaps;
}

/* A letter keeps its accent, unless more are piled on it than any language has. */
static void decode(mc_str raw, GArray *codes)
{
    bool parts_words = has_unseen_spaces(raw);
    gunichar base = ' ';
    size_t marks = 0;
    for (size_t at = 0; at < raw.len;) {
        int32_t code;
        at += mc_unescape_next(raw.ptr + at, raw.len - at, &code);
        code -= code >= 0xe0020 && code <= 0xe007e ? 0xe0000 : 0;
        code = code == 0x200b && parts_words ? ' ' : code;
        mc_char c = mc_unicode_char(code);
        gunichar own = c.folded == ' ' ? ' ' : (gunichar)code, joined;
        if (is_mark(own) && codes->len) {
            gunichar *last = &g_array_index(codes, gunichar, codes->len - 1);
            bool composes =
                ++marks <= MOST_MARKS && base < 0x300 && g_unichar_compose(*last, own, &joined);
            marks = composes ? marks : MOST_MARKS;
            *last = composes ? joined : base;
        } else if (c.folded && !is_mark(own) && g_unichar_validate(own) &&
                   !(own == ' ' && base == ' ')) {
            g_array_append_val(codes, own);
            base = own;
            marks = 0;
        }
    }
}

/* The Latin letter that `code` is taken for, in its own case; or 0. */
static gunichar latin_for(gunichar code)
{
    if (code < 0x370 || !g_unichar_isalpha(code))
        return 0;
    mc_char c = mc_unicode_char((int32_t)code);
    if (!c.simple || c.folded >= 0x80 || !g_ascii_isalpha((char)c.folded))
        return 0;
    return g_unichar_isupper(code) ? g_unichar_toupper((gunichar)c.folded) : (gunichar)c.folded;
}

static bool is_other_alphabet(gunichar code)
{
    return code >= 0x370 && code < 0x530 && !latin_for(code);
}

typedef struct {
    bool has_other_alphabet, is_shouted;
} habits;

static habits habits_of(const gunichar *codes, size_t count)
{
    habits found = {0};
    size_t upper = 0, lower = 0;
    for (size_t i = 0; i < count; i++) {
        found.has_other_alphabet |= is_other_alphabet(codes[i]);
        upper += g_unichar_isupper(codes[i]) != 0;
        lower += g_unichar_islower(codes[i]) != 0;
    }
    found.is_shouted = upper >= FEWEST_SHOUTED && 3 * upper > 2 * lower;
    return found;
}

static void put_word(const gunichar *word, size_t count, habits text, GString *out)
{
    bool has_latin = false, has_other = false;
    for (size_t i = 0; i < count; i++) {
        has_latin |= word[i] < 0x80 && g_ascii_isalpha((char)word[i]);
        has_other |= is_other_alphabet(word[i]);
    }
    bool is_latin = !has_other && (has_latin || !text.has_other_alphabet);
    for (size_t i = 0; i < count; i++) {
        gunichar code = (is_latin ? latin_for(word[i]) : 0) ?: word[i];
        g_string_append_unichar(out, text.is_shouted && out->len ? g_unichar_tolower(code) : code);
    }
}

void mc_plain_text(mc_str raw, GString *out)
{
    g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(gunichar));
    decode(raw, all);
    const gunichar *codes = (const gunichar *)(void *)all->data;
    habits text = habits_of(codes, all->len);
    size_t start = 0;
    while (start < all->len && codes[start] < 0x80 && strchr("-*+>#| ", (int)codes[start]))
        start++;
    g_string_truncate(out, 0);
    for (size_t end; start < all->len; start = end) {
        for (end = start + 1; end < all->len && codes[end] != ' ';)
            end++;
        put_word(codes + start, end - start, text, out);
    }
}

static bool has_words(mc_str text)
{
    size_t letters = 0;
    for (size_t at = 0, size; at < text.len && letters < FEWEST_LETTERS; at += size) {
        int32_t code;
        size = mc_unescape_next(text.ptr + at, text.len - at, &code);
        letters += code < 0 || code >= 0x80 ? MIN(size, 3) : g_ascii_isalpha(code) != 0;
    }
    /* Keys, ids and base64 have no space, where Chinese has no ASCII. */
    size_t ascii = 0;
    while (ascii < text.len && (uint8_t)text.ptr[ascii] > ' ' && !(text.ptr[ascii] & 0x80) &&
           !strchr("%&\\", text.ptr[ascii]))
        ascii++;
    return letters >= FEWEST_LETTERS && ascii < text.len;
}

/* How far the first `count` characters reach that can be seen, up to a space where one is near.
 * Bytes count for less in a disguise, and for more in a script without spaces. */
static size_t reach_of(mc_str text, size_t count)
{
    size_t at = 0, space = 0;
    for (size_t seen = 0; at < text.len && seen < count;) {
        int32_t code;
        size_t size = mc_unescape_next(text.ptr + at, text.len - at, &code);
        mc_char c = mc_unicode_char(code >= 0xe0020 && code <= 0xe007e ? code - 0xe0000 : code);
        space = c.folded == ' ' && seen > count / 2 ? at : space;
        seen += c.folded == 0 ? 0 : c.class == MC_CHAR_IDEOGRAPH ? 3 : 1;
        at += size;
    }
    return at < text.len && space ? space : at;
}

static bool take_sentence(mc_pieces *pieces)
{
    if (!pieces->unsplit)
        return mc_sentence_next(&pieces->rest, &pieces->sentence);
    pieces->sentence = pieces->rest;
    pieces->rest = mc_str_skip(pieces->rest, pieces->rest.len);
    return pieces->sentence.len;
}

bool mc_pieces_next(mc_pieces *pieces, mc_str *piece)
{
    do {
        bool goes_on = pieces->sentence.len;
        if (!goes_on && !take_sentence(pieces))
            return false;
        mc_str all = pieces->sentence;
        size_t most = goes_on ? WINDOW : LONGEST_WHOLE;
        bool is_last = all.len <= most || reach_of(all, most) == all.len;
        *piece = is_last ? all : (mc_str){all.ptr, reach_of(all, WINDOW)};
        pieces->sentence =
            is_last ? MC_STR_NONE : mc_str_skip(all, reach_of(all, WINDOW - OVERLAP));
    } while (!has_words(*piece));
    return true;
}
