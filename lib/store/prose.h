/* Tells words that someone wrote from names, identifiers and data. */
#pragma once
#include "base/str.h"

enum {
    MC_PROSE_WORDS = 2,    /* that a string under an unknown name needs to count as text */
    MC_OTHER_WORDS = 3,    /* that it needs to count as further text */
    MC_SENTENCE_WORDS = 7, /* more than anyone's name has */
};

/* Runs with a letter in them. Two characters of a script without spaces count as one. Binary
 * data has none, but a control character alone does not make a text binary. */
size_t mc_prose_words(mc_str text);

/* Whether `text` reads as words rather than as an identifier, a date or encoded data. */
bool mc_is_prose(mc_str text);

/* Whether it is UTF-8, not empty, and has no control characters but white space. */
bool mc_is_printable(mc_str text);

/* Whether a member's name is too wordy to be only a name, and so is text of its record. */
bool mc_is_sentence(mc_str name);

/* Whether it is empty, or what spreadsheets and exports write for a missing value. */
bool mc_is_blank(mc_str text);
