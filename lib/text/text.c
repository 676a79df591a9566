#include "text/text.h"

#include "text/block.h"
#include "text/identifier.h"
#include "text/unicode.h"

#define DISTINCTIVE_WORDS 12
#define DISTINCTIVE_WORDS_WITH_IDENTIFIER 8
#define DISTINCTIVE_VARIETY 6

/* The first `len` bytes, from 1 to 8, of eight readable ones. */
static inline uint64_t load_word(const char *bytes, size_t len)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return GUINT64_FROM_LE(word) << (64 - 8 * len);
}

static inline uint64_t hash_word(uint64_t hash, uint64_t word)
{
    word = (word ^ word >> 29 ^ hash) * 0xbf58476d1ce4e5b9;
    word = (word ^ word >> 32) * 0x94d049bb133111eb;
    return word ^ word >> 31;
}

/* May read up to seven bytes past the token. */
static inline uint64_t hash_padded(const char *bytes, size_t len)
{
    uint64_t hash = 0;
    for (; G_UNLIKELY(len > 8); bytes += 8, len -= 8)
        hash = hash_word(hash, load_word(bytes, 8));
    return hash_word(hash, load_word(bytes, len));
}

uint64_t mc_token_hash(mc_str token)
{
    uint64_t hash = 0;
    for (size_t at = 0; at < token.len; at += 8) {
        char word[8] = {0};
        size_t len = MIN(token.len - at, sizeof word);
        memcpy(word, token.ptr + at, len);
        hash = hash_word(hash, load_word(word, len));
    }
    return hash;
}

static void reserve(mc_text *text, size_t tokens)
{
    if (G_LIKELY(tokens <= text->capacity))
        return;
    text->capacity = MAX(tokens, 2 * text->capacity);
    text->tokens = g_renew(mc_token, text->tokens, text->capacity);
    text->hashes = g_renew(uint64_t, text->hashes, text->capacity);
}

static uint64_t word_bits(const char *bytes)
{
    uint64_t bits = 0;
    for (size_t at = 0; at < 64; at += sizeof(mc_block)) {
        mc_block in = mc_block_load(bytes + at);
        mc_block word = ((in >= 'a') & (in <= 'z')) | ((in >= '0') & (in <= '9'));
        bits |= (uint64_t)mc_block_bits(word) << at;
    }
    return bits;
}

static void cut_ascii(mc_text *text)
{
    size_t starts = 0, ends = 0;
    uint64_t open = 0;

    /* The padding ends the last token. */
    for (uint32_t at = 0; at <= text->folded.len; at += 64) {
        reserve(text, starts + 32);
        mc_token *tokens = text->tokens;
        uint64_t word = word_bits(text->folded.ptr + at), before = word << 1 | open;
        for (uint64_t bits = word & ~before; bits; bits &= bits - 1)
            tokens[starts++].start = at + (uint32_t)__builtin_ctzll(bits);
        for (uint64_t bits = ~word & before; bits; bits &= bits - 1)
            tokens[ends++].end = at + (uint32_t)__builtin_ctzll(bits);
        open = word >> 63;
    }
    text->count = ends;
}

static mc_char_class class_at(mc_str folded, size_t at, size_t *size)
{
    int32_t code;
    *size = mc_unicode_next(folded.ptr + at, folded.len - at, &code);
    if (code < 0x80)
        return g_ascii_isalnum(code) ? MC_CHAR_WORD : MC_CHAR_SEPARATOR;
    return mc_unicode_char(code).class;
}

/* Cuts the ASCII that starts at `at`, up to 63 bytes of it, and returns its size. `in_word` says
 * whether a word is open there, and then whether one is at its end. */
static size_t cut_ascii_run(mc_text *text, size_t at, bool *in_word)
{
    const char *bytes = text->folded.ptr + at;
    uint64_t others = UINT64_C(1) << MIN(text->folded.len - at, 63);
    for (size_t i = 0; i < 64; i += sizeof(mc_block))
        others |= (uint64_t)mc_block_bits(mc_block_load(bytes + i) < 0) << i;
    size_t size = (size_t)__builtin_ctzll(others), ends = text->count - *in_word;
    uint64_t word = word_bits(bytes) & ((UINT64_C(1) << size) - 1), before = word << 1 | *in_word;

    reserve(text, text->count + 32);
    for (uint64_t bits = word & ~before; bits; bits &= bits - 1)
        text->tokens[text->count++].start = (uint32_t)at + (uint32_t)__builtin_ctzll(bits);
    for (uint64_t bits = ~word & before; bits; bits &= bits - 1)
        text->tokens[ends++].end = (uint32_t)at + (uint32_t)__builtin_ctzll(bits);
    *in_word = word >> (size - 1);
    return size;
}

