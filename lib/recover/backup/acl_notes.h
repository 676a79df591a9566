/* What a restore means for access control lists. Private to lib/recover. */
#pragma once
#include "recover/backup/restore.h"

/* Adds a note for each way in which the restored files, those of `top`, will have other lists than
 * the backup has, or than their place would lead one to expect. */
void mc_restore_note_acls(const mc_restore *restore, const mc_layer *top);
