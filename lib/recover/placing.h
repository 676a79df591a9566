/* Where a line goes back to when the rest of its file stays as it is now. Its old offset would put
 * it among other lines, or under another heading. Private to lib/recover. */
#pragma once
#include "recover/rewrite.h"

/* Sets the position of each record that `edits` (of mc_edit) insert into the text store: behind
 * the nearest line before it that is still there, or where a record that they remove has taken its
 * place. The store's positions must be offsets. */
bool mc_place_insertions(const mc_rewrite *text, const GArray *edits, GError **error);

/* For positions of any other kind. If all that `edits` do is to exchange one record without a key
 * for another in the same list, the second takes the place of the first. */
void mc_place_exchanged(const mc_rewrite *text, const GArray *edits);
