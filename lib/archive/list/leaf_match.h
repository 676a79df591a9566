/* The invalidation list, matched in every leaf of a value: labels, names, numbers and wrappings. */
#pragma once
#include "archive/list/matcher.h"
#include "store/leaves/leaves.h"

/* Appends each certain match (mc_hit) in one leaf. `text` is scratch space. */
void mc_list_match_leaf(const mc_list_matcher *matcher, const mc_leaf *leaf, mc_text *text,
                        GArray *hits);

/* The same for all of `value`, whatever their scope. A leaf that is `matched`, which may be
 * unknown, is looked at only for what it wraps. */
void mc_list_match_leaves(const mc_list_matcher *matcher, const mc_value *value, mc_str matched,
                          GArray *hits);

/* A quicker test for the name of a key, which most fail: whether that could find anything.
 * `text` and `hits` are scratch space. */
bool mc_list_may_match_name(const mc_list_matcher *matcher, mc_str name, mc_text *text,
                            GArray *hits);

/* The first of those that covers `record`, whose text is known to have none. */
mc_hit mc_list_match_beside(const mc_list_matcher *matcher, const mc_record *record,
                            const mc_value *value);
