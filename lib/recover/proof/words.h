/* Words, by which texts are compared where they are cut or marked up differently. */
#pragma once
#include "base/hash.h"

/* Takes the next run of letters, digits and bytes beyond ASCII off `rest`, and gives its hash. */
static inline bool mc_word_next(mc_str *rest, uint64_t *hash)
{
    while (rest->len && !g_ascii_isalnum(*rest->ptr) && !(*rest->ptr & 0x80))
        *rest = mc_str_skip(*rest, 1);
    const char *start = rest->ptr;
    while (rest->len && (g_ascii_isalnum(*rest->ptr) || *rest->ptr & 0x80))
        *rest = mc_str_skip(*rest, 1);
    if (rest->ptr == start)
        return false;
    *hash = mc_hash(mc_str_between(start, rest->ptr));
    return true;
}

/* Counts each word of `text` in `words`, under its hash plus `salt`. */
static inline void mc_words_add(mc_intmap *words, mc_str text, uint64_t salt, uint64_t times)
{
    for (uint64_t hash; times && mc_word_next(&text, &hash);)
        mc_intmap_add(words, hash + salt, times);
}
