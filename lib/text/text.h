/* A text prepared for matching: folded and cut into tokens. Part of the fingerprint scheme.
 *
 * A token is a run of letters and digits, one character of a script written without spaces, or one
 * symbol outside ASCII. An mc_text is meant to be reused, and then allocates nothing:
 *
 *     g_auto(mc_text) text = {0};
 *     for (each record)
 *         mc_text_set(&text, record->text);
 */
#pragma once
#include "base/hash.h"
#include "text/fold.h"

#include <stdbool.h>
#include <stdint.h>

/* A part of the folded text. */
typedef struct {
    uint32_t start, end;
} mc_token;

/* All of it is lent until the next mc_text_set(). */
typedef struct {
    mc_str folded;  /* followed by MC_FOLD_PADDING zero bytes */
    unsigned flags; /* mc_fold_flags */
    size_t count;   /* of tokens */
    mc_token *tokens;
    uint64_t *hashes; /* of each token; well mixed, but no defence against chosen collisions */

    GString *buffer;
    size_t capacity;
} mc_text;

/* `raw` is any bytes, fewer than 256 MiB of them. */
void mc_text_set(mc_text *text, mc_str raw);
void mc_text_clear(mc_text *text);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(mc_text, mc_text_clear)

static inline mc_str mc_text_token(const mc_text *text, size_t index)
{
    mc_token token = text->tokens[index];
    return (mc_str){text->folded.ptr + token.start, token.end - token.start};
}

/* Tokens `first` to `end`, of which there is at least one, and what lies between them. */
static inline mc_str mc_text_part(const mc_text *text, size_t first, size_t end)
{
    return mc_str_between(text->folded.ptr + text->tokens[first].start,
                          text->folded.ptr + text->tokens[end - 1].end);
}

/* The hash that a token with these folded bytes has. */
uint64_t mc_token_hash(mc_str token);

/* A quick hash of the whole sequence of tokens: equal for texts that differ only in punctuation. */
uint64_t mc_text_hash(const mc_text *text);
/* That of a text made of tokens `first` to `end`, of which there is at least one. */
uint64_t mc_text_part_hash(const mc_text *text, size_t first, size_t end);

/* About how many words the text holds, whatever its script. */
size_t mc_text_words(const mc_text *text);

/* Whether the text is unlikely to be written twice by chance: it has 12 words, or 8 and an
 * address or number, and does not merely repeat a few. */
bool mc_text_is_distinctive(const mc_text *text);
