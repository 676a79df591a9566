/* The writes that a store's triggers would have made in a repair. Private to lib/store/table. */
#pragma once
#include "store/table/changes.h"

/* Adds a sentence to `notes` for each trigger that `changes` would fire, and each other ordinary
 * table that it writes to, unless they delete or insert rows there as it would. */
void mc_idle_triggers_note(const mc_row_changes *changes, GPtrArray *notes);
