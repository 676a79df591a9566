/* Edits that replace a file as a whole, for what no edit of a record can do: headings, order,
 * damage, a file that is gone. Their records are in MC_STATE_FRAME, with the file's bytes as
 * `native`; a side without a record is a file that does not exist.
 *
 * They come with the edits of the records that change with them, and stand in for all of those that
 * are to text files. */
#pragma once
#include "store/importer.h"

static inline bool mc_edit_is_whole_file(const mc_edit *edit)
{
    return mc_edit_subject(edit)->state == MC_STATE_FRAME;
}

bool mc_edits_have_whole_file(const mc_edit *edits, size_t count);

/* Where the store's file of that name is or would be, even if its folder is gone; or NULL. */
char *mc_whole_file_locate(const mc_store *store, mc_str name);

/* Gives the records of an edit from `before` to `after`, either of which may be unknown for no
 * file. `mode` is for a file that has to be made. Of a file with a value on each line they hold
 * only the lines from the first difference to the last. */
void mc_whole_file_edit(mc_store *store, const char *name, mc_str before, mc_str after, mode_t mode,
                        mc_record *sides[2]);

/* Whether the file `name` is now as `record` has it; with NULL, whether it is missing. */
bool mc_whole_file_is(const mc_store *store, mc_str name, const mc_record *record);

/* Makes those of `edits` that are to whole files. An importer's `apply` leaves its text files to
 * this if there are any. Fails with MC_ERROR_CONFLICT if a file is neither side of its edit. */
bool mc_whole_files_apply(const mc_store *store, const mc_edit *edits, size_t count,
                          GError **error);
