/* Parts the backups that a scan has found from its live stores. Private to lib/store. */
#pragma once
#include "store/estate.h"

/* Moves stores from `stores` into `backups`, marks those that are undecided, and fills `signs`.
 * `paths` are those that were scanned. Without `context`, only bundles are backups. Fails only on
 * cancellation. */
bool mc_backups_sort(mc_estate *estate, const char *const *paths, const mc_backup_context *context,
                     GError **error);
