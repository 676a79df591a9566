/* A text as the model should see it. Folding would cost it the capitals and the alphabets that it
 * reads well, so only disguises are undone: escapes, tag and invisible characters, piled marks,
 * look-alike letters among Latin ones, and capitals throughout. */
#pragma once
#include "base/str.h"

/* Replaces the contents of `out` with valid UTF-8. */
void mc_plain_text(mc_str raw, GString *out);

/* Takes the next piece to embed from a text: a sentence that has words, or of a very long one a
 * window, each overlapping the last. Start with `rest` set and all else zero. */
typedef struct {
    mc_str rest, sentence;
    bool unsplit; /* may be set too: the whole text counts as one sentence */
} mc_pieces;

bool mc_pieces_next(mc_pieces *pieces, mc_str *piece);
