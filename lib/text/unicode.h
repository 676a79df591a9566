/* What folding and tokens need to know of a code point, as of Unicode 15.0 whatever the version of
 * the installed utf8proc: a character assigned later is a symbol that folds to itself. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The longest folded form of one character. */
#define MC_UNICODE_MAX_FOLD 20

typedef enum {
    MC_CHAR_SEPARATOR, /* space or punctuation */
    MC_CHAR_WORD,      /* letter or digit */
    MC_CHAR_MARK,      /* belongs to the character before it */
    MC_CHAR_IDEOGRAPH, /* Chinese or Japanese: a token each, about two to a word */
    MC_CHAR_UNSPACED,  /* Thai, Lao, Khmer, Myanmar: a token each, about four to a word */
    MC_CHAR_SYMBOL,    /* emoji, currency and the like: a token each, and no word */
} mc_char_class;

typedef struct {
    mc_char_class class : 8; /* all of it fits one register */
    bool combines : 1; /* normalising may join it to, or move it among, the characters before it */
    bool simple : 1;   /* it does not combine, and folds to `folded` alone */
    int32_t folded;    /* 0 if it is invisible */
} mc_char;

/* Thread-safe, and quick after the first call for each character. */
mc_char mc_unicode_char(int32_t code);

/* Appends the decomposed, folded form of `code` to `codes` and returns the new count. There must
 * be room for MC_UNICODE_MAX_FOLD more. */
size_t mc_unicode_decompose(int32_t code, int32_t *codes, size_t count);

/* Orders and composes decomposed `codes` in place, and returns their new count. */
size_t mc_unicode_compose(int32_t *codes, size_t count);

/* Reads one character from `len` > 0 bytes and returns its size. A byte that is not UTF-8 is read
 * as Latin-1. */
static inline size_t mc_unicode_next(const char *bytes, size_t len, int32_t *code)
{
    const uint8_t *p = (const uint8_t *)bytes;
    *code = p[0];
    if (p[0] < 0xc2 || p[0] > 0xf4)
        return 1;
    size_t size = p[0] < 0xe0 ? 2 : p[0] < 0xf0 ? 3 : 4;
    if (size > len)
        return 1;
    int32_t value = p[0] & (0x7f >> size);
    for (size_t i = 1; i < size; i++) {
        if ((p[i] & 0xc0) != 0x80)
            return 1;
        value = value << 6 | (p[i] & 0x3f);
    }
    bool overlong = value < (size == 2 ? 0x80 : size == 3 ? 0x800 : 0x10000);
    if (overlong || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff))
        return 1;
    *code = value;
    return size;
}
