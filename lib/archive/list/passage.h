/* Where in a text the list's entries lie. The list has only fingerprints, so this is a search. */
#pragma once
#include "archive/list/matcher.h"

/* The first stretch of `text`, from a word's start to a word's end, that is the whole of a
 * distinctive entry which covers `record`. Unknown if there is none. */
mc_str mc_list_passage(const mc_list_matcher *matcher, const mc_record *record, mc_str text);
