/* Looks for invalidated content in the names of files and folders, in the targets of links, and in
 * the names that git keeps. An agent that lists a folder reads them. Each function adds hits. */
#pragma once
#include "recover/backup/result.h"
#include "store/backup/unpack.h"

/* All the names in `backup`, but not its own. `result` has been scanned, and is not yet summed. */
void mc_names_scan_backup(const mc_list_matcher *matcher, const mc_backup *backup,
                          const mc_stage *stage, mc_check_result *result);

/* Those that a stage from mc_stage_open() has now. */
void mc_names_scan_to_restore(const mc_list_matcher *matcher, const mc_stage *stage,
                              mc_scan_result *found);

/* Those of a store that is no backup, below the folder in which it was found. */
void mc_names_scan_store(const mc_list_matcher *matcher, const mc_store *store,
                         mc_scan_result *found);
