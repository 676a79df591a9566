#include "analyze/terms.h"

#include "analyze/cues.h"
#include "text/fingerprint.h"
#include "text/unicode.h"

#define STEM 6 /* letters */

uint32_t mc_term_at(const mc_text *text, size_t index)
{
    mc_str token = mc_text_token(text, index);

    if (mc_is_common_word(text->hashes[index]))
        return 0;
    if (token.len > 3 && token.ptr[token.len - 1] == 's')
        token.len--;
    bool letters = true;
    for (size_t i = 0; i < token.len; i++)
        letters &= (bool)g_ascii_isalpha(token.ptr[i]);
    if (letters)
        token.len = MIN(token.len, STEM);
    return (uint32_t)mc_token_hash(token) | 1;
}

GArray *mc_terms_of(const mc_text *text)
{
    GArray *terms = g_array_sized_new(FALSE, FALSE, sizeof(uint32_t), (guint)text->count);
    guint kept = 0;

    for (size_t i = 0; i < text->count; i++) {
        uint32_t term = mc_term_at(text, i);
        if (term)
            g_array_append_val(terms, term);
    }
    g_array_sort(terms, mc_compare_u32);
    uint32_t *set = (uint32_t *)(void *)terms->data;
    for (guint i = 0; i < terms->len; i++)
        if (kept == 0 || set[i] != set[kept - 1])
            set[kept++] = set[i];
    return g_array_set_size(terms, kept);
}

double mc_terms_share(const GArray *part, const GArray *whole)
{
    size_t shared = mc_shingles_shared((const uint32_t *)(void *)part->data, part->len,
                                       (const uint32_t *)(void *)whole->data, whole->len);
    return part->len ? (double)shared / part->len : 0;
}

void mc_capitalised_words(mc_str raw, bool openers, mc_text *words)
{
    g_autoptr(GString) found = g_string_new(NULL);
    bool in_word = false, capital = false, opens = true;

    for (size_t at = 0, size; at < raw.len; at += size) {
        int32_t code;
        size = mc_unicode_next(raw.ptr + at, raw.len - at, &code);
        opens |= code == '\n' || code == '.' || code == '!' || code == '?' || code == ':';
        if (mc_unicode_char(code).folded == 0)
            continue;
        gunichar c = (gunichar)code;
        bool letter = g_unichar_isalnum(c) || g_unichar_ismark(c);
        if (letter && !in_word && (capital = g_unichar_isupper(c) && (openers || !opens)))
            g_string_append_c(found, ' ');
        if (letter && capital)
            mc_str_append(found, (mc_str){raw.ptr + at, size});
        in_word = letter;
        opens &= !letter;
    }
    mc_text_set(words, mc_str_of_string(found));
}
