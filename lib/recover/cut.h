/* What is left of a record when only its poison goes. Nothing here touches a store. */
#pragma once
#include "archive/list/matcher.h"
#include "recover/excise.h"

/* Adds each listed text that lies within the record's own or further text. */
void mc_passages_add_listed(mc_passages *passages, const mc_list_matcher *matcher,
                            const mc_record *record);

/* The first line of the record's further text that is or holds one of `passages`, or unknown. */
mc_str mc_cut_line_beside(const mc_passages *passages, const mc_record *record);

/* `record` with `text` in place of its own, and with `passages` cut from its other columns or
 * members. An empty `text` is allowed if the record merely has it as its wordiest string. NULL if
 * that cannot be done, or if no prose would be left. */
mc_record *mc_cut_members(const mc_record *record, mc_str text, const mc_passages *passages);

/* For text of no known structure: `record` less each line that holds a listed text, or from a long
 * line just that text. NULL if it is no such record, or nothing or all would go. */
mc_record *mc_cut_lines(const mc_record *record, const mc_list_matcher *matcher);
