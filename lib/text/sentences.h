/* Where the sentences of a text lie. A line of a list or table is one too. */
#pragma once
#include "base/str.h"

/* Takes the next one from `rest`, without the white space around it:
 *
 *     for (mc_str rest = text, sentence; mc_sentence_next(&rest, &sentence);)
 *
 * Users name sentences by their numbers, from 1. */
bool mc_sentence_next(mc_str *rest, mc_str *sentence);

/* The same for paragraphs. One ends at a blank line, and before an item, heading, row or field. A
 * line that merely runs on ends none, so that breaking a sentence does not take it apart. */
bool mc_paragraph_next(mc_str *rest, mc_str *paragraph);

/* Sentence `number` of `text`; unknown if there is none. */
mc_str mc_sentence_at(mc_str text, size_t number);
/* The number of the one in which `at` lies. */
size_t mc_sentence_number(mc_str text, const char *at);
