/* Changes to a text noted one by one and made all at once, so that no other byte is touched. */
#pragma once
#include "format/tree_edit.h"

typedef struct mc_splices mc_splices;

/* `text` must outlive the result. */
mc_splices *mc_splices_new(mc_str text);
void mc_splices_free(mc_splices *splices);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_splices, mc_splices_free)

/* `span`, a part of the text which may be empty, is to become `bytes`, which are copied. Spans
 * must not overlap. Insertions at one place keep their order. */
void mc_splice(mc_splices *splices, mc_str span, mc_str bytes);

/* For JSON parsed from the text. Commas and indentation are put right in the end. */

/* A child as it is written, with its name if it has one. */
mc_str mc_json_member_bytes(const mc_value *child);
void mc_splice_json_remove(mc_splices *splices, const mc_value *parent, const mc_value *child);
/* Adds `member`, such as mc_json_member_bytes() gives, so that it becomes child number `index` of
 * the result, or the last. */
void mc_splice_json_insert(mc_splices *splices, const mc_value *parent, size_t index,
                           mc_str member);
/* Gives a string another text, escaped to ASCII if the old one was. */
void mc_splice_json_string(mc_splices *splices, const mc_value *string, mc_str text);

bool mc_splices_empty(const mc_splices *splices);
/* Appends the changed text. */
void mc_splices_write(mc_splices *splices, GString *out);

/* mc_tree_write() for `root`, which was parsed from `json`. */
bool mc_json_edit(mc_str json, const mc_value *root, GHashTable *edits, GString *out);
