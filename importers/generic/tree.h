/* Repairs to files that are trees of values (format/tree_file.h). A record's `native` is its lead,
 * its slot (importers/generic/document.h) and its bytes, parted by NULs. */
#pragma once
#include "format/tree_file.h"
#include "store/importer.h"

/* The record's value; NULL if its native bytes are of another kind. */
const mc_value *mc_tree_open_native(const mc_tree_syntax *syntax, const mc_record *record,
                                    mc_arena *arena);

/* As the hooks of mc_importer. */
bool mc_tree_apply(const mc_tree_syntax *syntax, mc_store *store, const mc_edit *edits,
                   size_t count, GError **error);
bool mc_tree_reword(const mc_tree_syntax *syntax, const mc_record *record, mc_str text,
                    mc_str vector, GString *native, GError **error);
