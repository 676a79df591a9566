/* Folding: the form in which texts are compared, so that a disguise does not make a new text.
 *
 * In order: backslash, HTML and percent escapes and Unicode tag characters are decoded; invisible
 * and control characters are dropped; NFKC and case folding are applied; Cyrillic and Greek
 * look-alikes become Latin, and typographic quotes and dashes ASCII; white space becomes single
 * spaces, with none at either end. A byte that is not UTF-8 is read as Latin-1.
 *
 * This is part of the fingerprint scheme (text/fingerprint.h): its results must never change. */
#pragma once
#include "base/str.h"

#include <glib.h>

/* Readable zero bytes that follow a folded text, so that it can be read in whole blocks. */
#define MC_FOLD_PADDING 64

/* What folding met on the way. */
typedef enum {
    MC_FOLD_NON_ASCII = 1 << 0,
    MC_FOLD_INVISIBLE = 1 << 1, /* a tag, control or zero-width character */
} mc_fold_flags;

/* Replaces the contents of `out` with the folded form of `raw`, which is valid UTF-8 without NULs.
 * Returns a set of mc_fold_flags. */
unsigned mc_fold(mc_str raw, GString *out);
