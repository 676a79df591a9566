/* Completes an unpacked incremental tar from the tree of the one that it builds on. */
#pragma once
#include "format/bundle.h"
#include "store/backup/chain/chain.h"

/* Gives `folder` and `bundle` the files that `link` takes from `from_folder`, as hard links or,
 * with `moves`, for good. What cannot be taken is damage to `bundle`. */
void mc_increment_carry(const mc_increment *link, const char *from_folder, const mc_bundle *from,
                        const char *folder, mc_bundle *bundle, bool moves);
