/* Text whose entries are parted by lines with only a section sign, as Hermes Agent keeps its
 * memory. An entry is all the lines between two of those, blank ones too. */
#pragma once
#include "importers/kit/text_store.h"

/* Whether `text` has such a line. */
bool mc_entries_are_parted(mc_str text);

/* Of mc_str: each entry that is not blank, without its last line ending. */
GArray *mc_entries_of(mc_str text);

/* Notes the splices. An entry goes and comes with one separator, so that reversing the edits gives
 * back the same bytes. Fails with MC_ERROR_CONFLICT. */
bool mc_entries_edit(mc_textfile *file, const mc_edit *edits, size_t count, GError **error);