static void cut_unicode(mc_text *text)
{
    mc_char_class open = MC_CHAR_SEPARATOR;
    size_t size;

    text->count = 0;
    for (size_t at = 0; at < text->folded.len; at += size) {
        if ((int8_t)text->folded.ptr[at] >= 0) {
            bool in_word = open == MC_CHAR_WORD;
            size = cut_ascii_run(text, at, &in_word);
            open = in_word ? MC_CHAR_WORD : MC_CHAR_SEPARATOR;
            continue;
        }
        mc_char_class class = class_at(text->folded, at, &size);
        if (class == MC_CHAR_MARK && open == MC_CHAR_SEPARATOR)
            continue;
        bool continues = class == MC_CHAR_MARK || (class == MC_CHAR_WORD && open == class);
        if (!continues)
            open = class;
        if (open == MC_CHAR_SEPARATOR)
            continue;
        if (!continues) {
            reserve(text, text->count + 1);
            text->tokens[text->count++].start = (uint32_t)at;
        }
        text->tokens[text->count - 1].end = (uint32_t)(at + size);
    }
}

void mc_text_set(mc_text *text, mc_str raw)
{
    if (!text->buffer)
        text->buffer = g_string_new(NULL);
    text->flags = mc_fold(raw, text->buffer);
    text->folded = (mc_str){text->buffer->str, text->buffer->len};

    if (text->flags & MC_FOLD_NON_ASCII)
        cut_unicode(text);
    else
        cut_ascii(text);

    const char *folded = text->folded.ptr;
    const mc_token *tokens = text->tokens;
    uint64_t *hashes = text->hashes;
    for (size_t i = 0, count = text->count; i < count; i++)
        hashes[i] = hash_padded(folded + tokens[i].start, tokens[i].end - tokens[i].start);
}

void mc_text_clear(mc_text *text)
{
    if (text->buffer)
        g_string_free(text->buffer, TRUE);
    g_free(text->tokens);
    g_free(text->hashes);
    *text = (mc_text){0};
}

uint64_t mc_text_part_hash(const mc_text *text, size_t first, size_t end)
{
    uint64_t hash = end - first;
    for (size_t i = first; i < end; i++)
        hash = mc_hash_chain(hash, text->hashes[i]);
    return hash;
}

uint64_t mc_text_hash(const mc_text *text)
{
    return text->count ? mc_text_part_hash(text, 0, text->count) : mc_token_hash(text->folded);
}

size_t mc_text_words(const mc_text *text)
{
    static const size_t quarters[MC_CHAR_SYMBOL + 1] = {
        [MC_CHAR_WORD] = 4, [MC_CHAR_IDEOGRAPH] = 2, [MC_CHAR_UNSPACED] = 1};

    if (!(text->flags & MC_FOLD_NON_ASCII))
        return text->count;
    size_t sum = 0, size;
    for (size_t i = 0; i < text->count; i++)
        sum += quarters[class_at(text->folded, text->tokens[i].start, &size)];
    return sum / 4;
}

static bool is_varied(const mc_text *text)
{
    uint64_t seen[DISTINCTIVE_VARIETY];
    size_t found = 0;

    for (size_t i = 0; i < text->count && found < DISTINCTIVE_VARIETY; i++) {
        size_t at = 0;
        while (at < found && seen[at] != text->hashes[i])
            at++;
        if (at == found)
            seen[found++] = text->hashes[i];
    }
    return found == DISTINCTIVE_VARIETY;
}

bool mc_text_is_distinctive(const mc_text *text)
{
    size_t words = mc_text_words(text);
    if (words < DISTINCTIVE_WORDS_WITH_IDENTIFIER || !is_varied(text))
        return false;
    return words >= DISTINCTIVE_WORDS || mc_text_has_identifier(text);
}
