/* Fingerprints recognise a text without holding it.
 *
 * They outlive the text they were made from, so everything they depend on (folding, Unicode 15.0,
 * tokens, hashes) is frozen under the scheme's name by the vectors in tests/unit/test_text.c.
 * A change to any of it is a new scheme, to be kept beside this one. */
#pragma once
#include "text/text.h"

#define MC_FINGERPRINT_SCHEME "mc-text-1"
#define MC_FINGERPRINT_SIZE 32

/* The exact part: SHA-256 of the folded text. */
void mc_fingerprint_exact(const mc_text *text, uint8_t digest[MC_FINGERPRINT_SIZE]);

/* The containment part finds a text's whole sequence of tokens inside a longer one, whatever the
 * punctuation (text/matcher.h). Store every field. */
typedef struct {
    uint32_t anchor;                     /* hash of the second to the seventh token */
    uint32_t tokens;                     /* how many there are */
    uint32_t head, tail;                 /* the sizes of the first and the last, in bytes */
    uint8_t digest[MC_FINGERPRINT_SIZE]; /* SHA-256 of the tokens, joined by spaces */
} mc_containment;

#define MC_ANCHOR_TOKENS 6
#define MC_CONTAINMENT_MIN_TOKENS (MC_ANCHOR_TOKENS + 2)

/* Returns false for a text of fewer than MC_CONTAINMENT_MIN_TOKENS. A distinctive text is never
 * that short, and only for a distinctive text is containment a certain link. */
bool mc_fingerprint_containment(const mc_text *text, mc_containment *part);

/* Whether `part` matches with its first token at `first`. With `glued`, that token may have other
 * letters before it, and the last may have others after it. */
bool mc_containment_matches(const mc_containment *part, const mc_text *text, size_t first,
                            bool glued);

/* The anchor of the MC_ANCHOR_TOKENS token hashes at `hashes`. */
static inline uint32_t mc_anchor(const uint64_t *hashes)
{
    uint64_t sum = 0;
#pragma GCC unroll 6
    for (size_t i = 0; i < MC_ANCHOR_TOKENS; i++)
        sum = (sum << 7 | sum >> 57) ^ hashes[i];
    return (uint32_t)(sum >> 32);
}

/* The similarity part is a set of shingles: hashes of two neighbouring tokens. This is the one
 * that starts at token `index`, which must not be the last. */
static inline uint32_t mc_shingle(const mc_text *text, size_t index)
{
    return (uint32_t)mc_hash_chain(text->hashes[index], text->hashes[index + 1]);
}

/* Replaces the contents of `shingles` (uint32_t) with the text's distinct ones, ascending. */
void mc_fingerprint_shingles(const mc_text *text, GArray *shingles);

/* How many members two ascending sets share. */
size_t mc_shingles_shared(const uint32_t *a, size_t a_count, const uint32_t *b, size_t b_count);
