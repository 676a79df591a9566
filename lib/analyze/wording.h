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
    GArray *paragraphs;  /* the same; it is empty if the text is one paragraph */

    size_t capacity;
    struct mc_known_word *cache;
    mc_text part;
} mc_wording;

/* `text` was set from `raw`, whose lines it no longer shows. */
void mc_wording_set(mc_wording *wording, const mc_text *text, mc_str raw);
void mc_wording_clear(mc_wording *wording);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(mc_wording, mc_wording_clear)

/* Whether a paragraph ends before token `end`. Ask in order, with a `*cursor` that starts at 0. */
static inline bool mc_wording_ends_paragraph(const mc_wording *wording, size_t *cursor, size_t end)
{
    bool ends = *cursor < wording->paragraphs->len &&
                g_array_index(wording->paragraphs, uint32_t, *cursor) <= end;
    *cursor += ends;
    return ends;
}
