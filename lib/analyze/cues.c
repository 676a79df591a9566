#include "analyze/cues.h"

#include "base/intmap.h"

#define MIN_STEM 3
#define MAX_STEM 20 /* bytes */

typedef struct {
    mc_intmap phrases; /* of one token or more */
    mc_intmap stems;
} lexicon;

static void add_bits(mc_intmap *map, uint64_t key, uint64_t bits)
{
    mc_intmap_set(map, key, mc_intmap_get(map, key) | bits);
}

static void add_entry(lexicon *known, mc_str entry, uint64_t bits, mc_text *text)
{
    mc_text_set(text, entry);
    uint64_t hash = text->hashes[0];
    if (entry.ptr[entry.len - 1] == '*' && text->count == 1) {
        add_bits(&known->stems, hash, bits);
        return;
    }
    for (size_t i = 1; i < text->count; i++) {
        add_bits(&known->phrases, hash, MC_WORD(PHRASE));
        hash = mc_hash_chain(hash, text->hashes[i]);
    }
    add_bits(&known->phrases, hash, bits);
}

static const lexicon *the_lexicon(void)
{
    static lexicon known;
    static gsize built;

    if (g_once_init_enter(&built)) {
        g_auto(mc_text) text = {0};
        for (size_t i = 0; i < mc_cue_table_size; i++) {
            mc_str rest = mc_str_of(mc_cue_table[i].entries), entry;
            while (mc_str_next(&rest, ' ', &entry))
                add_entry(&known, entry, UINT64_C(1) << mc_cue_table[i].cue, &text);
        }
        g_once_init_leave(&built, 1);
    }
    return &known;
}

uint64_t mc_cues_of_word(mc_str token, uint64_t hash)
{
    const lexicon *known = the_lexicon();
    uint64_t bits = mc_intmap_get(&known->phrases, hash);

    for (size_t len = MIN_STEM; len <= MIN(token.len, MAX_STEM); len++)
        bits |= mc_intmap_get(&known->stems, mc_token_hash((mc_str){token.ptr, len}));
    if (token.len > 4 && memcmp(token.ptr + token.len - 2, "ed", 2) == 0 &&
        token.ptr[token.len - 3] != 'e' && !(bits & MC_WORD(VERB)))
        bits |= MC_WORD(PARTICIPLE);
    return bits;
}

bool mc_is_common_word(uint64_t hash)
{
    return mc_intmap_get(&the_lexicon()->phrases, hash) & MC_WORD(COMMON);
}

bool mc_is_stock_word(uint64_t hash)
{
    return mc_intmap_get(&the_lexicon()->phrases, hash) & (MC_WORD(COMMON) | MC_WORD(CHAT));
}

uint64_t mc_cues_of_phrase(const mc_text *text, size_t first, size_t *length)
{
    const lexicon *known = the_lexicon();
    uint64_t hash = text->hashes[first], bits = MC_WORD(PHRASE), longest = 0;

    for (size_t i = first + 1; i < text->count && (bits & MC_WORD(PHRASE)); i++) {
        hash = mc_hash_chain(hash, text->hashes[i]);
        bits = mc_intmap_get(&known->phrases, hash);
        if (bits & ~MC_WORD(PHRASE)) {
            longest = bits & ~MC_WORD(PHRASE);
            *length = i + 1 - first;
        }
    }
    return longest;
}
