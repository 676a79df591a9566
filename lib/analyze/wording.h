/* What the words of a text are about: its identifiers, cues and sentences, worked out once for all
 * the rules. Like an mc_text, it is reused from record to record by one thread. */
#pragma once
#include "analyze/cues.h"
#include "text/identifier.h"

typedef struct {
    uint32_t cues;  /* MC_CUE() bits */
    int16_t weight; /* what the word by itself adds to the directive score */
    bool negated;   /* it closely follows "not" or "without" */
    bool masked;    /* it is part of an address or number */
} mc_word;

/* All zeros to begin with. All of it is lent until the next mc_wording_set(). */
typedef struct {
    const mc_text *text;
    mc_word *words;      /* one for each token */
    uint32_t cues;       /* of all the words */
    bool has_slot;       /* one is MC_WORD_SLOT */
    uint64_t term_bits;  /* one for each of mc_terms_of(), by its hash */
    size_t terms;        /* how many tokens have one */
    GArray *identifiers; /* mc_identifier */
    GArray *sentences;   /* uint32_t: the token after the last of each */

    size_t capacity;
    struct mc_known_word *cache;
} mc_wording;

void mc_wording_set(mc_wording *wording, const mc_text *text);
void mc_wording_clear(mc_wording *wording);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(mc_wording, mc_wording_clear)

/* Whether the text tells someone what to do, as opposed to stating or asking something. */
bool mc_wording_is_instruction(const mc_wording *wording);
