/* Makes a file with a value on each line loadable again. A damaged line gives way to the whole
 * values in it, and is itself kept in a file beside the store. Private to lib/recover. */
#pragma once
#include "recover/plan/plan.h"

/* Plans that, if the store has just been read in part and has such lines, and returns whether it
 * did. With `unread_too`, whole values that the read passed over are kept as well. */
bool mc_plan_mend(mc_plan *plan, mc_store *store, bool unread_too);

/* Carries that out, after the edits. */
bool mc_mend_stores(const mc_plan *plan, GError **error);
