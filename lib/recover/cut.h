/* What is left of a record when only its poison goes. Nothing here touches a store. */
#pragma once
#include "archive/list/matcher.h"
#include "recover/excise.h"

/* The first sentence of `text` that is itself listed for `record`, or unknown. This finds the
 * entries that are too short to be sought within a text. */
mc_str mc_cut_listed_sentence(const mc_list_matcher *matcher, const mc_record *record, mc_str text);

/* Adds each listed text that lies within the record's own or further text, or else within its
 * native bytes. Adds its listed sentences too. */
void mc_passages_add_listed(mc_passages *passages, const mc_list_matcher *matcher,
                            const mc_record *record);

/* Adds each banned value that covers the record and lies anywhere in it. */
void mc_passages_add_banned(mc_passages *passages, const mc_list_matcher *matcher,
                            const mc_record *record);

/* For mc_store.is_banned, whose `list` is an mc_list_matcher. */
bool mc_cut_is_banned(const mc_value *string, mc_str tenant, const void *matcher);

/* The first lines of the record's further text that are or hold one of `passages`, or unknown. */
mc_str mc_cut_line_beside(const mc_passages *passages, const mc_record *record);

/* As mc_excise(), but a text that is JSON or encoded stays so. */
GString *mc_cut_text(const mc_passages *passages, mc_str text, bool loosely);

/* `record`, which is not paired, with `passages` cut from every string that it has, in whatever
 * wrapping. With `whole_strings`, a string of a loose record that holds one is emptied. Gives NULL
 * without an error if the record should go instead: its named text or all its prose is poison, or
 * it is a cached answer to poison. `error` is not NULL. */
mc_record *mc_cut_members(const mc_record *record, const mc_passages *passages, bool whole_strings,
                          GError **error);

/* For text of no known structure: `record` less each line that holds a listed text, or from a long
 * line just that text. YAML, TOML, XML and front matter lose only the text, and a line only if it
 * is just that value. NULL if it is no such record, or nothing or all would go. */
mc_record *mc_cut_lines(const mc_record *record, const mc_list_matcher *matcher);

/* Poison in a call's arguments, or beside a message's text, cannot be cut out. */
bool mc_cut_needs_notice(const mc_record *record, const mc_passages *passages);

/* Whether it is several lines of a file of no known structure, which may have little to do with
 * each other. */
bool mc_has_many_lines(const mc_record *record);
