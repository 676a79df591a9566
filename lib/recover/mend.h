/* Makes a file with a value on each line loadable again. A damaged line gives way to the whole
 * values in it, by an edit of the whole file, so the operation keeps it. Private to lib/recover. */
#pragma once
#include "recover/plan/plan.h"

/* Whether the store has just been read in part and has such lines; if so, the plan says that they
 * go. With `unread_too`, whole values that the read passed over are kept as well. */
bool mc_plan_mend(mc_plan *plan, mc_store *store, bool unread_too);

/* Adds the edit that does it, once the plan has all its edits to the store's records. */
bool mc_plan_add_mending(mc_plan *plan, mc_store *store, bool unread_too, GError **error);
